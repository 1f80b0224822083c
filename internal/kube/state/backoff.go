package state

import (
	"time"

	"terraform-provider-crusoe/internal/kube/object"
)

// A ReplicaSet replaces failed pods as fast as the API server lets it. The model
// backs off instead, so that a month of a failure costs little to simulate, and
// retries at once whenever something changes that could end the failure.
const (
	FirstBackoff = 10 * time.Second
	maxBackoff   = 30 * time.Minute
	// maxJobBackoff is the Job controller's own.
	maxJobBackoff = 6 * time.Minute
	// RetriesBeforeEndless is how many times in a row something may fail before it counts as endless.
	RetriesBeforeEndless = 3
)

// Backoff holds back a workload's new pods.
type Backoff struct {
	// Count is of setbacks in a row. Those of one instant count once, but for a Job.
	Count int            `json:"count"`
	Last  object.Instant `json:"last"`
	Until object.Instant `json:"until,omitempty"`
}

// Endless reports whether the setbacks have gone on for too long to be worth a line on the timeline each.
func (b *Backoff) Endless() bool { return b.Count >= RetriesBeforeEndless }

func (b *Backoff) record(now object.Instant) {
	if b.Last == now {
		return
	}
	if now > b.Last.Add(2*maxBackoff) {
		b.Count = 0
	}
	b.Count, b.Last = b.Count+1, now
}

// Doubled is FirstBackoff doubled so many times, up to a limit.
func Doubled(times int, limit time.Duration) time.Duration {
	const enough = 16
	return min(FirstBackoff<<min(max(times, 0), enough), limit)
}

// CountFailure records that a pod has failed, of a workload that is not a Job.
func (s *Store) CountFailure(w *Workload) {
	w.Failures.record(s.Now)
	w.Failures.Until = s.Now.Add(Doubled(w.Failures.Count-1, maxBackoff))
	s.backingOff[w] = true
	s.Wake(w)
}

// CountJobFailure doubles the back-off of a Job, or of one of its indexes. Each pod counts, even in one instant.
func (s *Store) CountJobFailure(b *Backoff) {
	*b = Backoff{Count: b.Count + 1, Last: s.Now, Until: s.Now.Add(Doubled(b.Count, maxJobBackoff))}
}

// CountChurn records the deletion of a pod whose replacement is bound to go the same way, such as
// one placed under the very taint that removes it. The first few are replaced at once, as in Kubernetes.
func (s *Store) CountChurn(p *Pod) {
	w := p.Workload()
	w.Churn.record(s.Now)
	if w.Churn.Count > RetriesBeforeEndless || p.Bound == s.Now {
		w.Churn.Until = s.Now.Add(Doubled(w.Churn.Count-RetriesBeforeEndless-1, maxBackoff))
		s.backingOff[w] = true
	}
	s.Wake(w)
}

// MayCreatePods reports whether the workload is out of back-off. Ask only when it wants to make pods.
func (s *Store) MayCreatePods(w *Workload) bool {
	retry := Deadline{At: w.Churn.Until, Subject: w.Ref, What: "replaces its pods after a back-off", Endless: true}
	if w.Failures.Until > retry.At {
		// A Job's retries end at its backoffLimit.
		retry.At, retry.Endless = w.Failures.Until, !w.Kind.RunsToCompletion() && w.Failures.Endless()
	}
	return s.Reached(retry)
}

// ResetBackoffs lets every workload retry at once. A Job's back-off after a failure is Kubernetes' own, and stands.
func (s *Store) ResetBackoffs() {
	for w := range s.backingOff {
		s.endBackoff(w, &w.Churn)
	}
	s.ResetFailureBackoffs()
	clear(s.backingOff)
}

// ResetFailureBackoffs is ResetBackoffs for only the workloads whose pods failed.
func (s *Store) ResetFailureBackoffs() {
	for w := range s.backingOff {
		if !w.Kind.RunsToCompletion() {
			s.endBackoff(w, &w.Failures)
		}
	}
}

func (s *Store) endBackoff(w *Workload, b *Backoff) {
	if b.Until != 0 {
		b.Until = 0
		s.Wake(w)
	}
}
