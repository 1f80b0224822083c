package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const annotationRevision = "deployment.kubernetes.io/revision"

// withStatus returns a copy of a stored object with the status that its controller would report.
func (c *Cluster) withStatus(stored Object) Object {
	obj, w := clone(stored), c.byRef[RefOf(stored)]
	switch o := obj.(type) {
	case *appsv1.Deployment:
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, annotationRevision, strconv.FormatInt(w.newest().Number, 10))
		o.Status = c.deploymentStatus(w)
	case *appsv1.StatefulSet:
		all, settled := c.census(w.Revisions...), w.settledRevision()
		o.Status = appsv1.StatefulSetStatus{
			ObservedGeneration: o.Generation, Replicas: all.active + all.terminating, ReadyReplicas: all.ready, AvailableReplicas: all.available,
			CurrentReplicas: c.census(settled).active, CurrentRevision: o.Name + "-" + settled.Hash,
			UpdatedReplicas: c.census(w.newest()).active, UpdateRevision: o.Name + "-" + w.newest().Hash,
		}
	case *appsv1.DaemonSet:
		o.Status = c.daemonSetStatus(w)
	case *batchv1.Job:
		all := c.census(w.Revisions...)
		o.Status.Active, o.Status.Ready, o.Status.Terminating = all.active, &all.ready, &all.terminating
		if *o.Spec.Suspend && len(o.Status.Conditions) == 0 {
			o.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobSuspended, Status: corev1.ConditionTrue, Reason: "JobSuspended"}}
		}
	case *policyv1.PodDisruptionBudget:
		a := c.allowance(o)
		o.Status = policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: o.Generation, DisruptionsAllowed: int32(a.disruptions()),
			CurrentHealthy: int32(a.healthy), DesiredHealthy: int32(a.desired), ExpectedPods: int32(a.expected),
		}
	}
	return obj
}

type census struct{ active, ready, available, terminating int32 }

func (c *Cluster) census(revisions ...*revision) census {
	var n census
	for _, r := range revisions {
		n.active += int32(count(r.pods(), (*pod).active))
		n.ready += int32(count(r.pods(), (*pod).healthy))
		n.available += int32(count(r.pods(), c.available))
		n.terminating += int32(count(r.pods(), (*pod).terminating))
	}
	return n
}

func (c *Cluster) deploymentStatus(w *workload) appsv1.DeploymentStatus {
	d, newest, all := w.Deployment, w.newest(), c.census(w.Revisions...)
	progressed := w.Resized
	for _, p := range newest.pods() {
		progressed = max(progressed, p.Ready)
	}
	condition := func(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) appsv1.DeploymentCondition {
		return appsv1.DeploymentCondition{
			Type: kind, Status: status, Reason: reason, Message: message, LastUpdateTime: progressed.meta(), LastTransitionTime: progressed.meta(),
		}
	}
	available := condition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	if _, slack := rolloutBounds(d); int(all.available) < int(*d.Spec.Replicas)-slack {
		available = condition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	set := fmt.Sprintf("ReplicaSet %q ", newest.controllerName())
	progressing := condition(appsv1.DeploymentProgressing, corev1.ConditionTrue, "ReplicaSetUpdated", set+"is progressing.")
	switch {
	case d.Spec.Paused:
		progressing = condition(appsv1.DeploymentProgressing, corev1.ConditionUnknown, "DeploymentPaused", "Deployment is paused")
	case w.Settled == newest.Hash:
		progressing.Reason, progressing.Message = "NewReplicaSetAvailable", set+"has successfully progressed."
	case c.now > progressed+instant(*d.Spec.ProgressDeadlineSeconds):
		progressing = condition(appsv1.DeploymentProgressing, corev1.ConditionFalse, "ProgressDeadlineExceeded", set+"has timed out progressing.")
	}
	return appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: all.active, UpdatedReplicas: c.census(newest).active,
		ReadyReplicas: all.ready, AvailableReplicas: all.available, UnavailableReplicas: max(0, int32(w.totalReplicas())-all.available),
		Conditions: []appsv1.DeploymentCondition{available, progressing},
	}
}

func (c *Cluster) daemonSetStatus(w *workload) appsv1.DaemonSetStatus {
	oldest := map[string]*pod{}
	for _, p := range slices.Backward(w.podsWhere((*pod).active)) {
		oldest[p.Target] = p
	}
	status := appsv1.DaemonSetStatus{ObservedGeneration: w.DaemonSet.Generation}
	for _, h := range c.nodes().hosts {
		_, wanted := daemonBelongs(w.newest().profile(), h)
		status.DesiredNumberScheduled += int32(btoi(wanted))
		switch p := oldest[h.Name]; {
		case p == nil:
		case !wanted:
			status.NumberMisscheduled++
		default:
			status.CurrentNumberScheduled++
			status.NumberReady += int32(btoi(p.ready()))
			status.NumberAvailable += int32(btoi(c.available(p)))
			status.UpdatedNumberScheduled += int32(btoi(p.rev == w.newest()))
		}
	}
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberAvailable
	return status
}

func (c *Cluster) replicaSetObject(r *revision) *appsv1.ReplicaSet {
	d, n := r.owner.Deployment, c.census(r)
	template, selector := r.Template, d.Spec.Selector.DeepCopy()
	template.Labels = r.podLabels()
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: r.controllerName(), Namespace: d.Namespace, UID: c.uid(r.Serial), CreationTimestamp: r.Created.meta(), Generation: 1,
			Labels: template.Labels, Annotations: map[string]string{annotationRevision: strconv.FormatInt(r.Number, 10)},
			OwnerReferences: controllerRef(KindDeployment, d.Name, d.UID),
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: ptr.To(int32(r.Replicas)), MinReadySeconds: d.Spec.MinReadySeconds, Template: template,
			Selector: metav1.AddLabelToSelector(selector, appsv1.DefaultDeploymentUniqueLabelKey, r.Hash),
		},
		Status: appsv1.ReplicaSetStatus{
			ObservedGeneration: 1, Replicas: n.active, FullyLabeledReplicas: n.active, ReadyReplicas: n.ready, AvailableReplicas: n.available,
		},
	}
}

func (c *Cluster) nodeObject(h *host) *corev1.Node {
	ready := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status",
		LastHeartbeatTime: metav1.NewTime(h.Since), LastTransitionTime: metav1.NewTime(h.Since),
	}
	if !h.Ready {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	allocatable := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(h.capacity.pods, resource.DecimalSI)}
	maps.Copy(allocatable, h.Allocatable)
	addresses := []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: h.Name}}
	if h.InternalIP != "" {
		addresses = slices.Insert(addresses, 0, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: h.InternalIP})
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: h.Name, UID: types.UID(h.UID), CreationTimestamp: metav1.NewTime(h.Created), Labels: h.Labels, Annotations: h.Annotations,
		},
		Spec: corev1.NodeSpec{Unschedulable: h.Unschedulable, Taints: slices.Clone(h.Taints)},
		Status: corev1.NodeStatus{
			Capacity: allocatable, Allocatable: allocatable, Conditions: []corev1.NodeCondition{ready}, Addresses: addresses,
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: kubeletVersion(h.Version), OperatingSystem: "linux", Architecture: cmp.Or(h.Labels[corev1.LabelArchStable], "amd64"),
			},
		},
	}
}

func kubeletVersion(version string) string {
	if version == "" || version[0] == 'v' {
		return version
	}
	return "v" + version
}
