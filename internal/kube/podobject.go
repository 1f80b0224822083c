package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	reasonCrashLoop = "CrashLoopBackOff"
	reasonCreating  = "ContainerCreating"
	// exitKilled is the exit code of a process that got SIGKILL.
	exitKilled = 137
)

// started pods have had their containers run.
func (p *pod) started() bool { return p.Phase != "" && p.Starts != 0 }

func (c *Cluster) podUID(p *pod) types.UID {
	if bare := p.rev.owner.Pod; bare != nil {
		return bare.UID
	}
	return c.uid(p.Serial)
}

func controllerRef(kind, name string, uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{Name: name, UID: uid}, KindNamed(kind).GroupVersionKind)}
}

func (c *Cluster) podObject(p *pod) *corev1.Pod {
	r, w, f := p.rev, p.rev.owner, p.rev.profile()
	obj := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: p.Name, Namespace: w.ref.Namespace, UID: c.podUID(p), CreationTimestamp: p.Created.meta(),
			Labels: f.labels, Annotations: r.Template.Annotations,
		},
		Spec:   f.spec,
		Status: c.podStatus(p),
	}
	obj.Spec.NodeName = p.Node
	switch {
	case w.Deployment != nil:
		obj.OwnerReferences = controllerRef(KindReplicaSet, r.controllerName(), c.uid(r.Serial))
	case w.Pod == nil:
		obj.OwnerReferences = controllerRef(w.ref.Kind, w.ref.Name, w.object().GetUID())
	}
	if w.StatefulSet != nil {
		obj.Labels = labels.Merge(f.labels, labels.Set{appsv1.StatefulSetPodNameLabel: p.Name, appsv1.PodIndexLabel: strconv.Itoa(p.Ordinal)})
	}
	if p.terminating() {
		obj.DeletionTimestamp = ptr.To(p.Stops.meta())
		obj.DeletionGracePeriodSeconds = ptr.To(ptr.Deref(f.spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	}
	return obj
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func (c *Cluster) podStatus(p *pod) corev1.PodStatus {
	spec := &p.rev.profile().spec
	status := corev1.PodStatus{Phase: cmp.Or(p.Phase, corev1.PodPending), QOSClass: qosClass(spec)}
	scheduled := corev1.PodCondition{
		Type: corev1.PodScheduled, Status: conditionStatus(p.Node != ""), LastTransitionTime: cmp.Or(p.Bound, p.Created).meta(),
	}
	switch {
	case p.waiting():
		scheduled.Reason, scheduled.Message = corev1.PodReasonUnschedulable, p.unfit()
	case p.Node == "":
		scheduled.Reason = corev1.PodReasonSchedulingGated
	}
	if p.Starts == 0 {
		status.Conditions = []corev1.PodCondition{scheduled}
		if p.failed() {
			status.Reason, status.Message = p.Reason, p.Message
		}
		return status
	}

	changed := cmp.Or(p.Finished, p.Crashed, p.Ready, p.Bound).meta()
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: p.Bound.meta()},
		{Type: corev1.PodReady, Status: conditionStatus(p.ready()), LastTransitionTime: changed},
		{Type: corev1.ContainersReady, Status: conditionStatus(p.Ready != 0), LastTransitionTime: changed},
		scheduled,
	}
	status.StartTime = ptr.To(p.Bound.meta())
	if h := c.host(p.Node); h != nil {
		status.HostIP = h.InternalIP
	}
	if p.started() {
		status.PodIP = fmt.Sprintf("10.%d.%d.%d", 232+p.Serial>>16%8, p.Serial>>8%256, p.Serial%256)
	}
	for _, container := range spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, c.containerStatus(p, &container))
	}
	return status
}

func (c *Cluster) containerStatus(p *pod, container *corev1.Container) corev1.ContainerStatus {
	restarts := c.restarts(p)
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: p.Ready != 0, RestartCount: int32(restarts)}
	ended := func(reason string, code int32, from, to instant) *corev1.ContainerStateTerminated {
		return &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code, StartedAt: from.meta(), FinishedAt: to.meta()}
	}
	switch {
	case p.failed():
		status.State.Terminated = ended(p.Reason, exitKilled, p.Starts, p.Finished)
	case p.finished():
		status.State.Terminated = ended("Completed", 0, p.Starts, p.Finished)
	case p.Crashed != 0:
		n := restarts - p.Restarts
		status.State.Waiting = &corev1.ContainerStateWaiting{
			Reason:  reasonCrashLoop,
			Message: fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", doubled(n, maxCrashBackoff), container.Name, p.Name),
		}
		status.LastTerminationState.Terminated = ended(reasonOOMKilled, exitKilled, restartAt(p.Crashed, n), restartAt(p.Crashed, n))
	case p.started():
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: p.Starts.meta()}
	default:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reasonCreating}
	}
	return status
}

func qosClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	asks, exact := false, true
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := container.Resources.Requests[name], container.Resources.Limits[name]
			asks = asks || !request.IsZero() || !limit.IsZero()
			exact = exact && !limit.IsZero() && request.Cmp(limit) == 0
		}
	}
	switch {
	case !asks:
		return corev1.PodQOSBestEffort
	case exact:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}
