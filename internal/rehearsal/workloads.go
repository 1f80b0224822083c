package rehearsal

import (
	"slices"

	"terraform-provider-crusoe/internal/api"
)

// course is the history of one workload in a scenario.
type course struct {
	api.WorkloadHistory
	// wentDown is set if it had Ready pods and then none.
	wentDown    bool
	downSeconds int
}

func (c course) before() int { return c.ReadyHistory[0].Ready }
func (c course) ended() int  { return c.PodsKilled + c.PodsEvicted }

func (o *outcome) newCourse(h api.WorkloadHistory) course {
	c, wasUp := course{WorkloadHistory: h}, false
	for i, sample := range h.ReadyHistory {
		if wasUp = wasUp || sample.Ready > 0; !wasUp || sample.Ready > 0 || h.Desired == 0 && h.PodsKilled == 0 {
			continue
		}
		until := o.Now
		if i+1 < len(h.ReadyHistory) {
			until = h.ReadyHistory[i+1].At
		}
		c.wentDown, c.downSeconds = true, c.downSeconds+seconds(until.Sub(sample.At))
	}
	return c
}

// courses pairs the history of each workload that changed in a cluster with its history without the plan.
func courses(o, control *outcome, cluster api.ClusterImpact) (with, without []course) {
	usual := map[api.ObjectRef]api.WorkloadHistory{}
	for _, h := range control.cluster(cluster.ID).Workloads {
		usual[h.ObjectRef] = h
	}
	for _, h := range cluster.Workloads {
		other, changed := usual[h.ObjectRef]
		if before := h.ReadyHistory[0]; !changed {
			other = api.WorkloadHistory{LowestReady: before.Ready, ReadyHistory: []api.ReadySample{before}}
			other.Ready = before.Ready
		}
		with, without = append(with, o.newCourse(h)), append(without, control.newCourse(other))
	}
	return with, without
}

// cluster returns the zero value for one that does not exist.
func (o *outcome) cluster(id string) api.ClusterImpact {
	if i := slices.IndexFunc(o.Clusters, func(c api.ClusterImpact) bool { return c.ID == id }); i >= 0 {
		return o.Clusters[i]
	}
	return api.ClusterImpact{}
}

// touched leaves out a workload that only does what it would have done anyway, such as finish starting.
func touched(with, without course) bool {
	return with.ended() > 0 || with.LowestReady < without.LowestReady || with.Ready != without.Ready
}

func (o *outcome) workloadRow(cluster string, c course) Workload {
	row := Workload{
		Cluster:     cluster,
		ObjectRef:   c.ObjectRef,
		Subject:     c.Owner.NamespacedName(),
		Desired:     c.Desired,
		Ready:       Ready{Before: c.before(), Lowest: c.LowestReady, After: c.Ready},
		DownSeconds: c.downSeconds,
		PodsKilled:  c.PodsKilled,
		PodsEvicted: c.PodsEvicted,
	}
	for _, sample := range c.ReadyHistory {
		row.Timeline = append(row.Timeline, Sample{seconds(sample.At.Sub(o.start.Now)), sample.Ready})
	}
	return row
}
