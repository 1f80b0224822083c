package kube

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-crusoe/internal/kube/object"
)

// hookRunFor is short enough that a command which waits for pods to start also sees them end.
const hookRunFor = "1ms"

// hookPodMeta returns the metadata of the pods of a Job or Pod that is a Helm hook, or nil.
func hookPodMeta(obj Object) *metav1.ObjectMeta {
	if obj.GetAnnotations()["helm.sh/hook"] == "" {
		return nil
	}
	switch o := obj.(type) {
	case *batchv1.Job:
		return &o.Spec.Template.ObjectMeta
	case *corev1.Pod:
		return &o.ObjectMeta
	}
	return nil
}

// endHookAtOnce makes a Helm hook succeed as soon as it has started, unless it says how long it runs.
// Helm waits for a hook to end, and other pods never do.
func endHookAtOnce(obj Object) {
	if meta := hookPodMeta(obj); meta != nil && meta.Annotations[object.AnnotationRunFor] == "" {
		metav1.SetMetaDataAnnotation(meta, object.AnnotationRunFor, hookRunFor)
	}
}

func isHookThatEndsAtOnce(obj Object) bool {
	meta := hookPodMeta(obj)
	return meta != nil && meta.Annotations[object.AnnotationRunFor] == hookRunFor
}
