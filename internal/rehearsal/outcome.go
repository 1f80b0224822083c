package rehearsal

import (
	"slices"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/simulator"
	"terraform-provider-crusoe/internal/tfplan"
)

// snapshot is a world at one moment.
type snapshot struct {
	api.Impact
	// pools is by ID.
	pools map[string]api.PoolImpact
}

func newSnapshot(impact api.Impact) snapshot {
	s := snapshot{impact, map[string]api.PoolImpact{}}
	for _, cluster := range impact.Clusters {
		for _, p := range cluster.Pools {
			s.pools[p.ID] = p
		}
	}
	return s
}

// outcome is where one scenario ends, with or without the changes.
type outcome struct {
	snapshot
	*fleet
	world   *simulator.Simulator
	changes []*tfplan.Change
	// applied is false for a control, in which the changes only say which pools the scenario strikes.
	applied bool
	// created has the ID of each object that a change has made.
	created  map[*tfplan.Change]string
	failures []failure
	// deletedClusters has each as it was last seen. Its workloads went with it.
	deletedClusters []api.ClusterImpact
}

// failure is a step of the apply that ended in an error.
type failure struct {
	step *tfplan.Step
	err  error
}

func (o *outcome) duration() time.Duration { return o.Now.Sub(o.start.Now) }

func (o *outcome) allClusters() []api.ClusterImpact {
	return slices.Concat(o.Clusters, o.deletedClusters)
}

// oldPool returns what is left of the pool that a change found. Its ID is empty if there is none.
func (o *outcome) oldPool(c *tfplan.Change) api.PoolImpact { return o.pools[o.id(c.Before.ID())] }

// pool returns the pool that stands at a change's address in the end. Its ID is empty if there is none.
func (o *outcome) pool(c *tfplan.Change) api.PoolImpact {
	if id, made := o.created[c]; made {
		return o.pools[id]
	}
	return o.oldPool(c)
}

// changedPools returns those that the changes make or update.
func (o *outcome) changedPools() []api.PoolImpact {
	var pools []api.PoolImpact
	for _, c := range o.changes {
		if p := o.pool(c); p.ID != "" && (c.Creates() || c.Action == tfplan.Update) {
			pools = append(pools, p)
		}
	}
	return pools
}

// createdVMs reports whether any VM was made since the start.
func (o *outcome) createdVMs() bool {
	for id, p := range o.pools {
		if p.Created > o.start.pools[id].Created {
			return true
		}
	}
	return false
}

// deletedVMs counts those of a pool that ran at the start, or were made since, and run no more.
func (o *outcome) deletedVMs(poolID string) int {
	before := o.start.pools[poolID]
	after, exists := o.pools[poolID]
	if !exists {
		return before.Running
	}
	return before.Running + after.Created - before.Created - after.Running
}
