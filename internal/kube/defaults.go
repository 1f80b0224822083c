package kube

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// prepare makes an authored object fit to store, or says why it is not. It leaves
// an absent replica count absent, as what that means depends on the caller.
func prepare(obj Object) error {
	kind := KindNamed(RefOf(obj).Kind)
	obj.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	meta := metaOf(obj)
	*meta = metav1.ObjectMeta{Name: meta.Name, Namespace: cmp.Or(meta.Namespace, metav1.NamespaceDefault), Labels: meta.Labels, Annotations: meta.Annotations}
	if !kind.Namespaced {
		meta.Namespace = ""
	}
	setDefaults(obj)
	if errs := validate(obj); len(errs) > 0 {
		return apierrors.NewInvalid(kind.GroupKind(), meta.Name, errs)
	}
	return nil
}

func metaOf(obj Object) *metav1.ObjectMeta {
	return obj.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
}

func orDefault[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// setDefaults fills in the defaults that the model or kubectl reads, and drops the status.
func setDefaults(obj Object) {
	const historyLimit = 10
	switch o := obj.(type) {
	case *appsv1.Deployment:
		o.Status = appsv1.DeploymentStatus{}
		delete(o.Annotations, annotationRevision)
		orDefault(&o.Spec.RevisionHistoryLimit, historyLimit)
		orDefault(&o.Spec.ProgressDeadlineSeconds, 600)
		strategy := &o.Spec.Strategy
		strategy.Type = cmp.Or(strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
		if strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
			orDefault(&strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
			orDefault(&strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
			orDefault(&strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
		}
	case *appsv1.StatefulSet:
		o.Status = appsv1.StatefulSetStatus{}
		orDefault(&o.Spec.RevisionHistoryLimit, historyLimit)
		o.Spec.PodManagementPolicy = cmp.Or(o.Spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
		strategy := &o.Spec.UpdateStrategy
		strategy.Type = cmp.Or(strategy.Type, appsv1.RollingUpdateStatefulSetStrategyType)
		if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
			orDefault(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
			orDefault(&strategy.RollingUpdate.Partition, 0)
		}
	case *appsv1.DaemonSet:
		o.Status = appsv1.DaemonSetStatus{}
		orDefault(&o.Spec.RevisionHistoryLimit, historyLimit)
		strategy := &o.Spec.UpdateStrategy
		strategy.Type = cmp.Or(strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
		if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			orDefault(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
			orDefault(&strategy.RollingUpdate.MaxSurge, intstr.FromInt32(0))
			orDefault(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		} else {
			strategy.RollingUpdate = nil
		}
	case *batchv1.Job:
		o.Status = batchv1.JobStatus{}
		if o.Spec.Parallelism == nil {
			orDefault(&o.Spec.Completions, 1)
		}
		orDefault(&o.Spec.Parallelism, 1)
		orDefault(&o.Spec.BackoffLimit, 6)
		orDefault(&o.Spec.Suspend, false)
		orDefault(&o.Spec.CompletionMode, batchv1.NonIndexedCompletion)
	case *corev1.Pod:
		o.Status = corev1.PodStatus{}
		o.Spec.RestartPolicy = cmp.Or(o.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	case *policyv1.PodDisruptionBudget:
		o.Status = policyv1.PodDisruptionBudgetStatus{}
	case *corev1.Namespace:
		o.Status = corev1.NamespaceStatus{Phase: corev1.NamespaceActive}
		o.Labels = labels.Merge(o.Labels, labels.Set{corev1.LabelMetadataName: o.Name})
	}
	if template := podFieldsOf(obj).template; template != nil {
		template.Spec.RestartPolicy = cmp.Or(template.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	}
}

// labelJob ties a Job's pods to it, once it has its UID.
func labelJob(job *batchv1.Job) {
	if ptr.Deref(job.Spec.ManualSelector, false) {
		return
	}
	uid := string(job.UID)
	job.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels.Set{batchv1.ControllerUidLabel: uid}}
	job.Spec.Template.Labels = labels.Merge(job.Spec.Template.Labels, labels.Set{
		batchv1.ControllerUidLabel: uid, "controller-uid": uid, batchv1.JobNameLabel: job.Name, "job-name": job.Name,
	})
}
