package kube

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// Annotations of a pod, or a pod template, that stand in for running its containers.
const (
	// AnnotationMemoryUsage is the memory that the pod uses, if not what it requests.
	AnnotationMemoryUsage = "crusoe-sim/memory-usage"
	// AnnotationCPUUsage is the CPU that the pod uses, if not what it requests.
	AnnotationCPUUsage = "crusoe-sim/cpu-usage"
	// AnnotationRunFor is how long a pod that can complete runs before it succeeds.
	AnnotationRunFor = "crusoe-sim/run-for"
)

// profile is what follows from a revision's template, worked out once for all its pods.
type profile struct {
	labels labels.Set
	// spec has what the API server and the controller add to a pod. It shares memory with the template.
	spec corev1.PodSpec

	requests amounts
	// scored is the CPU and memory that scoring counts, in which no container is free.
	scored amounts
	usage  amounts
	gpus   int64
	// memoryLimit is zero if some container has none.
	memoryLimit int64
	hostPorts   []corev1.ContainerPort

	affinity nodeaffinity.RequiredNodeAffinity
	terms    []term
	runFor   time.Duration
	minReady instant
}

func (r *revision) profile() *profile {
	if r.derived == nil {
		r.derived = newProfile(r)
	}
	return r.derived
}

func newProfile(r *revision) *profile {
	w := r.owner
	f := &profile{labels: r.podLabels(), spec: r.Template.Spec, minReady: instant(w.fields().minReady)}
	f.spec.InitContainers = withRequests(f.spec.InitContainers)
	f.spec.Containers = withRequests(f.spec.Containers)
	f.addTolerations(w.DaemonSet != nil)
	f.affinity = nodeaffinity.NewRequiredNodeAffinity(f.spec.NodeSelector, f.spec.Affinity)
	f.terms = termsOf(r, f.labels)

	pod := &corev1.Pod{Spec: f.spec}
	f.requests = amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	f.requests.pods = 1
	f.gpus = f.requests.gpus()
	f.scored = amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
		NonMissingContainerRequests: corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("100m"),
			corev1.ResourceMemory: resource.MustParse("200Mi"),
		},
	}))
	limited := true
	for _, container := range f.spec.Containers {
		limited = limited && !container.Resources.Limits.Memory().IsZero()
		for _, port := range container.Ports {
			if f.spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				f.hostPorts = append(f.hostPorts, port)
			}
		}
	}
	if limited {
		f.memoryLimit = amountsOf(resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})).memory
	}

	// Validation has refused annotations that are present and do not parse.
	annotations := r.Template.Annotations
	f.usage = amounts{cpu: f.requests.cpu, memory: f.requests.memory}
	if q, err := parseQuantity(annotations[AnnotationCPUUsage]); err == nil {
		f.usage.cpu = q.MilliValue()
	}
	if q, err := parseQuantity(annotations[AnnotationMemoryUsage]); err == nil {
		f.usage.memory = q.Value()
	}
	if f.spec.RestartPolicy != corev1.RestartPolicyAlways {
		f.runFor, _ = time.ParseDuration(annotations[AnnotationRunFor])
	}
	return f
}

func (r *revision) podLabels() labels.Set {
	switch w := r.owner; {
	case w.Deployment != nil:
		return labels.Merge(r.Template.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: r.Hash})
	case w.StatefulSet != nil:
		return labels.Merge(r.Template.Labels, labels.Set{appsv1.ControllerRevisionHashLabelKey: w.ref.Name + "-" + r.Hash})
	case w.DaemonSet != nil:
		return labels.Merge(r.Template.Labels, labels.Set{appsv1.ControllerRevisionHashLabelKey: r.Hash})
	}
	return r.Template.Labels
}

// withRequests makes a limit the request wherever there is none.
func withRequests(containers []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		if resources := &containers[i].Resources; len(resources.Limits) > 0 {
			requests := maps.Clone(resources.Limits)
			maps.Copy(requests, resources.Requests)
			resources.Requests = requests
		}
	}
	return containers
}

// addTolerations adds those of the DaemonSet controller, or of the DefaultTolerationSeconds admission plugin.
func (f *profile) addTolerations(daemon bool) {
	f.spec.Tolerations = slices.Clone(f.spec.Tolerations)
	add := func(key string, effect corev1.TaintEffect, seconds *int64) {
		toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect, TolerationSeconds: seconds}
		f.spec.Tolerations = slices.DeleteFunc(f.spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) })
		f.spec.Tolerations = append(f.spec.Tolerations, toleration)
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if daemon {
			add(key, corev1.TaintEffectNoExecute, nil)
		} else if !f.tolerates(&corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}) {
			add(key, corev1.TaintEffectNoExecute, ptr.To[int64](300))
		}
	}
	if daemon {
		for _, key := range []string{corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable} {
			add(key, corev1.TaintEffectNoSchedule, nil)
		}
	}
}

func (f *profile) tolerates(taint *corev1.Taint) bool {
	return corev1helper.TolerationsTolerateTaint(klog.Logger{}, f.spec.Tolerations, taint, false)
}

// untolerated counts the node's taints of these effects that the pod does not tolerate.
func (f *profile) untolerated(n *Node, effects ...corev1.TaintEffect) int {
	total := 0
	for i := range n.Taints {
		total += btoi(slices.Contains(effects, n.Taints[i].Effect) && !f.tolerates(&n.Taints[i]))
	}
	return total
}

func (f *profile) repelledBy(n *Node) bool {
	return f.untolerated(n, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute) > 0
}

// selects reports whether the node meets the pod's node selector and required node affinity.
func (f *profile) selects(h *host) bool {
	if len(f.spec.NodeSelector) == 0 && f.spec.Affinity == nil {
		return true
	}
	match, err := f.affinity.Match(h.view())
	return match && err == nil
}
