package rollout

import (
	"time"

	"terraform-provider-crusoe/internal/api"
)

// step is one thing to do next. It is one of the types of this file.
type step interface{ isStep() }

// These observe.
type (
	// refresh reads the pool, and its VMs and Nodes as far as the level says.
	refresh struct{ level freshness }
	// inspect lists the pods of some nodes.
	inspect struct{ machines []*machine }
	// checkWorkloads reads how many pods are Ready in each workload that has lost some.
	checkWorkloads struct{}
	// wait lets time pass, at most until the given reading of the snapshot's elapsed time.
	wait struct {
		until time.Duration
		// nodes and pods say what may end the wait.
		nodes, pods bool
		// what completes "Waiting for ...".
		what string
	}
)

// These change only the snapshot.
type (
	// choose starts the drain of some nodes, and calls off that of others.
	choose struct{ start, release []*machine }
	// limitSurge does without the machines that the platform does not have.
	limitSurge struct{ to int }
	// stopWaiting goes on without the pods that are not Ready again, with a warning.
	stopWaiting struct{}
	// finish sets the outcome, which is success if stopped is nil. The steps after it clean up.
	finish struct{ stopped *StoppedError }
	// exit ends the run.
	exit struct{}
)

// These change the cluster or the pool.
type (
	// mark gives Nodes the cordons, taints and annotations that wantedMarks says, in this order.
	mark struct{ machines []*machine }
	// evict asks each movable pod of some nodes to leave.
	evict struct{ machines []*machine }
	// force deletes the pods that kept some nodes past the drain timeout.
	force struct{ machines []*machine }
	// updatePool patches the pool.
	updatePool struct {
		patch api.NodePoolPatch
		// surge is how much of the count is the roll's afterwards.
		surge int
		// suspendsScaleDown is set if the patch turns allow_scale_down off only for the time being.
		suspendsScaleDown bool
		// isChange is set if the patch carries the caller's change.
		isChange bool
	}
	// deleteVMs deletes VMs that have no pods left.
	deleteVMs struct{ machines []*machine }
)

func (refresh) isStep()        {}
func (inspect) isStep()        {}
func (checkWorkloads) isStep() {}
func (wait) isStep()           {}
func (choose) isStep()         {}
func (limitSurge) isStep()     {}
func (stopWaiting) isStep()    {}
func (finish) isStep()         {}
func (exit) isStep()           {}
func (mark) isStep()           {}
func (evict) isStep()          {}
func (force) isStep()          {}
func (updatePool) isStep()     {}
func (deleteVMs) isStep()      {}
