package controller

import (
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/state"
)

// podKind is a bare pod: a workload of one pod, which nothing replaces.
var podKind = &state.WorkloadKind{
	Kind: object.Kind{
		GroupVersionKind: corev1.SchemeGroupVersion.WithKind(object.KindPod),
		Empty:            &corev1.Pod{},
		ShortNames:       []string{"po"},
		Namespaced:       true,
		Authored:         true,
		Default:          defaultPod,
		Validate:         validatePod,
		ValidateUpdate:   validatePodUpdate,
		Columns:          "Name,Ready,Status,Restarts,Age;IP,Node,Nominated Node,Readiness Gates",
	},
	Spec: podSpec,
	Sync: syncPod,
	Bare: true,
}

func podSpec(obj object.Object) state.WorkloadSpec {
	pod := obj.(*corev1.Pod)
	meta := metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}
	return state.WorkloadSpec{Template: &corev1.PodTemplateSpec{ObjectMeta: meta, Spec: pod.Spec}, Pods: 1}
}

func defaultPod(obj object.Object) {
	pod := obj.(*corev1.Pod)
	pod.Status = corev1.PodStatus{}
	defaultPodSpec(&pod.Spec)
}

func validatePod(p *object.Problems, obj object.Object) {
	pod := obj.(*corev1.Pod)
	p.Metadata(pod, apivalidation.NameIsDNSSubdomain)
	p.PodAnnotations(field.NewPath("metadata", "annotations"), pod.Annotations)
	p.PodSpec(specPath, &pod.Spec, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
}

func validatePodUpdate(p *object.Problems, obj, old object.Object) {
	p.Immutable(specPath, obj.(*corev1.Pod).Spec, old.(*corev1.Pod).Spec)
}

func syncPod(_ *state.Store, w *state.Workload) {
	w.Desired = 1
	for p := range w.Pods() {
		if p.Phase == corev1.PodSucceeded {
			w.Desired = 0
		}
	}
}
