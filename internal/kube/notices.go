package kube

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"terraform-provider-crusoe/internal/kube/object"
)

// Notices tells of what in an object would bear on where or whether its pods run, and is not modelled.
func Notices(obj Object) []string {
	ref, template := RefOf(obj), workloadSpec(obj).Template
	if template == nil {
		return nil
	}
	fields := unmodelledInPod(&template.Spec)
	if unmodelled := KindNamed(ref.Kind).Unmodelled; unmodelled != nil {
		fields = append(fields, unmodelled(obj)...)
	}
	var notices []string
	for _, field := range fields {
		notices = append(notices, fmt.Sprintf("%s: %s is not modelled, and has no effect", ref, field))
	}
	for _, key := range object.SimAnnotations {
		if obj.GetAnnotations()[key] != "" && template.Annotations[key] == "" {
			const misplaced = "%s: the annotation %s has no effect here; move it to spec.template.metadata"
			notices = append(notices, fmt.Sprintf(misplaced, ref, key))
		}
	}
	return notices
}

func unmodelledInPod(spec *corev1.PodSpec) (fields []string) {
	add := func(present bool, what string) {
		if present {
			fields = append(fields, what)
		}
	}
	persistent := func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }
	add(spec.PriorityClassName != "" || ptr.Deref(spec.Priority, 0) != 0, "priority")
	add(spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName, "schedulerName")
	add(spec.RuntimeClassName != nil, "runtimeClassName")
	add(len(spec.ResourceClaims) > 0, "resourceClaims")
	add(len(spec.ReadinessGates) > 0, "readinessGates")
	add(spec.ActiveDeadlineSeconds != nil, "a pod's activeDeadlineSeconds")
	add(slices.ContainsFunc(spec.Volumes, persistent), "a persistent volume")
	return fields
}
