package engine

import (
	"maps"
	"slices"

	"terraform-provider-crusoe/internal/api"
)

// Status describes the world, or one cluster of it.
func (w *World) Status(target string) (api.Status, error) { return w.StatusFor(target, "") }

// StatusFor is Status for a user who has chosen a default project, which the remedies must allow for.
func (w *World) StatusFor(target, defaultProject string) (api.Status, error) {
	clusters := w.clusters()
	if target != "" {
		c, err := w.clusterNamed(target)
		if err != nil {
			return api.Status{}, err
		}
		clusters = []*cluster{c}
	}
	status := api.Status{
		Now:      w.Now(),
		Clusters: []api.ClusterStatus{},
		Due:      []api.Due{},
		Limits:   w.Limits(),
		Faults:   w.Faults(),
	}
	for _, a := range *w.timers() {
		status.Due = append(status.Due, a.Due)
	}
	for _, waiting := range w.ledger().Waiting {
		p := must[pool](w, kindPool, waiting.ID)
		at := nextTick(p.Shortfall.Tried, w.Now(), w.duration(retryInterval))
		status.Due = append(status.Due, api.Due{At: at, Subject: p.Name, What: "tries again to create VMs", Endless: true})
	}
	slices.SortStableFunc(status.Due, func(a, b api.Due) int { return a.At.Compare(b.At) })
	diagnosis := diagnosis{now: w}
	for _, c := range clusters {
		row := w.clusterStatus(c)
		row.WorkloadFindings = diagnosis.findings(c, nil)
		for i := range row.Findings {
			addProjectFlags(&row.Findings[i], c, defaultProject)
		}
		for i := range row.WorkloadFindings {
			addProjectFlags(&row.WorkloadFindings[i].Finding, c, defaultProject)
		}
		status.Clusters = append(status.Clusters, row)
	}
	return status, nil
}

func (w *World) clusterStatus(c *cluster) api.ClusterStatus {
	status := api.ClusterStatus{
		Ref:       c.Ref,
		State:     c.state(),
		NodePools: []api.PoolStatus{},
		Nodes:     []api.NodeStatus{},
		Workloads: []api.WorkloadStatus{},
		Pods:      []api.PodStatus{},
		Findings:  w.findings(c),
	}
	k := w.busyKubernetes(c.ID)
	for _, p := range w.pools(c) {
		status.NodePools = append(status.NodePools, poolStatus(p, k))
		for _, v := range p.VMs {
			status.Nodes = append(status.Nodes, nodeStatus(p, v))
		}
	}
	if k == nil {
		return status
	}
	for _, n := range k.OtherNodes {
		status.Nodes = append(status.Nodes, nodeStatus(&pool{}, &vm{Node: n, Created: n.Created, Registered: true}))
	}
	for _, summary := range k.Objects.Summaries() {
		status.Workloads = append(status.Workloads, workloadStatus(summary))
	}
	for _, pod := range k.Objects.Pods() {
		status.Pods = append(status.Pods, api.PodStatus{
			Namespace: pod.Namespace,
			Name:      pod.Name,
			Owner:     pod.Owner,
			Node:      pod.Node,
			Status:    pod.Status,
			Message:   pod.Message,
		})
	}
	return status
}

// poolStatus takes nil for a cluster with no workloads.
func poolStatus(p *pool, k *kubernetes) api.PoolStatus {
	running := p.where((*vm).running)
	row := api.PoolStatus{
		Ref:    p.Ref,
		Type:   p.Type,
		State:  p.state(),
		Count:  p.Count,
		Ready:  p.count((*vm).ready),
		Issues: []api.IssueCode{},
		GPUs:   len(running) * p.instanceType().GPUs,
	}
	for _, issue := range p.issues() {
		row.Issues = append(row.Issues, issue.Code)
	}
	if k != nil {
		for _, v := range running {
			row.GPUsInUse += k.Objects.GPUsInUse(v.name())
		}
	}
	return row
}

func nodeStatus(p *pool, v *vm) api.NodeStatus {
	row := api.NodeStatus{
		Name:          v.name(),
		VMID:          v.ID,
		NodePoolID:    p.ID,
		VMState:       v.state(),
		Registered:    v.Registered,
		Ready:         v.Registered && v.ready(),
		Unschedulable: v.Node.Unschedulable,
		Version:       v.Node.Version,
		Labels:        map[string]string{},
		Taints:        []api.Taint{},
		CreatedAt:     v.Created,
	}
	maps.Copy(row.Labels, v.Node.Labels)
	for _, t := range v.Node.Taints {
		row.Taints = append(row.Taints, api.Taint{Key: t.Key, Value: t.Value, Effect: string(t.Effect)})
	}
	return row
}
