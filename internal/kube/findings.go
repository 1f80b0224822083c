package kube

import (
	"fmt"
	"slices"
	"strings"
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
	var b *board
	for _, h := range c.nodes().hosts {
		if h.LeakedGPUs > 0 {
			findings = append(findings, c.leakFinding(h))
		}
		starved := slices.DeleteFunc(slices.Clone(c.byNode[h.Name]), func(p *pod) bool { return !p.starved() })
		if len(starved) == 0 || !h.Ready {
			continue
		}
		if b == nil {
			b = c.newBoard()
		}
		for _, p := range starved {
			if refuge := b.refuge(p); refuge != nil {
				findings = append(findings, c.imbalanceFinding(h, refuge.host, p, starved))
				break
			}
		}
	}
	return findings
}

func subjects(h *host, pods []*pod) []string {
	var owners, names []string
	for _, p := range pods {
		names = append(names, p.Name)
		if w := p.rev.owner; w.Pod == nil {
			owners = append(owners, w.ref.Name)
		}
	}
	slices.Sort(owners)
	slices.Sort(names)
	return slices.Concat([]string{h.Name}, slices.Compact(owners), names)
}

func (c *Cluster) leakFinding(h *host) Finding {
	rejected := slices.DeleteFunc(slices.Clone(c.byNode[h.Name]), func(p *pod) bool { return p.Reason != reasonAdmissionError })
	gpus, held := h.capacity.gpus(), c.held(h).gpus()
	return Finding{
		Code:     FindingGPULeak,
		Subjects: subjects(h, rejected),
		Message: fmt.Sprintf("The kubelet of node %s still holds %d of its %d GPUs for pods that have ended. "+
			"The scheduler sees %d free and the kubelet %d. Pods that have failed there with %s: %d.",
			h.Name, h.LeakedGPUs, gpus, gpus-held, max(0, gpus-held-h.LeakedGPUs), reasonAdmissionError, len(rejected)),
		Remedy: fmt.Sprintf("Run `kubectl cordon %[1]s`, delete the failed pods (`kubectl delete pods -A --field-selector "+
			"spec.nodeName=%[1]s,status.phase=Failed`), restart the kubelet (`crusoe sim event restart_kubelet %[1]s`), and run "+
			"`kubectl uncordon %[1]s`. To prevent it, keep replicas on separate nodes, or roll them with maxUnavailable: 1 and maxSurge: 0.", h.Name),
	}
}

// starved pods crash for want of memory on their node, and could be moved.
func (p *pod) starved() bool {
	return p.active() && p.Crashed != 0 && p.Resumes == 0 && !p.daemon() && !p.rev.profile().overLimit()
}

// refuge returns another node where the pod could be scheduled and would have the memory it uses.
func (b *board) refuge(p *pod) *seat {
	f, home := p.rev.profile(), b.byName[p.Node]
	b.move(p.rev, home, false, -1)
	defer b.move(p.rev, home, false, 1)
	t := b.topologyFor(p.rev, f.shape())
	for _, s := range b.seats {
		if s != home && s.Ready && s.refusal(f) == "" && t.refusal(s) == "" &&
			b.cluster.usage(s.Name).memory+f.usage.memory <= s.capacity.memory {
			return s
		}
	}
	return nil
}

func (c *Cluster) imbalanceFinding(h, refuge *host, p *pod, starved []*pod) Finding {
	w := p.rev.owner
	move := fmt.Sprintf("Delete the pod (`kubectl delete pod %s -n %s`) so that it can be scheduled anew", p.Name, w.ref.Namespace)
	if replicas := w.fields().replicas; replicas != nil {
		scale := fmt.Sprintf("kubectl scale %s %s -n %s --replicas=", strings.ToLower(w.ref.Kind), w.ref.Name, w.ref.Namespace)
		move = fmt.Sprintf("Scale the workload to zero and back (`%s0`, then `%s%d`)", scale, scale, **replicas)
	}
	return Finding{
		Code:     FindingNodeImbalance,
		Subjects: subjects(h, starved),
		Message: fmt.Sprintf("Pod %s is in CrashLoopBackOff: it uses %s, and the other pods of node %s use %s of its %s. "+
			"Node %s has room, with %s of %s in use, but Kubernetes never moves a bound pod.",
			p.Name, formatBytes(p.rev.profile().usage.memory), h.Name, formatBytes(c.usage(h.Name).memory), formatBytes(h.capacity.memory),
			refuge.Name, formatBytes(c.usage(refuge.Name).memory), formatBytes(refuge.capacity.memory)),
		Remedy: fmt.Sprintf("%s, or add a node, wait for it, and replace the crowded one (`crusoe compute vms delete %s`). Deleting only its Node object "+
			"would leave the VM running. To prevent it, request the memory that the pods use.", move, h.Name),
	}
}
