package kubeapi

import (
	"context"
	"slices"

	"terraform-provider-crusoe/internal/kube"
)

// PodAwaiter is a Backend that wants to know when a client waits for a pod to go. One whose clock stands still
// needs to, or the client would wait for ever.
type PodAwaiter interface {
	PodAwaited(ctx context.Context, pod kube.Ref) error
}

// waitingCommands read or watch a single pod in order to see it go. kubectl names its command in a header.
var waitingCommands = []string{"kubectl delete", "kubectl drain", "kubectl replace", "kubectl wait"}

// reportWaiting tells the backend if this read is one by which kubectl waits for a pod.
func (q *request) reportWaiting() error {
	awaiter, interested := q.backend.(PodAwaiter)
	if !interested || q.ref.Kind != kube.KindPod || !slices.Contains(waitingCommands, q.Header.Get("Kubectl-Command")) {
		return nil
	}
	f, err := q.filter()
	if err != nil || f.ref.Name == "" {
		return err
	}
	return awaiter.PodAwaited(q.Context(), f.ref)
}
