package kube

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/kube/kubelet"
	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/scheduler"
	"terraform-provider-crusoe/internal/kube/state"
)

// The codes of findings.
const (
	FindingGPULeak       = "GPU_ALLOCATION_LEAK"
	FindingNodeImbalance = "NODE_IMBALANCE"
)

// Finding is something wrong with the cluster that its node pools do not show.
type Finding struct {
	Code string
	// Subjects are the names of the node, and then of the workloads and pods concerned.
	Subjects        []string
	Message, Remedy string
}

// Findings diagnoses the cluster as it is now.
func (c *Cluster) Findings() []Finding {
	var findings []Finding
	var snapshot *scheduler.Snapshot
	for _, n := range c.store.Nodes() {
		if n.LeakedGPUs > 0 {
			findings = append(findings, c.leakFinding(n))
		}
		if n.Crashing == 0 || !n.Object.Ready {
			continue
		}
		if snapshot == nil {
			snapshot = scheduler.NewSnapshot(c.store)
		}
		starved := c.podsOnWhere(n, isStarved)
		for _, p := range starved {
			hasMemory := func(node string) bool {
				return kubelet.Usage(c.store, node).Memory+p.Info().Usage.Memory <= c.store.Node(node).Capacity.Memory
			}
			if other := snapshot.OtherNodeFor(p, hasMemory); other != "" {
				findings = append(findings, c.imbalanceFinding(n, c.store.Node(other), p, starved))
				break
			}
		}
	}
	return findings
}

func (c *Cluster) podsOnWhere(n *state.Node, match func(*state.Pod) bool) []*state.Pod {
	return slices.DeleteFunc(slices.Clone(c.store.PodsOn(n.Name)), func(p *state.Pod) bool { return !match(p) })
}

func subjects(n *state.Node, pods []*state.Pod) []string {
	var owners, names []string
	for _, p := range pods {
		names = append(names, p.Name)
		if w := p.Workload(); !w.Kind.Bare {
			owners = append(owners, w.Ref.Name)
		}
	}
	slices.Sort(owners)
	slices.Sort(names)
	return slices.Concat([]string{n.Name}, slices.Compact(owners), names)
}

func (c *Cluster) leakFinding(n *state.Node) Finding {
	const message = "The kubelet of node %s still holds %d of its %d GPUs for pods that have ended. " +
		"The scheduler sees %d free and the kubelet %d. Pods that have failed there with %s: %d."
	const remedy = "Run `kubectl cordon %[1]s`, delete the failed pods " +
		"(`kubectl delete pods -A --field-selector spec.nodeName=%[1]s,status.phase=Failed`), " +
		"restart the kubelet (`crusoe sim event restart_kubelet %[1]s`), and run `kubectl uncordon %[1]s`. " +
		"To prevent it, keep replicas on separate nodes, or roll them with maxUnavailable: 1 and maxSurge: 0."
	rejected := c.podsOnWhere(n, func(p *state.Pod) bool { return p.Reason == kubelet.ReasonAdmissionError })
	gpus := n.Capacity.GPUs()
	free := gpus - kubelet.Admitted(c.store, n).GPUs()
	return Finding{
		Code:     FindingGPULeak,
		Subjects: subjects(n, rejected),
		Message: fmt.Sprintf(message,
			n.Name, n.LeakedGPUs, gpus, free, max(0, free-n.LeakedGPUs), kubelet.ReasonAdmissionError, len(rejected)),
		Remedy: fmt.Sprintf(remedy, n.Name),
	}
}

// isStarved reports whether a pod crashes for want of memory on its node, and could be moved.
func isStarved(p *state.Pod) bool {
	return p.Active() && p.Crashed != 0 && p.Resumes == 0 && !p.Daemon() && !p.Info().OverMemoryLimit()
}

func (c *Cluster) imbalanceFinding(crowded, other *state.Node, p *state.Pod, starved []*state.Pod) Finding {
	const message = "Pod %s is in CrashLoopBackOff: it uses %s, and the other pods of node %s use %s of its %s. " +
		"Node %s has room, with %s of %s in use, but Kubernetes never moves a bound pod."
	const remedy = "%s, or add a node, wait for it, and replace the crowded one (`crusoe compute vms delete %s`). " +
		"Deleting only its Node object would leave the VM running. " +
		"To prevent it, request the memory that the pods use."
	w := p.Workload()
	ref := w.Ref
	move := fmt.Sprintf("Delete the pod (`kubectl delete pod %s -n %s`) so that it can be scheduled anew",
		p.Name, ref.Namespace)
	if w.Spec.Replicas != nil {
		scale := fmt.Sprintf("kubectl scale %s %s -n %s --replicas=", strings.ToLower(ref.Kind), ref.Name, ref.Namespace)
		move = fmt.Sprintf("Scale the workload to zero and back (`%s0`, then `%s%d`)", scale, scale, **w.Spec.Replicas)
	}
	used := func(n *state.Node) string { return object.FormatBytes(kubelet.Usage(c.store, n.Name).Memory) }
	size := func(n *state.Node) string { return object.FormatBytes(n.Capacity.Memory) }
	return Finding{
		Code:     FindingNodeImbalance,
		Subjects: subjects(crowded, starved),
		Message: fmt.Sprintf(message,
			p.Name, object.FormatBytes(p.Info().Usage.Memory),
			crowded.Name, used(crowded), size(crowded),
			other.Name, used(other), size(other)),
		Remedy: fmt.Sprintf(remedy, move, crowded.Name),
	}
}
