package rollout

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

func (r *run) evict(ctx context.Context, machines []*machine) error {
	round := where(r.machines, (*machine).emptying)
	if err := r.recordWorkloads(ctx, podsOf(round, pod.isEvictable)); err != nil {
		return err
	}
	refused := map[workloadRef]bool{}
	for _, m := range machines {
		if !m.drain.evicting {
			m.drain.evicting, m.drain.timerAt = true, r.elapsed
		}
		m.drain.tried = true
		for _, p := range m.pods {
			// A budget that refuses one Ready pod refuses its siblings too. It may still let one go that is not Ready.
			if !p.isEvictable() || p.ready && refused[p.workload] {
				continue
			}
			eviction := policyv1.Eviction{
				TypeMeta:      metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
				ObjectMeta:    metav1.ObjectMeta{Namespace: p.namespace, Name: p.name},
				DeleteOptions: metav1.NewPreconditionDeleteOptions(string(p.uid)),
			}
			request := client.KubernetesRequest{
				Method:   http.MethodPost,
				Path:     p.path() + "/eviction",
				Body:     eviction,
				IsAnswer: isRefusal,
			}
			switch err := r.kubernetes.Do(ctx, request, nil); {
			case err == nil || isGone(err):
				r.noteEnded(m, p)
			case isRefusal(err):
				refused[p.workload] = true
			default:
				return fmt.Errorf("evicting pod %s: %w", p, err)
			}
		}
		if err := r.lock.renewIfDue(ctx, r.record); err != nil {
			return err
		}
	}
	return nil
}

// isRefusal reports whether an eviction may be allowed later: a budget forbids it, the pod has two budgets, or its
// namespace is being deleted.
func isRefusal(err error) bool {
	twoBudgets := apierrors.IsInternalError(err) && strings.Contains(err.Error(), "PodDisruptionBudget")
	return apierrors.IsTooManyRequests(err) || twoBudgets ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// isGone reports whether a pod no longer exists. A conflict means that another has its name now.
func isGone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

func (r *run) noteEnded(m *machine, p pod) {
	if p.workload != (workloadRef{}) {
		m.drain.movedFrom[p.workload] = true
	}
	m.pods, m.inspected, r.evictedAt = nil, false, r.elapsed
}

// force deletes the pods that hold each node: its work if it has any, since the rest have yet to be asked, and
// otherwise all. They get their grace period. Pods that outlast that and another timeout end with their VM.
func (r *run) force(ctx context.Context, machines []*machine) error {
	for _, m := range machines {
		pods := holdingPods([]*machine{m})
		if err := r.recordWorkloads(ctx, pods); err != nil {
			return err
		}
		budgets, err := r.budgetsOf(ctx, pods)
		if err != nil {
			return err
		}
		verb := "deleted"
		if m.drain.abandoned = !slices.ContainsFunc(pods, func(p pod) bool { return !p.terminating }); m.drain.abandoned {
			verb = "stopped waiting for"
		}
		r.warn("node %s was not empty after %s, so force %s %s",
			m.name(), api.FormatDuration(r.drain.Timeout), verb, describePods(pods, len(pods), budgets))

		m.drain.timerAt = r.elapsed
		for _, p := range pods {
			options := metav1.NewPreconditionDeleteOptions(string(p.uid))
			request := client.KubernetesRequest{Method: http.MethodDelete, Path: p.path(), Body: options}
			if err := r.kubernetes.Do(ctx, request, nil); err != nil && !isGone(err) {
				return fmt.Errorf("deleting pod %s: %w", p, err)
			}
			r.noteEnded(m, p)
		}
	}
	return nil
}

func podsOf(machines []*machine, match func(pod) bool) []pod {
	var pods []pod
	for _, m := range machines {
		for _, p := range m.pods {
			if match(p) {
				pods = append(pods, p)
			}
		}
	}
	return pods
}

// holdingPods returns the pods that the drains of some nodes are waiting for.
func holdingPods(machines []*machine) []pod {
	if work := podsOf(machines, pod.isWork); len(work) > 0 {
		return work
	}
	return podsOf(machines, func(pod) bool { return true })
}

// budgetsOf returns the disruption budgets that keep any of the pods from being evicted.
func (r *run) budgetsOf(ctx context.Context, pods []pod) ([]policyv1.PodDisruptionBudget, error) {
	if !slices.ContainsFunc(pods, pod.isEvictable) {
		return nil, nil
	}
	const path = "/apis/policy/v1/poddisruptionbudgets"
	all, err := client.ListKubernetes[policyv1.PodDisruptionBudget](ctx, r.kubernetes, path, "")
	if err != nil {
		return nil, fmt.Errorf("listing disruption budgets: %w", err)
	}
	return slices.DeleteFunc(all, func(budget policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return err != nil || !slices.ContainsFunc(pods, func(p pod) bool {
			return p.isEvictable() && p.namespace == budget.Namespace && selector.Matches(labels.Set(p.labels))
		})
	}), nil
}
