package object

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Age is the Age cell of kubectl get.
func Age(obj Object, now time.Time) string {
	return duration.HumanDuration(now.Sub(obj.GetCreationTimestamp().Time))
}

// OutOf is a cell such as 2/3.
func OutOf(part, whole int32) string { return fmt.Sprintf("%d/%d", part, whole) }

// ContainerCells returns the Containers and Images cells.
func ContainerCells(template *corev1.PodTemplateSpec) (containers, images string) {
	var names, refs []string
	for _, container := range template.Spec.Containers {
		names, refs = append(names, container.Name), append(refs, container.Image)
	}
	return strings.Join(names, ","), strings.Join(refs, ",")
}
