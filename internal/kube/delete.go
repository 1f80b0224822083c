package kube

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// Delete deletes an object, and gracefully the pods that belong to it. No budget stops it.
func (c *Cluster) Delete(ref Ref) error {
	if !c.Has(ref) {
		return ref.notFound()
	}
	switch ref.Kind {
	case KindNode:
		return c.DeleteNode(ref.Name)
	case KindPod:
		c.disrupt(c.pod(ref))
	case KindBudget:
		c.state.Budgets = slices.DeleteFunc(c.state.Budgets, func(b *policyv1.PodDisruptionBudget) bool { return RefOf(b) == ref })
	case KindNamespace:
		if slices.Contains(systemNamespaces, ref.Name) {
			return ref.forbidden(errors.New("this namespace may not be deleted"))
		}
		c.deleteNamespace(ref.Name)
	default:
		if err := c.checkWritable(ref); err != nil {
			return err
		}
		c.deleteWorkload(c.byRef[ref])
	}
	c.wake()
	return nil
}

// ForceDeletePod removes a pod without waiting for its kubelet, as a grace period of zero does.
func (c *Cluster) ForceDeletePod(ref Ref) error {
	p := c.pod(ref)
	if p == nil {
		return ref.notFound()
	}
	c.disrupt(p)
	if !p.gone && !p.Silent {
		c.releaseGPUs(p)
	}
	c.remove(p)
	c.wake()
	return nil
}

// DeleteFailedPods deletes the Failed pods that match, or all if match is nil, and returns how many.
func (c *Cluster) DeleteFailedPods(match func(PodSummary) bool) int {
	deleted := 0
	for p := range c.podsIn("") {
		if p.failed() && (match == nil || match(c.summary(p))) {
			c.remove(p)
			deleted++
		}
	}
	if deleted > 0 {
		c.wake()
	}
	return deleted
}

func (c *Cluster) deleteNamespace(name string) {
	for _, w := range c.state.Workloads {
		if w.ref.Namespace == name {
			c.deleteWorkload(w)
		}
	}
	c.state.Budgets = slices.DeleteFunc(c.state.Budgets, func(b *policyv1.PodDisruptionBudget) bool { return b.Namespace == name })
	c.state.Events = slices.DeleteFunc(c.state.Events, func(e event) bool { return e.Object.Namespace == name })
	c.state.Namespaces = slices.DeleteFunc(c.state.Namespaces, func(ns *corev1.Namespace) bool { return ns.Name == name })
}

func (c *Cluster) deleteWorkload(w *workload) {
	c.retire(w)
	for p := range w.pods() {
		c.terminate(p)
	}
}

// retire frees the workload's name. It stays stored until its pods have gone.
func (c *Cluster) retire(w *workload) {
	if !w.Deleted {
		w.Deleted, c.pass.changed = true, true
		delete(c.byRef, w.ref)
	}
}
