package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
)

// History says what has become of a cluster's workloads since an instant, or with the zero time ever.
func (w *World) History(target string, since time.Time) (api.History, error) {
	c, err := w.clusterNamed(target)
	if err != nil {
		return api.History{}, err
	}
	return w.history(c, since, false), nil
}

func (w *World) history(c *cluster, since time.Time, onlyChanged bool) api.History {
	history := api.History{Workloads: []api.WorkloadHistory{}, Budgets: []api.BudgetHistory{}}
	k := w.kubernetes(c.ID)
	if k == nil {
		return history
	}
	for _, h := range k.Objects.Histories(since, onlyChanged) {
		history.Workloads = append(history.Workloads, workloadHistory(h))
	}
	for _, b := range k.Objects.BudgetHistories(since) {
		history.Budgets = append(history.Budgets, api.BudgetHistory{
			ObjectRef:    api.ObjectRef(b.Ref),
			Healthy:      b.Healthy,
			Desired:      b.Desired,
			OverriddenOn: b.OverriddenOn,
		})
	}
	return history
}

func workloadStatus(s kube.WorkloadSummary) api.WorkloadStatus {
	return api.WorkloadStatus{ObjectRef: api.ObjectRef(s.Ref), Ready: s.Ready, Desired: s.Desired}
}

func workloadHistory(h kube.WorkloadHistory) api.WorkloadHistory {
	out := api.WorkloadHistory{
		WorkloadStatus: workloadStatus(h.WorkloadSummary),
		Owner:          api.ObjectRef(h.Owner),
		Replicated:     h.Replicated,
		LowestReady:    *cmp.Or(h.Lowest, &h.Ready),
		ReadyHistory:   []api.ReadySample{},
		PodsEvicted:    h.Evicted,
		PodsKilled:     h.Killed,
		EndedPods:      []api.EndedPod{},
		NotModelled:    h.NotModelled,
	}
	for _, sample := range h.Samples {
		out.ReadyHistory = append(out.ReadyHistory, api.ReadySample{At: sample.At.Time(), Ready: sample.Ready})
	}
	for _, d := range h.Disruptions {
		out.EndedPods = append(out.EndedPods, api.EndedPod{
			At:    d.At.Time(),
			Name:  d.Pod,
			Node:  d.Node,
			Pool:  d.Pool,
			Cause: string(d.Cause),
		})
	}
	return out
}

// Impact describes every cluster for a rehearsal.
func (w *World) Impact(req api.ImpactRequest) (api.Impact, error) {
	impact, diagnosis := api.Impact{Now: w.Now(), VMSeconds: w.vmSeconds()}, diagnosis{now: w}
	for _, c := range w.clusters() {
		cluster := api.ClusterImpact{Ref: c.Ref}
		if !req.PoolsOnly {
			cluster.History, cluster.Findings = w.history(c, req.Since, true), diagnosis.findings(c, req.Successors[c.ID])
		}
		k := w.busyKubernetes(c.ID)
		for _, p := range w.pools(c) {
			cluster.Pools = append(cluster.Pools, api.PoolImpact{
				PoolStatus: poolStatus(p, k),
				Generation: p.Generation,
				Location:   p.Location,
				Running:    p.count((*vm).running),
				Created:    p.LastVM,
				Outdated:   len(p.outdated()),
				Surplus:    max(0, p.count((*vm).active)-p.Count),
				Busiest:    busiestVM(p, k),
			})
		}
		impact.Clusters = append(impact.Clusters, cluster)
	}
	return impact, nil
}

// busiestVM takes nil for a cluster with no workloads, and returns "" for a pool with no running VM.
func busiestVM(p *pool, k *kubernetes) string {
	names := vmNames(p.where((*vm).running))
	if len(names) == 0 {
		return ""
	}
	if k == nil {
		return slices.Min(names)
	}
	return slices.MinFunc(names, func(a, b string) int {
		gpusA, cpuA := k.Objects.Requested(a)
		gpusB, cpuB := k.Objects.Requested(b)
		return cmp.Or(cmp.Compare(gpusB, gpusA), cmp.Compare(cpuB, cpuA), cmp.Compare(a, b))
	})
}

func (w *World) secondsSinceEpoch() int64 { return w.Now().Unix() - Epoch.Unix() }

// meter notes that n VMs of a type start, or stop if n is negative.
func (w *World) meter(instanceType string, n int) {
	l := w.ledger()
	if l.Meter == nil {
		l.Meter = map[string]int64{}
	}
	l.Meter[instanceType] -= int64(n) * w.secondsSinceEpoch()
}

// vmSeconds reads the meter as if all VMs stopped now.
func (w *World) vmSeconds() map[string]int64 {
	l, readings := w.ledger(), map[string]int64{}
	maps.Copy(readings, l.Meter)
	for _, running := range l.Running {
		if running.Kind == api.Capacity {
			readings[running.Type] += int64(running.Nodes) * w.secondsSinceEpoch()
		}
	}
	return readings
}
