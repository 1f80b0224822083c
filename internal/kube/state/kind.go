package state

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-crusoe/internal/kube/object"
)

// WorkloadKind is a kind of object that has pods, with its controller. Only Spec and Sync are required.
type WorkloadKind struct {
	object.Kind

	// Spec picks out the fields that workloads have in common.
	Spec func(object.Object) WorkloadSpec
	// Sync is the controller. It acts on the workload's state rather than on what woke it, so an
	// extra call changes nothing.
	Sync func(*Store, *Workload)
	// Status fills in the status of a copy of the workload's object.
	Status func(*Store, *Workload, object.Object)
	// Inherit is called on an object that is about to be stored and has its UID. old is nil for a new one.
	Inherit func(obj, old object.Object)

	// RevisionLabels are added to the template's on the pods of a revision.
	RevisionLabels func(*Revision) labels.Set
	// PodLabels are added to one pod's when it is read. Affinity and budgets do not see them.
	PodLabels func(*Pod) labels.Set
	// SpreadWith returns the revisions among whose pods the scheduler spreads r's by default.
	SpreadWith func(r *Revision) []*Revision
	// CountPod is set for a kind that runs to completion. It is told when a pod finishes, begins to terminate or goes,
	// and keeps the kind's back-off itself.
	CountPod func(*Store, *Pod)

	// Bare is set if the object is itself the one pod.
	Bare bool
	// Foreign is set if the object is an object.Owner. Such a workload is not found by its name, which another may have.
	Foreign bool
	// PerNode is set if there is a pod for each node, which is its Target.
	PerNode bool
	// ReplicaSets is set if each revision shows as a ReplicaSet, which owns its pods.
	ReplicaSets bool
	// Restartable is set if kubectl rollout restart works on the kind.
	Restartable bool
}

// The names of the kinds that are Foreign.
const (
	// ForeignPods have a controller that the model does not run.
	ForeignPods = "Foreign"
	// StaticPods come from a manifest on their nodes.
	StaticPods = "StaticPod"
)

// WorkloadSpec has the fields that workloads have in common. They point into the object.
type WorkloadSpec struct {
	// Template is a copy for a bare pod.
	Template *corev1.PodTemplateSpec
	Selector *metav1.LabelSelector
	// Replicas is nil if the kind cannot be scaled.
	Replicas **int32
	// Pods is how many pods run at once, for a kind that has neither Replicas nor a pod for each node.
	Pods            int
	MinReadySeconds int32
	// History is how many old revisions are kept after their pods have gone.
	History *int32
	// Paused holds back a change of the template.
	Paused bool
}

// RunsToCompletion reports whether the kind is like a Job.
func (k *WorkloadKind) RunsToCompletion() bool { return k.CountPod != nil }
