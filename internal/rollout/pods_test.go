package rollout

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhatADrainDoesWithAPod(t *testing.T) {
	const skipped, awaited = "skipped", "waited for"
	for _, c := range []struct {
		apiVersion, kind, annotation string
		phase                        corev1.PodPhase
		want                         string
	}{
		{apiVersion: "apps/v1", kind: "ReplicaSet", want: "Deployment ml/web"},
		{apiVersion: "apps/v1", kind: "StatefulSet", want: "StatefulSet ml/web-abc"},
		{apiVersion: "v1", kind: "ReplicationController", want: "ReplicationController ml/web-abc"},
		{apiVersion: "apps/v1", kind: "DaemonSet", want: skipped},
		{apiVersion: "v1", kind: "Node", annotation: corev1.MirrorPodAnnotationKey, want: skipped},
		{apiVersion: "batch/v1", kind: "Job", phase: corev1.PodSucceeded, want: skipped},
		{apiVersion: "batch/v1", kind: "Job", want: awaited},
		{apiVersion: "kubeflow.org/v1", kind: "PyTorchJob", want: awaited},
		{apiVersion: "apps.kruise.io/v1beta1", kind: "StatefulSet", want: awaited},
		{apiVersion: "apps/v1", kind: "ReplicaSet", annotation: doNotDisrupt, want: awaited},
		{apiVersion: "apps/v1", kind: "ReplicaSet", annotation: safeToEvict, want: "Deployment ml/web"},
	} {
		p := &podObject{ObjectMeta: metav1.ObjectMeta{
			Namespace:   "ml",
			Labels:      map[string]string{"pod-template-hash": "abc"},
			Annotations: map[string]string{c.annotation: "true"},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: c.apiVersion, Kind: c.kind, Name: "web-abc", Controller: new(true)},
			},
		}}
		p.Status.Phase = c.phase
		got := p.workload().String()
		if p.staysWithNode() {
			got = skipped
		} else if p.whyNotMovable() != "" {
			got = awaited
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
