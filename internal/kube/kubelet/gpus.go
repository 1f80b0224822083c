package kubelet

import (
	"fmt"

	"terraform-provider-crusoe/internal/kube/state"
)

// ReleaseGPUs is called as a pod ends. When several end in one instant the kubelet
// can miss all but the first, and keep their GPUs in its ledger.
func ReleaseGPUs(s *state.Store, p *state.Pod) {
	const leaked = "Pod %s ended together with another GPU pod, and the kubelet did not release its GPUs: " +
		"%d of %d are now leaked"
	gpus, n := p.Info().GPUs, s.Node(p.Node)
	if gpus == 0 || !p.Admitted() || n == nil {
		return
	}
	together := n.GPUPodEnded == s.Now
	n.GPUPodEnded = s.Now
	s.WakeNode(n)
	switch {
	case together && s.Env.LeakGPUs != nil && s.Env.LeakGPUs(n.Object):
		n.LeakedGPUs += gpus
		s.Log(state.LogEntry{
			Kind: "GPUAllocationLeaked", Subject: n.Name,
			Message:  fmt.Sprintf(leaked, p.Name, n.LeakedGPUs, n.Capacity.GPUs()),
			Workload: p.Workload().Ref, Pod: p.Name, Node: n.Name, Count: int(gpus),
		})
	case n.LeakedGPUs > 0:
		s.ResetFailureBackoffs()
	}
}

// Restart rebuilds a node's GPU ledger from the pods that are running, which it spares.
func Restart(s *state.Store, n *state.Node) {
	if n.LeakedGPUs > 0 {
		s.Log(state.LogEntry{
			Kind: "GPUAllocationsCleared", Subject: n.Name, Node: n.Name, Count: int(n.LeakedGPUs),
			Message: fmt.Sprintf("The kubelet restarted and dropped %d leaked GPUs from its ledger", n.LeakedGPUs),
		})
	}
	n.LeakedGPUs, n.GPUPodEnded = 0, 0
	s.WakeNode(n)
	s.ResetBackoffs()
}
