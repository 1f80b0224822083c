package rehearsal

import (
	"slices"

	"terraform-provider-crusoe/internal/api"
)

// history is what became of one workload in a scenario.
type history struct {
	api.WorkloadHistory
	// wentDown is set if it had Ready pods and then none.
	wentDown    bool
	downSeconds int
}

func (h history) readyBefore() int { return h.ReadyHistory[0].Ready }
func (h history) podsEnded() int   { return h.PodsKilled + h.PodsEvicted }

func (o *outcome) newHistory(workload api.WorkloadHistory) history {
	h := history{WorkloadHistory: workload}
	if h.Desired == 0 && h.PodsKilled == 0 { // it has finished, or was scaled to zero
		return h
	}
	wasUp := false
	for i, sample := range h.ReadyHistory {
		wasUp = wasUp || sample.Ready > 0
		if !wasUp || sample.Ready > 0 {
			continue
		}
		until := o.Now
		if i+1 < len(h.ReadyHistory) {
			until = h.ReadyHistory[i+1].At
		}
		h.wentDown = true
		h.downSeconds += seconds(until.Sub(sample.At))
	}
	return h
}

// comparison is a workload's history with the plan, beside its history in the same scenario without it.
type comparison struct {
	history
	control history
}

// compareWorkloads has each workload of a cluster to which something happened with the plan.
func compareWorkloads(o, control *outcome, cluster api.ClusterImpact) []comparison {
	inControl := map[api.ObjectRef]api.WorkloadHistory{}
	for _, h := range control.cluster(cluster.ID).Workloads {
		inControl[h.ObjectRef] = h
	}
	var comparisons []comparison
	for _, h := range cluster.Workloads {
		without, changed := inControl[h.ObjectRef]
		if !changed {
			before := h.ReadyHistory[0]
			without.ReadyHistory = []api.ReadySample{before}
			without.LowestReady, without.Ready = before.Ready, before.Ready
		}
		comparisons = append(comparisons, comparison{o.newHistory(h), control.newHistory(without)})
	}
	return comparisons
}

// touched is false for a workload that only does what it would have done anyway, such as finish starting.
func (c comparison) touched() bool {
	return c.podsEnded() > 0 || c.LowestReady < c.control.LowestReady || c.Ready != c.control.Ready
}

// killsMore reports whether the plan kills pods that would otherwise run on, or be evicted. That the autoscaler might
// move a pod some time later is no excuse for killing it now.
func (c comparison) killsMore() bool { return c.PodsKilled > c.control.PodsKilled }

// endsMore reports whether the plan ends pods that would otherwise be spared. A pod that is moved twice counts once.
func (c comparison) endsMore() bool {
	pods := max(c.readyBefore(), c.Desired, 1)
	return c.killsMore() || min(c.podsEnded(), pods) > c.control.podsEnded()
}

// staysDown reports whether the workload ends with no Ready pod, and would otherwise end with some.
func (c comparison) staysDown() bool { return c.wentDown && c.Ready == 0 && c.control.Ready > 0 }

// goesDown reports whether the plan causes an outage. One that has no Ready pod without the plan has nothing to lose.
func (c comparison) goesDown() bool {
	upOtherwise := c.readyBefore() > 0 || c.control.Ready > 0
	return c.wentDown && upOtherwise && (!c.control.wentDown || c.killsMore())
}

// cluster returns the zero value for one that does not exist.
func (o *outcome) cluster(id string) api.ClusterImpact {
	if i := slices.IndexFunc(o.Clusters, func(c api.ClusterImpact) bool { return c.ID == id }); i >= 0 {
		return o.Clusters[i]
	}
	return api.ClusterImpact{}
}

func (o *outcome) workloadRow(cluster string, h history) Workload {
	row := Workload{
		Cluster:     cluster,
		ObjectRef:   h.ObjectRef,
		Subject:     h.Owner.NamespacedName(),
		Desired:     h.Desired,
		Ready:       Ready{Before: h.readyBefore(), Lowest: h.LowestReady, After: h.Ready},
		DownSeconds: h.downSeconds,
		PodsKilled:  h.PodsKilled,
		PodsEvicted: h.PodsEvicted,
	}
	for _, sample := range h.ReadyHistory {
		row.Timeline = append(row.Timeline, Sample{seconds(sample.At.Sub(o.start.Now)), sample.Ready})
	}
	return row
}
