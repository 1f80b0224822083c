package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-crusoe/internal/api"
)

// goal is what a run is for.
type goal int

const (
	// goalRoll replaces the outdated nodes.
	goalRoll goal = iota
	// goalScaleDown drains and removes the nodes that are over the count.
	goalScaleDown
	// goalDrain drains every node, and goalDelete then deletes the pool.
	goalDrain
	goalDelete
)

// freshness is how much has been read again since the run last waited.
type freshness int

const (
	stale freshness = iota
	// poolFresh covers the pool, and the Nodes that are awaited.
	poolFresh
	// allFresh covers every VM and Node too.
	allFresh
)

// snapshot is all that decides the next step.
//
// Durations named "...At" are readings of client.Elapsed, the clock of every timeout here. Against a simulator it
// stands still while others move the world's clock.
type snapshot struct {
	goal     goal
	strategy Strategy
	drain    DrainOptions
	// change is the caller's, until it has been applied.
	change api.NodePoolPatch

	pool   api.NodePool
	record record
	// machines are the VMs that run, oldest first, and stopped the rest.
	machines, stopped []*machine
	// startingElsewhere names young Nodes of other pools that do not offer their GPUs yet. A roll does not look.
	startingElsewhere []string

	freshness freshness
	// takenSinceFullRead counts the nodes whose drain began since every Node was last read.
	takenSinceFullRead int
	// noMachineOver is set once the platform has had no machine for more than this much surge.
	noMachineOver *int
	// rounds counts the times that drains were begun.
	rounds int
	// ending is nil until the outcome is known. After that only cleaning up is left.
	ending *ending

	now     time.Time
	elapsed time.Duration
	// progressAt is when the count last changed, a drain ended, or a new node became usable. Timeouts start over
	// then, so that nodes which take turns under one disruption budget each get the whole of theirs.
	progressAt time.Duration
	// evictedAt is when a pod was last evicted.
	evictedAt time.Duration
}

// ending is the outcome of a run. err is nil if it reached its goal.
type ending struct{ err error }

// machine is a VM and its Node.
type machine struct {
	vm       api.VM
	created  time.Time
	outdated bool

	// node is nil if the VM has not joined, or its Node was deleted. The next fields are read from it.
	node              *corev1.Node
	ready, offersGPUs bool
	notReadySince     time.Time
	marks             marks
	// withheld marks a new node that someone else has cordoned before it got any pod, as a GPU operator does.
	withheld bool
	// wasHealthy stays set once the node has been seen Ready with its GPUs.
	wasHealthy bool

	// pods are those that stand in the way of deleting the VM. They are known only while inspected is set.
	pods        []pod
	inspected   bool
	inspectedAt time.Duration
	// drain is set while the node is being emptied.
	drain *drainState
}

// drainState is how far the drain of one node has come.
type drainState struct {
	// timerAt is when the drain began, or when it went from waiting for work to evicting, or to force.
	timerAt time.Duration
	// evicting is set from the first eviction that was tried, and tried if that has been done since the last wait.
	evicting, tried bool
	// movedFrom has the workloads whose pods were evicted here, and firstSeen the pods that were here at the start.
	movedFrom map[workloadRef]bool
	firstSeen map[types.UID]bool
	// abandoned is set when force has given up on pods that do not end.
	abandoned bool
}

// name is the Node's, or the VM's if there is none.
func (m *machine) name() string {
	if m.node != nil {
		return m.node.Name
	}
	return m.vm.Name
}

func (m *machine) healthy() bool  { return m.ready && m.offersGPUs && !m.withheld }
func (m *machine) broken() bool   { return !m.healthy() }
func (m *machine) cordoned() bool { return m.node != nil && m.node.Spec.Unschedulable }
func (m *machine) draining() bool { return m.drain != nil }

// busy reports whether the node is known to run work that cannot be moved.
func (m *machine) busy() bool { return m.inspected && slices.ContainsFunc(m.pods, pod.isWork) }

func (m *machine) hasEvictablePods() bool { return slices.ContainsFunc(m.pods, pod.isEvictable) }

// empty reports whether the VM is known to have nothing left to lose.
func (m *machine) empty() bool {
	return m.inspected && len(m.pods) == 0 || m.draining() && m.drain.abandoned
}

// A node that is draining is in one of three phases: it waits for work to end, its pods are leaving, or it is drained.
func (m *machine) waitsForWork() bool { return m.draining() && m.busy() }
func (m *machine) emptying() bool     { return m.draining() && !m.busy() && !m.empty() }
func (m *machine) drained() bool      { return m.draining() && m.empty() }

func (m *machine) isOutdated() bool { return m.outdated }

// where returns the machines that match, in the same order.
func where(machines []*machine, match func(*machine) bool) []*machine {
	var matching []*machine
	for _, m := range machines {
		if match(m) {
			matching = append(matching, m)
		}
	}
	return matching
}

func countOf(machines []*machine, match func(*machine) bool) (n int) {
	for _, m := range machines {
		if match(m) {
			n++
		}
	}
	return n
}

func namesOf(machines []*machine) []string {
	names := make([]string, len(machines))
	for i, m := range machines {
		names[i] = m.name()
	}
	return names
}

// count is the pool's own count: the one that the caller is setting, or else the platform's without the surge.
func (s *snapshot) count() int { return countAfter(s.record.settled(s.pool), s.change) }

// scalesDown is the pool's own allow_scale_down, in the same sense.
func (s *snapshot) scalesDown() bool { return allowsScaleDown(s.record.settled(s.pool), s.change) }

// isNew reports whether a VM was made for the roll, by this run or an earlier one.
func (s *snapshot) isNew(m *machine) bool {
	return s.record.Roll != nil && !m.outdated && !m.created.Before(s.record.Roll.Started)
}

// lacksMachines reports whether capacity or quota keeps the pool under its count.
func (s *snapshot) lacksMachines() bool {
	return slices.ContainsFunc(s.pool.Issues(), func(issue api.Issue) bool {
		return issue.Code == api.InsufficientCapacity || issue.Code == api.InsufficientQuota
	})
}
