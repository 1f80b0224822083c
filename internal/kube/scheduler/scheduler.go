// Package scheduler places pods on nodes with kube-scheduler's filters, scores and messages. It
// also answers the Cluster Autoscaler's questions about where pods would go.
//
// Pods that fit nowhere are tried again only when a node or the pods on one have changed, and nodes
// are ranked once for all the pods that ask the same of them.
package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/kube/state"
)

// ReasonFailedScheduling is that of the event about a pod that no node fits.
const ReasonFailedScheduling = "FailedScheduling"

// Scheduler follows one store. It holds nothing that cannot be worked out again from that.
type Scheduler struct {
	store *state.Store
	// snapshot and queue are nil until they are needed.
	snapshot *Snapshot
	queue    *queue
	// retry is set if something has changed since the last Run began.
	retry bool
	// messages has those that Unfit has worked out since the last change.
	messages map[*state.Revision]string
}

// New returns the scheduler of a store, which may have only one.
func New(store *state.Store) *Scheduler {
	return &Scheduler{store: store, retry: true, messages: map[*state.Revision]string{}}
}

// refresh takes in the store's changes.
func (s *Scheduler) refresh() {
	changes := s.store.TakeChanges()
	if !changes.Nodes && !changes.Selectors && len(changes.Moves)+len(changes.Waiting) == 0 {
		return
	}
	s.retry = true
	clear(s.messages)
	if s.queue != nil {
		for _, r := range changes.Waiting {
			s.queue.add(r)
		}
	}
	if changes.Nodes {
		s.snapshot = nil
	} else if s.snapshot != nil {
		s.snapshot.follow(changes)
	}
}

func (s *Scheduler) currentSnapshot() *Snapshot {
	if s.refresh(); s.snapshot == nil {
		s.snapshot = NewSnapshot(s.store)
	}
	return s.snapshot
}

// Run binds every waiting pod that some node fits.
func (s *Scheduler) Run() {
	s.refresh()
	if s.queue == nil {
		s.queue = newQueue(s.store.WaitingRevisions())
	}
	if s.snapshot != nil && s.snapshot.outgrown() {
		s.snapshot = nil
	}
	if !s.retry || s.queue.empty() {
		return
	}
	snapshot := s.currentSnapshot()
	s.retry = false
	// DaemonSets go first, as their pods have only one node to go to.
	for _, r := range s.queue.waitingDaemons() {
		s.scheduleDaemons(r)
	}
	s.queue.tryEach(snapshot, s.scheduleReplicas)
}

// scheduleReplicas binds r's waiting pods as far as they fit. If some are left, full reports whether
// the nodes refuse them whatever other pods are near.
func (s *Scheduler) scheduleReplicas(r *state.Revision) (full bool) {
	ranking := s.snapshot.rank(r)
	for p := r.NextWaiting(); p != nil; p = r.NextWaiting() {
		n := ranking.best()
		if n == nil {
			return ranking.full()
		}
		s.bind(p, n)
	}
	return false
}

func (s *Scheduler) scheduleDaemons(r *state.Revision) {
	t := s.snapshot.topologyFor(r)
	for _, p := range r.WaitingPods() {
		t.catchUp()
		if n := s.snapshot.byName[p.Target]; n != nil && t.fullRefusal(n) == "" {
			s.bind(p, n)
		}
	}
}

func (s *Scheduler) bind(p *state.Pod, n *nodeInfo) {
	s.store.Checkpoint()
	s.store.BindPod(p, n.Name)
	s.refresh()
}

// Unfit is why no node fits the pod, or empty if that is not its trouble.
func (s *Scheduler) Unfit(p *state.Pod) string {
	if !p.Waiting() {
		return ""
	}
	snapshot, r := s.currentSnapshot(), p.Revision
	if p.Daemon() {
		return snapshot.daemonUnfit(p)
	}
	message, known := s.messages[r]
	if !known {
		if ranking := snapshot.rank(r); ranking.best() == nil {
			message = unfitMessage(len(snapshot.nodes), ranking.refusals())
		}
		s.messages[r] = message
	}
	return message
}

func (s *Snapshot) daemonUnfit(p *state.Pod) string {
	n := s.byName[p.Target]
	if n == nil {
		return ""
	}
	reason := s.topologyFor(p.Revision).fullRefusal(n)
	if reason == "" {
		return ""
	}
	return unfitMessage(len(s.nodes), map[string]int{reason: 1, refusedOtherNode: len(s.nodes) - 1})
}

// unfitMessage is kube-scheduler's, less the part about preemption.
func unfitMessage(nodes int, refusals map[string]int) string {
	if nodes == 0 {
		return "no nodes available to schedule pods"
	}
	counts := map[string]int{}
	for reasons, n := range refusals {
		for reason := range strings.SplitSeq(reasons, "\n") {
			counts[reason] += n
		}
	}
	var parts []string
	for reason, n := range counts {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, reason))
		}
	}
	slices.Sort(parts)
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, strings.Join(parts, ", "))
}

// Report logs that a workload has pods that no node fits, if it had none before. Call it, once
// nothing more changes, for each workload that has changed.
func (s *Scheduler) Report(w *state.Workload) {
	waiting := w.Counts().Waiting
	if waiting > 0 && !w.Unschedulable {
		var oldest *state.Pod
		for _, r := range w.Revisions {
			if p := r.NextWaiting(); p != nil && p.Serial <= cmp.Or(oldest, p).Serial {
				oldest = p
			}
		}
		s.store.Log(state.LogEntry{
			Kind: ReasonFailedScheduling, Subject: w.Ref.Name, Workload: w.Ref, Count: waiting,
			Message: fmt.Sprintf("%s has %d Pending: %s", w.Ref, waiting, s.Unfit(oldest)),
		})
	}
	w.Unschedulable = waiting > 0
}
