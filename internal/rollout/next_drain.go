package rollout

import (
	"cmp"
	"slices"
	"time"
)

// The rules that move pods.

const (
	// When only nodes with work that cannot be moved are left, they are looked at again after recheckWorkAfter, and
	// less often as the wait goes on.
	recheckWorkAfter = time.Minute
	longestRecheck   = 5 * time.Minute
	// statusLag is the time that a controller is given to show an eviction in its status.
	statusLag = 2 * time.Second
	// gpuStartLimit is the age up to which a Node of another pool is expected to offer its GPUs soon.
	gpuStartLimit = 10 * time.Minute
)

func (s *snapshot) isEmptying() bool { return slices.ContainsFunc(s.machines, (*machine).emptying) }

func (s *snapshot) inspectDrains() step {
	if unknown := where(s.machines, func(m *machine) bool { return m.draining() && !m.inspected }); len(unknown) > 0 {
		return inspect{unknown}
	}
	return nil
}

// evictPods leaves a node alone while it has work that cannot be moved, since the node may yet be kept.
//
// Unless a surge has made room for all the pods, the nodes of a round take turns. A budget that was spent on several
// at once might empty none of them, and then no replacement would come to make the room.
func (s *snapshot) evictPods() step {
	due := where(s.machines, func(m *machine) bool { return m.emptying() && m.hasEvictablePods() })
	if len(due) > 1 && !s.hasRoomForAll() {
		begun := slices.IndexFunc(due, func(m *machine) bool { return m.drain.evicting })
		due = due[max(0, begun):][:1]
	}
	if due = where(due, func(m *machine) bool { return !m.drain.tried }); len(due) > 0 {
		return evict{due}
	}
	return nil
}

func (s *snapshot) hasRoomForAll() bool {
	staying := countOf(s.machines, func(m *machine) bool { return m.healthy() && !m.draining() })
	return s.goal == goalRoll && staying >= s.count()
}

// awaitDrains does not time the nodes that are waiting for their turn.
func (s *snapshot) awaitDrains() step {
	begun := where(s.machines, func(m *machine) bool {
		return m.emptying() && (m.drain.evicting || !m.hasEvictablePods())
	})
	if len(begun) == 0 {
		return nil
	}
	return s.awaitPods(begun, "pods to leave ")
}

func (s *snapshot) awaitWork(machines []*machine) step {
	chosen := s.awaitPods(machines, "work that cannot be moved to end on ")
	if pause, ok := chosen.(wait); ok {
		pause.until = min(pause.until, s.elapsed+recheckWorkAfter)
		return pause
	}
	return chosen
}

// awaitPods waits until the first of some drains times out, and then stops the run or uses force.
func (s *snapshot) awaitPods(machines []*machine, what string) step {
	deadline := func(m *machine) time.Duration { return max(m.drain.timerAt, s.progressAt) + s.drain.Timeout }
	late := where(machines, func(m *machine) bool { return s.elapsed >= deadline(m) })
	switch {
	case len(late) > 0 && s.drain.Force:
		return force{late}
	case len(late) > 0:
		return s.stop(DrainTimedOut, late)
	}
	first := slices.MinFunc(machines, func(a, b *machine) int { return cmp.Compare(deadline(a), deadline(b)) })
	return wait{until: deadline(first), pods: true, what: what + summarize(namesOf(machines))}
}

// awaitWorkloads holds the next round until the pods of the last one are Ready again.
func (s *snapshot) awaitWorkloads() step {
	unsettled := s.record.unsettled()
	if len(unsettled) == 0 {
		return nil
	}
	what := "the pods of " + summarize(unsettled) + " to be Ready again"
	deadline := s.progressAt + s.drain.Timeout
	switch {
	case s.elapsed < s.evictedAt+statusLag:
		return wait{until: s.evictedAt + statusLag, what: what}
	case slices.ContainsFunc(s.record.Evicted, func(w *workload) bool { return !w.checked }):
		return checkWorkloads{}
	case s.elapsed < deadline:
		return wait{until: deadline, pods: true, what: what}
	}
	// Force does not get a roll past this: pods that fail on new nodes are how a bad image shows.
	nothingToProtect := s.goal == goalRoll && len(s.leaving()) == 0
	if nothingToProtect || s.goal != goalRoll && s.drain.Force {
		return stopWaiting{}
	}
	return s.stop(PodsNotReady, nil)
}
