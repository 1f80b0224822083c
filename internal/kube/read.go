package kube

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

func (c *Cluster) namespace(name string) *corev1.Namespace {
	if i := slices.IndexFunc(c.state.Namespaces, func(ns *corev1.Namespace) bool { return ns.Name == name }); i >= 0 {
		return c.state.Namespaces[i]
	}
	return nil
}

func (c *Cluster) budget(ref Ref) *policyv1.PodDisruptionBudget {
	named := func(b *policyv1.PodDisruptionBudget) bool { return b.Name == ref.Name && b.Namespace == ref.Namespace }
	if i := slices.IndexFunc(c.state.Budgets, named); i >= 0 {
		return c.state.Budgets[i]
	}
	return nil
}

func (c *Cluster) pod(ref Ref) *pod {
	if ref.Kind != KindPod {
		return nil
	}
	return c.byName[podName{ref.Namespace, ref.Name}]
}

// stored returns the authored object of that name, or nil.
func (c *Cluster) stored(ref Ref) Object {
	switch w := c.byRef[ref]; {
	case w != nil:
		return w.object()
	case ref.Kind == KindNamespace && c.namespace(ref.Name) != nil:
		return c.namespace(ref.Name)
	case ref.Kind == KindBudget && c.budget(ref) != nil:
		return c.budget(ref)
	}
	return nil
}

// podsIn yields the pods of a namespace, or of all if it is empty.
func (c *Cluster) podsIn(namespace string) iter.Seq[*pod] {
	return func(yield func(*pod) bool) {
		for _, w := range c.state.Workloads {
			if namespace != "" && w.ref.Namespace != namespace {
				continue
			}
			for p := range w.pods() {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// Has reports whether the object exists.
func (c *Cluster) Has(ref Ref) bool {
	if KindNamed(ref.Kind).Authored {
		return c.stored(ref) != nil || c.pod(ref) != nil
	}
	_, err := c.Get(ref)
	return err == nil
}

// Workloads names the Deployments, StatefulSets, DaemonSets, Jobs and bare Pods, in order.
func (c *Cluster) Workloads() []Ref { return slices.SortedFunc(maps.Keys(c.byRef), compareRefs) }

// Get returns an object as the API server would, with its status. Only its
// top-level fields are the caller's to change; what they point to is shared.
func (c *Cluster) Get(ref Ref) (Object, error) {
	switch {
	case c.pod(ref) != nil:
		return typed(c.podObject(c.pod(ref))), nil
	case c.stored(ref) != nil:
		return typed(c.withStatus(c.stored(ref))), nil
	case ref.Kind == KindNode && c.host(ref.Name) != nil:
		return typed(c.nodeObject(c.host(ref.Name))), nil
	case ref.Kind == KindReplicaSet || ref.Kind == KindEvent:
		for _, obj := range c.List(ref.Kind, ref.Namespace) {
			if RefOf(obj) == ref {
				return obj, nil
			}
		}
	}
	return nil, ref.notFound()
}

// List returns, as Get would and in order of name, the objects of a kind in a namespace, or in all if it is empty.
func (c *Cluster) List(kind, namespace string) []Object {
	var objects []Object
	add := func(obj Object) {
		if ref := RefOf(obj); ref.Kind == kind && (namespace == "" || ref.Namespace == namespace) {
			objects = append(objects, c.withStatus(obj))
		}
	}
	switch kind {
	case KindEvent:
		objects = c.eventObjects(namespace)
	case KindNode:
		for _, h := range c.nodes().hosts {
			objects = append(objects, c.nodeObject(h))
		}
	case KindPod:
		for p := range c.podsIn(namespace) {
			objects = append(objects, c.podObject(p))
		}
	case KindReplicaSet:
		for r := range c.revisions() {
			if r.owner.Deployment != nil && !r.owner.Deleted {
				add(c.replicaSetObject(r))
			}
		}
	case KindNamespace:
		for _, ns := range c.state.Namespaces {
			add(ns)
		}
	case KindBudget:
		for _, b := range c.state.Budgets {
			add(b)
		}
	default:
		for _, w := range c.byRef {
			add(w.object())
		}
	}
	return sortedObjects(objects)
}

// PodsOn returns, as List would, the pods that are bound to a node.
func (c *Cluster) PodsOn(node string) []Object {
	var objects []Object
	for _, p := range c.byNode[node] {
		objects = append(objects, c.podObject(p))
	}
	return sortedObjects(objects)
}

func sortedObjects(objects []Object) []Object {
	for _, obj := range objects {
		typed(obj)
	}
	slices.SortStableFunc(objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}

func typed(obj Object) Object {
	obj.GetObjectKind().SetGroupVersionKind(KindNamed(RefOf(obj).Kind).GroupVersionKind)
	return obj
}

// PodSummary is a line of kubectl get pods.
type PodSummary struct {
	Namespace, Name string
	// Owner is the name of the workload, which for a bare pod is its own.
	Owner string
	Node  string
	// Status is as kubectl prints it, and Message says why a pod is Pending or has failed.
	Status, Message string
}

// Pods returns every pod, in order of namespace and name.
func (c *Cluster) Pods() []PodSummary {
	pods := make([]PodSummary, 0, len(c.byName))
	for p := range c.podsIn("") {
		pods = append(pods, c.summary(p))
	}
	slices.SortFunc(pods, func(a, b PodSummary) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// PodStatus returns what kubectl prints as a pod's status, or nothing if there is no such pod.
func (c *Cluster) PodStatus(ref Ref) string {
	if p := c.pod(ref); p != nil {
		return p.status()
	}
	return ""
}

func (c *Cluster) summary(p *pod) PodSummary {
	owner := p.rev.owner.ref
	return PodSummary{owner.Namespace, p.Name, owner.Name, p.Node, p.status(), cmp.Or(p.unfit(), p.Message)}
}

func (p *pod) status() string {
	switch {
	case p.failed():
		return p.Reason
	case p.finished():
		return "Completed"
	case p.terminating():
		return "Terminating"
	case p.Crashed != 0:
		return reasonCrashLoop
	case p.Phase == corev1.PodRunning:
		return string(corev1.PodRunning)
	case p.admitted():
		return reasonCreating
	case p.Node == "" && !p.waiting():
		return corev1.PodReasonSchedulingGated
	}
	return string(corev1.PodPending)
}
