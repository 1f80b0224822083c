package controlplane_test

import (
	"errors"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-crusoe/internal/acctest/controlplane"
)

func TestControlPlaneRunsTheScheduler(t *testing.T) {
	c := controlplane.Start(t)
	const pods = "/api/v1/namespaces/default/pods"
	pod := corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
	pod.Name = "app"
	c.Must(http.MethodPost, pods, pod, nil)
	c.Await(func() error {
		c.Must(http.MethodGet, pods+"/app", nil, &pod)
		if len(pod.Status.Conditions) == 0 {
			return errors.New("the scheduler has not looked at the pod")
		}
		return nil
	})
	if reason := pod.Status.Conditions[0].Reason; reason != corev1.PodReasonUnschedulable {
		t.Errorf("with no nodes, the pod is %s", reason)
	}
}
