package kubelet

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/state"
)

// ReasonAdmissionError is that of a pod for which the kubelet has no GPUs.
const ReasonAdmissionError = "UnexpectedAdmissionError"

// admit takes on the pods that are new to the node, or fails them for good.
func admit(s *state.Store, n *state.Node) {
	pods := s.LivePodsOn(n.Name)
	isNew := func(p *state.Pod) bool { return p.Active() && p.Starts == 0 }
	if !slices.ContainsFunc(pods, isNew) {
		return
	}
	admitted := Admitted(s, n)
	for _, p := range pods {
		if !isNew(p) {
			continue
		}
		w := p.Workload()
		reason, message := rejection(n, admitted, p.Info())
		if reason == "" {
			admitted.Add(p.Info().Requests, 1)
			running, _ := s.StartTimes(p.Revision)
			s.UpdatePod(p, func() { p.Starts = s.Now.Add(running) })
			if !w.Kind.RunsToCompletion() {
				w.Failures.Count = 0
			}
			continue
		}
		if w.Failures.Last != s.Now && !w.Failures.Endless() {
			s.LogPod(p, reason, "Node %s rejected this pod of %s: %s", n.Name, w.Ref, message)
		}
		Finish(s, p, corev1.PodFailed, reason, "Pod was rejected: "+message)
	}
}

// Admitted is what the kubelet has given to pods that have not ended.
func Admitted(s *state.Store, n *state.Node) object.Resources {
	var admitted object.Resources
	for _, p := range s.LivePodsOn(n.Name) {
		if p.Admitted() {
			admitted.Add(p.Info().Requests, 1)
		}
	}
	return admitted
}

// rejection is why a kubelet refuses a pod, if it does. Only the GPU ledger can
// surprise the scheduler; the other checks catch pods that name their node.
func rejection(n *state.Node, admitted object.Resources, pod *state.PodInfo) (reason, message string) {
	const noDevices = "Allocate failed due to requested number of devices unavailable for %s. " +
		"Requested: %d, Available: %d, which is unexpected"
	free := max(0, n.Capacity.GPUs()-admitted.GPUs()-n.LeakedGPUs)
	for _, name := range object.GPUResources {
		if want := pod.Requests.Scalar(name); want > free && n.Capacity.Scalar(name) > 0 {
			return ReasonAdmissionError, fmt.Sprintf(noDevices, name, want, free)
		}
	}
	if lacking := n.Capacity.Insufficient(admitted, pod.Requests); len(lacking) > 0 {
		return "OutOf" + string(lacking[0]), "Node didn't have enough resource: " + string(lacking[0])
	}
	if !pod.Selects(n.Object) {
		return "NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"
	}
	return "", ""
}
