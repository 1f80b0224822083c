package kube

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// runStatefulSet keeps one pod for each ordinal. A pod is replaced only once it has
// gone, so one that is Terminating on a silent node holds its place for ever.
func (c *Cluster) runStatefulSet(w *workload) {
	spec := &w.StatefulSet.Spec
	ordered := spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
	first := int(ptr.Deref(spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	members := make([]*pod, *spec.Replicas)
	var surplus []*pod
	for p := range w.pods() {
		if i := p.Ordinal - first; i >= 0 && i < len(members) {
			members[i] = p
		} else {
			surplus = append(surplus, p)
		}
	}

	for i, p := range members {
		if (p == nil || p.finished()) && c.mayCreate(w) {
			if p != nil {
				c.remove(p)
			}
			members[i] = c.createMember(w, i, first+i)
		}
		if ordered && (members[i] == nil || !c.available(members[i])) {
			return
		}
	}

	slices.SortFunc(surplus, func(a, b *pod) int { return b.Ordinal - a.Ordinal })
	for _, p := range surplus {
		c.terminate(p)
		if ordered {
			return
		}
	}

	if !slices.ContainsFunc(members, func(p *pod) bool { return p == nil || p.rev != w.newest() || !c.available(p) }) {
		w.Settled = w.newest().Hash
	} else if spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
		c.updateMembers(w, members[min(partition(w), len(members)):])
	}
}

func partition(w *workload) int {
	if rolling := w.StatefulSet.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return int(ptr.Deref(rolling.Partition, 0))
	}
	return 0
}

// settledRevision is the one that a StatefulSet is being updated from.
func (w *workload) settledRevision() *revision {
	return w.Revisions[max(0, slices.IndexFunc(w.Revisions, func(r *revision) bool { return r.Hash == w.Settled }))]
}

// createMember returns nil while another pod has the name, such as that of a deleted StatefulSet.
func (c *Cluster) createMember(w *workload, index, ordinal int) *pod {
	name := w.ref.Name + "-" + strconv.Itoa(ordinal)
	if c.byName[podName{w.ref.Namespace, name}] != nil {
		return nil
	}
	r := w.newest()
	if index < partition(w) {
		r = w.settledRevision()
	}
	p := c.createPod(r, name)
	p.Ordinal = ordinal
	return p
}

// updateMembers replaces one outdated pod at a time, from the highest ordinal down.
func (c *Cluster) updateMembers(w *workload, members []*pod) {
	for _, p := range slices.Backward(members) {
		if p != nil && p.rev != w.newest() {
			c.terminate(p)
		}
		if p == nil || !c.available(p) {
			return
		}
	}
}
