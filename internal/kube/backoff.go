package kube

import (
	"slices"
	"time"
)

// A ReplicaSet replaces failed pods as fast as the API server lets it. The model
// backs off instead, so that a month of a failure costs little to simulate, and
// retries at once whenever something changes that could end the failure.
const (
	firstBackoff = 10 * time.Second
	maxBackoff   = 30 * time.Minute
	// maxJobBackoff is the Job controller's own.
	maxJobBackoff = 6 * time.Minute
	// patience is how many times in a row something may fail before it counts as endless.
	patience = 3
	// maxFinishedPods is how many Failed and Succeeded pods a workload keeps.
	maxFinishedPods = 50
)

// backoff holds back a workload's new pods.
type backoff struct {
	// Count is of setbacks in a row. Those of one instant count once.
	Count int     `json:"count"`
	Last  instant `json:"last"`
	Until instant `json:"until,omitempty"`
}

func (b *backoff) strike(now instant) {
	if b.Last == now {
		return
	}
	if now > b.Last.add(2*maxBackoff) {
		b.Count = 0
	}
	b.Count, b.Last = b.Count+1, now
}

func doubled(times int, limit time.Duration) time.Duration {
	const enough = 16
	return min(firstBackoff<<min(max(times, 0), enough), limit)
}

func (c *Cluster) countFailure(w *workload) {
	limit := maxBackoff
	if w.Job != nil {
		w.Job.Status.Failed++
		limit = maxJobBackoff
	}
	w.Failures.strike(c.now)
	w.Failures.Until = c.now.add(doubled(w.Failures.Count-1, limit))
}

// countChurn records the deletion of a pod that was placed under the very taint
// that now removes it. The first few are replaced at once, as in Kubernetes.
func (c *Cluster) countChurn(p *pod) {
	churn := &p.rev.owner.Churn
	churn.strike(c.now)
	if churn.Count > patience || p.Bound == c.now {
		churn.Until = c.now.add(doubled(churn.Count-patience-1, maxBackoff))
	}
}

// mayCreate reports whether the workload may make pods now. Ask only when it wants to.
func (c *Cluster) mayCreate(w *workload) bool {
	retry := deadline{at: w.Churn.Until, subject: w.ref, what: "replaces its pods after a back-off", endless: true}
	if w.Failures.Until > retry.at {
		// A Job's retries end at its backoffLimit.
		retry.at, retry.endless = w.Failures.Until, w.Job == nil && w.Failures.Count >= patience
	}
	return c.reached(retry)
}

// wake lets every workload retry at once. A Job's back-off is Kubernetes' own, and stands.
func (c *Cluster) wake() {
	for _, w := range c.state.Workloads {
		w.Churn.Until = 0
	}
	c.wakeFailed()
}

func (c *Cluster) wakeFailed() {
	for _, w := range c.state.Workloads {
		if w.Job == nil {
			w.Failures.Until = 0
		}
	}
}

func (c *Cluster) wakeIfNodesChanged() {
	if c.state.Scene != "" && c.state.Scene != c.scene() {
		c.wake()
	}
}

func (c *Cluster) rememberNodes() {
	backingOff := func(w *workload) bool { return max(w.Failures.Until, w.Churn.Until) > c.now }
	c.state.Scene = ""
	if slices.ContainsFunc(c.state.Workloads, backingOff) {
		c.state.Scene = c.scene()
	}
}

// scene digests what the scheduler reads of the nodes. Being a sum, it does not depend on their order.
func (c *Cluster) scene() string {
	var sum uint64
	for _, n := range c.env.Nodes {
		name := hashStrings(0, n.Name)
		sum += name
		for key, value := range n.Labels {
			sum += hashStrings(name, key, value)
		}
		for _, t := range n.Taints {
			sum += hashStrings(name, t.Key, t.Value, string(t.Effect))
		}
	}
	return nameSuffix(sum, 13)
}

const hashPrime = 1099511628211

// hashStrings is FNV-1a without hash/fnv's allocations, as it runs on every label of every node.
func hashStrings(h uint64, parts ...string) uint64 {
	for _, part := range parts {
		for i := range len(part) {
			h = (h ^ uint64(part[i])) * hashPrime
		}
		h = (h ^ h>>32) * hashPrime
	}
	return h
}

func (c *Cluster) trimFinished(w *workload) {
	finished := w.podsWhere((*pod).finished)
	for _, p := range finished[:max(0, len(finished)-maxFinishedPods)] {
		c.remove(p)
	}
}
