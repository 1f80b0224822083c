package kube

import (
	"slices"

	"terraform-provider-crusoe/internal/kube/controller"
	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/scheduler"
	"terraform-provider-crusoe/internal/kube/state"
)

const annotationSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// Unschedulable returns the pods that the last Reconcile found no node for, but for those of DaemonSets.
func (c *Cluster) Unschedulable() []Ref {
	var refs []Ref
	for _, r := range c.store.WaitingRevisions() {
		if r.Workload.Kind.PerNode {
			continue
		}
		for _, p := range r.WaitingPods() {
			refs = append(refs, p.Ref())
		}
	}
	slices.SortFunc(refs, object.CompareRefs)
	return refs
}

// Pack places the pods, largest first, on the upcoming nodes and then on as few copies of template
// as it can, at most limit. The template may be nil. The cluster stays as it is.
func (c *Cluster) Pack(refs []Ref, upcoming []*Node, template *Node, limit int) Packing {
	var pods []*state.Pod
	for _, ref := range refs {
		if p := c.store.Pod(ref); p != nil {
			pods = append(pods, p)
		}
	}
	return scheduler.Pack(c.store, pods, upcoming, template, limit)
}

// Utilization is the share of a node that is requested, as the Cluster Autoscaler
// has it: of GPUs on a GPU node, and otherwise of CPU or memory, whichever is more.
func (c *Cluster) Utilization(node string) float64 {
	n := c.store.Node(node)
	if n == nil {
		return 0
	}
	all, leaving := n.Allocation.Requested, n.Terminating
	if gpus := n.Capacity.GPUs(); gpus > 0 {
		return object.Share(all.GPUs()-leaving.GPUs(), gpus)
	}
	return max(
		object.Share(all.MilliCPU-leaving.MilliCPU, n.Capacity.MilliCPU),
		object.Share(all.Memory-leaving.Memory, n.Capacity.Memory),
	)
}

// Removable returns, in order, those candidates that can all go together: their
// pods may be evicted, and fit on the nodes that stay.
func (c *Cluster) Removable(candidates []string) []string {
	if len(candidates) == 0 {
		return nil
	}
	snapshot, evictions := scheduler.NewSnapshot(c.store), controller.NewEvictions(c.store)
	// arrived has the pods that would have moved to each node from those removed before it.
	arrived := map[string][]*state.Pod{}
	var removable []string
	for _, name := range candidates {
		c.store.Checkpoint()
		own := slices.DeleteFunc(slices.Clone(c.store.LivePodsOn(name)), func(p *state.Pod) bool {
			return p.Daemon() || !p.Active()
		})
		charged := 0
		for charged < len(own) && movable(own[charged]) && len(evictions.Charge(own[charged])) == 0 {
			charged++
		}
		if charged == len(own) {
			pods := slices.Concat(own, arrived[name])
			if destinations, ok := snapshot.RemoveNode(name, pods); ok {
				for i, destination := range destinations {
					arrived[destination] = append(arrived[destination], pods[i])
				}
				removable = append(removable, name)
				continue
			}
		}
		for _, p := range own[:charged] {
			evictions.Refund(p)
		}
	}
	return removable
}

func movable(p *state.Pod) bool {
	template := &p.Revision.Template
	if safe, said := template.Annotations[annotationSafeToEvict]; said {
		return safe != "false"
	}
	return !p.Workload().Kind.Bare && template.Spec.NodeName == ""
}
