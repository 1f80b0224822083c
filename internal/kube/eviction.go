package kube

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// allowance is how a PodDisruptionBudget stands.
type allowance struct {
	budget                     *policyv1.PodDisruptionBudget
	expected, desired, healthy int
	// unknown is set if the budget needs a replica count that some pod's controller does not have.
	unknown bool
}

func (a *allowance) disruptions() int {
	if a.expected == 0 || a.unknown {
		return 0
	}
	return max(0, a.healthy-a.desired)
}

func budgetSelector(b *policyv1.PodDisruptionBudget) podSelector {
	return podSelector{labels: selectorOf(b.Spec.Selector), namespaces: []string{b.Namespace}}
}

func (c *Cluster) allowance(b *policyv1.PodDisruptionBudget) *allowance {
	a := &allowance{budget: b}
	pods, replicas, unscalable := 0, 0, false
	counted := map[*workload]bool{}
	for _, r := range c.selected(budgetSelector(b)) {
		pods += len(r.pods())
		a.healthy += count(r.pods(), (*pod).healthy)
		if w := r.owner; len(r.pods()) > 0 && !counted[w] && !w.Deleted && w.Pod == nil {
			counted[w] = true
			if scale := w.fields().replicas; scale != nil {
				replicas += int(**scale)
			} else {
				unscalable = true
			}
		}
	}
	switch least, most := b.Spec.MinAvailable, b.Spec.MaxUnavailable; {
	case most != nil:
		a.expected, a.desired, a.unknown = replicas, max(0, replicas-scaled(most, replicas, true)), unscalable
	case least != nil && least.Type == intstr.Int:
		a.expected, a.desired = pods, least.IntValue()
	case least != nil:
		a.expected, a.desired, a.unknown = replicas, scaled(least, replicas, true), unscalable
	}
	return a
}

// guard decides a run of evictions, charging each to its budget.
type guard struct {
	cluster    *Cluster
	allowances map[*policyv1.PodDisruptionBudget]*allowance
	covering   map[*revision][]*allowance
}

func (c *Cluster) newGuard() *guard {
	return &guard{c, map[*policyv1.PodDisruptionBudget]*allowance{}, map[*revision][]*allowance{}}
}

func (g *guard) over(r *revision) []*allowance {
	covering, known := g.covering[r]
	if known {
		return covering
	}
	for _, b := range g.cluster.state.Budgets {
		if b.Namespace == r.owner.ref.Namespace && g.cluster.selects(budgetSelector(b), r) {
			if g.allowances[b] == nil {
				g.allowances[b] = g.cluster.allowance(b)
			}
			covering = append(covering, g.allowances[b])
		}
	}
	g.covering[r] = covering
	return covering
}

// permit returns the budgets that forbid evicting p. If there are none, p is charged.
func (g *guard) permit(p *pod) []*allowance {
	if !p.active() || p.Phase != corev1.PodRunning {
		return nil
	}
	covering := g.over(p.rev)
	if len(covering) != 1 {
		return covering
	}
	a := covering[0]
	lenient := ptr.Deref(a.budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	switch {
	case !p.healthy() && (lenient || a.healthy >= a.desired && a.desired > 0):
	case a.disruptions() == 0:
		return covering
	case p.healthy():
		a.healthy--
	}
	return nil
}

// refund takes back the charge for a pod that permit let through.
func (g *guard) refund(p *pod) {
	if covering := g.over(p.rev); len(covering) == 1 && p.healthy() {
		covering[0].healthy++
	}
}

// Evict deletes a pod if its disruption budget allows, and otherwise gives the API server's refusal.
func (c *Cluster) Evict(ref Ref) error {
	p := c.pod(ref)
	if p == nil {
		return ref.notFound()
	}
	switch blockers := c.newGuard().permit(p); len(blockers) {
	case 0:
		c.evict(p, "Evicted through the Kubernetes API")
		return nil
	case 1:
		a := blockers[0]
		err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{
			Type:    policyv1.DisruptionBudgetCause,
			Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", a.budget.Name, a.desired, a.healthy),
		}}
		return err
	default:
		const internalServerError = 500
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: internalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
}

func (c *Cluster) evict(p *pod, message string) {
	if p.active() && p.Node != "" {
		c.log("Evicted", p.Name, "%s from node %s", message, p.Node)
		c.RecordEvent(p.ref(), "Killing", "Stopping container "+p.rev.Template.Spec.Containers[0].Name)
	}
	c.disrupt(p)
}

// DrainResult is how far a drain has come.
type DrainResult struct {
	// Evicted counts the pods that this call evicted.
	Evicted int
	// Left counts the pods still there, Terminating or not, but for finished pods and those of DaemonSets.
	Left int
	// BlockedBy names the budgets that refused an eviction.
	BlockedBy []string
}

// Drain evicts from a cordoned node what the budgets allow now, sparing DaemonSet
// pods. Call it again after each Reconcile, with the time at which the drain began.
func (c *Cluster) Drain(node string, began time.Time) DrainResult {
	var result DrainResult
	g := c.newGuard()
	for _, p := range c.byNode[node] {
		// A replacement that tolerates the cordon can come straight back. Like kubectl, a drain does not chase it.
		if p.daemon() || !p.occupying() || int64(p.Bound) >= began.Unix() && p.returnsDespiteCordon() {
			continue
		}
		result.Left++
		if p.terminating() {
			continue
		}
		blockers := g.permit(p)
		for _, a := range blockers {
			result.BlockedBy = append(result.BlockedBy, a.budget.Name)
		}
		if len(blockers) == 0 {
			c.evict(p, "Drained")
			result.Evicted++
		}
	}
	slices.Sort(result.BlockedBy)
	result.BlockedBy = slices.Compact(result.BlockedBy)
	return result
}

func (p *pod) returnsDespiteCordon() bool {
	f := p.rev.profile()
	cordon := &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return p.rev.owner.Pod == nil && (f.spec.NodeName != "" || f.tolerates(cordon))
}

// DeletePodsOn removes at once, whatever the budgets, the pods of a node whose VM
// is about to go. It returns how many there were, as DrainResult.Left counts them.
func (c *Cluster) DeletePodsOn(node, why string) int {
	deleted := 0
	for _, p := range c.byNode[node] {
		if !p.daemon() && p.occupying() {
			deleted++
			c.log("PodDeleted", p.Name, "Deleted from node %s without regard to disruption budgets: %s", node, why)
		}
		c.disrupt(p)
		c.remove(p)
	}
	return deleted
}
