package kube

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Notices tells of what in an object would bear on where or whether its pods run, and is not modelled.
func Notices(obj Object) []string {
	template := podFieldsOf(obj).template
	if template == nil {
		return nil
	}
	var notices []string
	ignored := func(present bool, what string) {
		if present {
			notices = append(notices, fmt.Sprintf("%s: %s is not modelled, and has no effect", RefOf(obj), what))
		}
	}
	spec := &template.Spec
	ignored(spec.PriorityClassName != "" || ptr.Deref(spec.Priority, 0) != 0, "priority")
	ignored(spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName, "schedulerName")
	ignored(spec.RuntimeClassName != nil, "runtimeClassName")
	ignored(len(spec.ResourceClaims) > 0, "resourceClaims")
	ignored(len(spec.ReadinessGates) > 0, "readinessGates")
	ignored(spec.ActiveDeadlineSeconds != nil, "a pod's activeDeadlineSeconds")
	ignored(slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }), "a persistent volume")
	switch o := obj.(type) {
	case *appsv1.StatefulSet:
		rolling := o.Spec.UpdateStrategy.RollingUpdate
		ignored(len(o.Spec.VolumeClaimTemplates) > 0, "volumeClaimTemplates")
		ignored(rolling != nil && rolling.MaxUnavailable != nil && rolling.MaxUnavailable.String() != "1", "a StatefulSet's maxUnavailable")
	case *batchv1.Job:
		ignored(ptr.Deref(o.Spec.CompletionMode, "") == batchv1.IndexedCompletion, "completionMode Indexed")
		ignored(o.Spec.PodFailurePolicy != nil, "podFailurePolicy")
		ignored(o.Spec.SuccessPolicy != nil, "successPolicy")
		ignored(o.Spec.BackoffLimitPerIndex != nil, "backoffLimitPerIndex")
		ignored(ptr.Deref(o.Spec.PodReplacementPolicy, "") == batchv1.Failed, "podReplacementPolicy")
	}
	for _, key := range simAnnotations {
		if obj.GetAnnotations()[key] != "" && template.Annotations[key] == "" {
			notices = append(notices, fmt.Sprintf("%s: the annotation %s has no effect here; move it to spec.template.metadata", RefOf(obj), key))
		}
	}
	return notices
}
