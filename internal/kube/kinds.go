package kube

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that the model knows.
const (
	KindBudget      = "PodDisruptionBudget"
	KindDaemonSet   = "DaemonSet"
	KindDeployment  = "Deployment"
	KindEvent       = "Event"
	KindJob         = "Job"
	KindNamespace   = "Namespace"
	KindNode        = "Node"
	KindPod         = "Pod"
	KindReplicaSet  = "ReplicaSet"
	KindStatefulSet = "StatefulSet"
)

// Object is a pointer to one of the k8s.io/api types of Kinds.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind describes one kind of object.
type Kind struct {
	schema.GroupVersionKind
	Namespaced bool
	// Authored kinds are written by users. The model makes the others.
	Authored bool
	blank    Object
}

// Kinds lists every kind that List returns.
var Kinds = []Kind{
	{corev1.SchemeGroupVersion.WithKind(KindEvent), true, false, &corev1.Event{}},
	{corev1.SchemeGroupVersion.WithKind(KindNamespace), false, true, &corev1.Namespace{}},
	{corev1.SchemeGroupVersion.WithKind(KindNode), false, false, &corev1.Node{}},
	{corev1.SchemeGroupVersion.WithKind(KindPod), true, true, &corev1.Pod{}},
	{appsv1.SchemeGroupVersion.WithKind(KindDaemonSet), true, true, &appsv1.DaemonSet{}},
	{appsv1.SchemeGroupVersion.WithKind(KindDeployment), true, true, &appsv1.Deployment{}},
	{appsv1.SchemeGroupVersion.WithKind(KindReplicaSet), true, false, &appsv1.ReplicaSet{}},
	{appsv1.SchemeGroupVersion.WithKind(KindStatefulSet), true, true, &appsv1.StatefulSet{}},
	{batchv1.SchemeGroupVersion.WithKind(KindJob), true, true, &batchv1.Job{}},
	{policyv1.SchemeGroupVersion.WithKind(KindBudget), true, true, &policyv1.PodDisruptionBudget{}},
}

// KindNamed returns the Kind of that name, or the zero Kind.
func KindNamed(name string) Kind {
	if i := slices.IndexFunc(Kinds, func(k Kind) bool { return k.Kind == name }); i >= 0 {
		return Kinds[i]
	}
	return Kind{}
}

// New returns an empty object of the kind.
func (k Kind) New() Object { return clone(k.blank) }

// Resource returns the kind's group and plural name.
func (k Kind) Resource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: strings.ToLower(k.Kind) + "s"}
}

func clone[T Object](obj T) T { return obj.DeepCopyObject().(T) }

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf names obj.
func RefOf(obj Object) Ref {
	return Ref{Kind: reflect.TypeOf(obj).Elem().Name(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// String gives the form "Deployment default/web".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

func compareRefs(a, b Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

func (r Ref) notFound() error {
	return apierrors.NewNotFound(Kind{GroupVersionKind: KindNamed(r.Kind).GroupVersion().WithKind(r.Kind)}.Resource(), r.Name)
}

func (r Ref) forbidden(why error) error {
	return apierrors.NewForbidden(KindNamed(r.Kind).Resource(), r.Name, why)
}
