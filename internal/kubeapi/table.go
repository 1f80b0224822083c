package kubeapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"terraform-provider-crusoe/internal/kube"
)

const (
	none    = "<none>"
	unknown = "<unknown>"
)

// columns has each kind's headings. Those after the semicolon are for -o wide.
var columns = map[string]string{
	kube.KindBudget:      "Name,Min Available,Max Unavailable,Allowed Disruptions,Age",
	kube.KindDaemonSet:   "Name,Desired,Current,Ready,Up-to-date,Available,Node Selector,Age;Containers,Images,Selector",
	kube.KindDeployment:  "Name,Ready,Up-to-date,Available,Age;Containers,Images,Selector",
	kube.KindEvent:       "Last Seen,Type,Reason,Object,Message;Subobject,Source,First Seen,Count,Name",
	kube.KindJob:         "Name,Status,Completions,Duration,Age;Containers,Images,Selector",
	kube.KindNamespace:   "Name,Status,Age",
	kube.KindNode:        "Name,Status,Roles,Age,Version;Internal-IP,External-IP,OS-Image,Kernel-Version,Container-Runtime",
	kube.KindPod:         "Name,Ready,Status,Restarts,Age;IP,Node,Nominated Node,Readiness Gates",
	kube.KindReplicaSet:  "Name,Desired,Current,Ready,Age;Containers,Images,Selector",
	kube.KindStatefulSet: "Name,Ready,Age;Containers,Images",
}

func (q *request) wantsTable() bool { return strings.Contains(q.Header.Get("Accept"), "as=Table") }

func (q *request) table(c *kube.Cluster, version string, objects ...kube.Object) *metav1.Table {
	table := &metav1.Table{ListMeta: metav1.ListMeta{ResourceVersion: version}, Rows: []metav1.TableRow{}}
	table.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("Table"))
	for priority, names := range strings.Split(columns[q.kind.Kind], ";") {
		for name := range strings.SplitSeq(names, ",") {
			column := metav1.TableColumnDefinition{Name: name, Type: "string", Priority: int32(priority)}
			if name == "Name" {
				column.Format = "name"
			}
			table.ColumnDefinitions = append(table.ColumnDefinitions, column)
		}
	}
	for _, obj := range objects {
		var included runtime.Object = obj
		if q.query.Get("includeObject") != string(metav1.IncludeObject) {
			included = meta.AsPartialObjectMetadata(obj)
			included.GetObjectKind().SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata"))
		}
		table.Rows = append(table.Rows, metav1.TableRow{Cells: cells(c, obj), Object: runtime.RawExtension{Object: included}})
	}
	return table
}

// cells gives ages by the cluster's virtual clock.
func cells(c *kube.Cluster, obj kube.Object) []any {
	name, age := obj.GetName(), duration.HumanDuration(c.Now().Sub(obj.GetCreationTimestamp().Time))
	switch o := obj.(type) {
	case *corev1.Pod:
		var ready, restarts int32
		for _, container := range o.Status.ContainerStatuses {
			restarts += container.RestartCount
			if container.Ready {
				ready++
			}
		}
		return []any{
			name, outOf(ready, int32(len(o.Spec.Containers))), c.PodStatus(kube.RefOf(o)), restarts, age,
			cmp.Or(o.Status.PodIP, none), cmp.Or(o.Spec.NodeName, none), none, none,
		}
	case *corev1.Node:
		return nodeCells(o, age)
	case *corev1.Namespace:
		return []any{name, o.Status.Phase, age}
	case *corev1.Event:
		about := strings.ToLower(o.InvolvedObject.Kind) + "/" + o.InvolvedObject.Name
		return []any{age, o.Type, o.Reason, about, o.Message, "", o.Source.Component, age, o.Count, name}
	case *appsv1.Deployment:
		s := o.Status
		return append([]any{name, outOf(s.ReadyReplicas, *o.Spec.Replicas), s.UpdatedReplicas, s.AvailableReplicas, age},
			templateCells(&o.Spec.Template, o.Spec.Selector)...)
	case *appsv1.ReplicaSet:
		return append([]any{name, *o.Spec.Replicas, o.Status.Replicas, o.Status.ReadyReplicas, age}, templateCells(&o.Spec.Template, o.Spec.Selector)...)
	case *appsv1.StatefulSet:
		return append([]any{name, outOf(o.Status.ReadyReplicas, *o.Spec.Replicas), age}, templateCells(&o.Spec.Template, o.Spec.Selector)[:2]...)
	case *appsv1.DaemonSet:
		s := o.Status
		return append([]any{
			name, s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.NumberReady, s.UpdatedNumberScheduled, s.NumberAvailable,
			labels.FormatLabels(o.Spec.Template.Spec.NodeSelector), age,
		}, templateCells(&o.Spec.Template, o.Spec.Selector)...)
	case *batchv1.Job:
		return append(jobCells(o, metav1.NewTime(c.Now()), age), templateCells(&o.Spec.Template, o.Spec.Selector)...)
	case *policyv1.PodDisruptionBudget:
		unset := intstr.FromString("N/A")
		return []any{name, ptr.Deref(o.Spec.MinAvailable, unset), ptr.Deref(o.Spec.MaxUnavailable, unset), o.Status.DisruptionsAllowed, age}
	}
	return nil
}

func outOf(part, whole int32) string { return fmt.Sprintf("%d/%d", part, whole) }

func templateCells(template *corev1.PodTemplateSpec, selector *metav1.LabelSelector) []any {
	var names, images []string
	for _, container := range template.Spec.Containers {
		names, images = append(names, container.Name), append(images, container.Image)
	}
	return []any{strings.Join(names, ","), strings.Join(images, ","), metav1.FormatLabelSelector(selector)}
}

func nodeCells(n *corev1.Node, age string) []any {
	status, address := "NotReady", none
	if n.Status.Conditions[0].Status == corev1.ConditionTrue {
		status = "Ready"
	}
	if n.Spec.Unschedulable {
		status += ",SchedulingDisabled"
	}
	if first := n.Status.Addresses[0]; first.Type == corev1.NodeInternalIP {
		address = first.Address
	}
	var roles []string
	for key := range n.Labels {
		if role, ok := strings.CutPrefix(key, "node-role.kubernetes.io/"); ok {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	return []any{n.Name, status, cmp.Or(strings.Join(roles, ","), none), age, n.Status.NodeInfo.KubeletVersion, address, none, unknown, unknown, unknown}
}

func jobCells(job *batchv1.Job, now metav1.Time, age string) []any {
	status, ran := "Running", ""
	if conditions := job.Status.Conditions; len(conditions) > 0 {
		status = string(conditions[0].Type)
	}
	if start := job.Status.StartTime; start != nil {
		ran = duration.HumanDuration(ptr.Deref(job.Status.CompletionTime, now).Sub(start.Time))
	}
	completions := outOf(job.Status.Succeeded, ptr.Deref(job.Spec.Completions, 1))
	if job.Spec.Completions == nil && *job.Spec.Parallelism > 1 {
		completions += fmt.Sprint(" of ", *job.Spec.Parallelism)
	}
	return []any{job.Name, status, completions, ran, age}
}
