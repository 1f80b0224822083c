package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-crusoe/internal/kube/object"
)

// Notices tells of what in an object would bear on where or whether its pods run, and is not modelled.
func Notices(obj Object) []string {
	ref, template := RefOf(obj), workloadSpec(obj).Template
	if template == nil {
		return noticesWithoutPods(obj)
	}
	fields := unmodelledInPod(&template.Spec)
	if unmodelled := KindNamed(ref.Kind).Unmodelled; unmodelled != nil {
		fields = append(fields, unmodelled(obj)...)
	}
	var notices []string
	for _, field := range fields {
		notices = append(notices, fmt.Sprintf("%s: %s is not modelled, and has no effect", ref, field))
	}
	if isHookThatEndsAtOnce(obj) {
		notices = append(notices, fmt.Sprintf("%s: no container runs, so this hook succeeds once it has started", ref))
	}
	for _, key := range object.SimAnnotations {
		if obj.GetAnnotations()[key] != "" && template.Annotations[key] == "" {
			const misplaced = "%s: the annotation %s has no effect here; move it to spec.template.metadata"
			notices = append(notices, fmt.Sprintf(misplaced, ref, key))
		}
	}
	return notices
}

// MissingClasses tells of each PriorityClass and RuntimeClass that a stored workload names, and the cluster lacks.
func (c *Cluster) MissingClasses(ref Ref) []string {
	const missing = "%s: %s does not exist. Its pods run here without it, where Kubernetes would refuse them"
	var notices []string
	if w := c.store.Workload(ref); w != nil {
		for _, class := range w.Newest().Admission.Missing {
			notices = append(notices, fmt.Sprintf(missing, ref, class))
		}
	}
	return notices
}

// noticesWithoutPods tells of an object that runs no pods here, and in a real cluster would make or restrict some.
func noticesWithoutPods(obj Object) []string {
	switch ref := RefOf(obj); {
	case holdsPodTemplate(obj):
		return []string{fmt.Sprintf("%s is stored, but its pod template is not simulated: no pods will run", ref)}
	case ref.Kind == "HorizontalPodAutoscaler" || ref.Kind == "LimitRange" || ref.Kind == "ResourceQuota":
		return []string{fmt.Sprintf("%s is stored, and has no effect on pods", ref)}
	}
	return nil
}

// holdsPodTemplate looks for a list of containers at any depth. Text within a string cannot match, since its
// quotes are escaped.
func holdsPodTemplate(value any) bool {
	compact, _ := json.Marshal(value)
	return bytes.Contains(compact, []byte(`"containers":[{`))
}

func unmodelledInPod(spec *corev1.PodSpec) (fields []string) {
	add := func(present bool, what string) {
		if present {
			fields = append(fields, what)
		}
	}
	persistent := func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }
	add(spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName, "schedulerName")
	add(len(spec.ResourceClaims) > 0, "resourceClaims")
	add(len(spec.ReadinessGates) > 0, "readinessGates")
	add(spec.ActiveDeadlineSeconds != nil, "a pod's activeDeadlineSeconds")
	add(slices.ContainsFunc(spec.Volumes, persistent), "a persistent volume")
	return fields
}
