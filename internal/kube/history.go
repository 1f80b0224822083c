package kube

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/state"
)

// WorkloadHistory is what has become of a workload since some instant.
type WorkloadHistory struct {
	WorkloadSummary
	state.History
	// Owner is the CronJob of a Job, and otherwise the workload itself.
	Owner       Ref
	NotModelled []string
	Replicated  bool
}

// Histories returns, in order, those of the workloads but DaemonSets, and of the bare pods that were lost. With
// onlyChanged it leaves out, and does not load, the workloads to which nothing has happened since then.
func (c *Cluster) Histories(since time.Time, onlyChanged bool) []WorkloadHistory {
	from := object.InstantOf(since)
	var histories []WorkloadHistory
	for _, w := range c.store.Entries() {
		deliberatelyGone := w.Deleted && !w.Kind.Bare && !w.Kind.Foreign
		if deliberatelyGone || w.Kind.PerNode || onlyChanged && w.HistoryChanged < from {
			continue
		}
		c.store.Load(w)
		histories = append(histories, WorkloadHistory{
			WorkloadSummary: WorkloadSummary{w.Ref, w.ReadyPods(), w.Desired},
			History:         w.History.Since(from),
			Owner:           topOwner(w),
			NotModelled:     w.NotModelled(),
			Replicated:      w.Replicated(),
		})
	}
	for _, lost := range c.store.History().LostPods {
		if history := lost.History.Since(from); len(history.Disruptions) > 0 {
			summary := WorkloadSummary{Ref: lost.Ref, Desired: 1}
			histories = append(histories, WorkloadHistory{summary, history, lost.Ref, lost.NotModelled, false})
		}
	}
	slices.SortStableFunc(histories, func(a, b WorkloadHistory) int { return object.CompareRefs(a.Ref, b.Ref) })
	return histories
}

// topOwner is the object that people know a workload by. The Jobs of a CronJob have names that mean little.
func topOwner(w *state.Workload) Ref {
	if owner := metav1.GetControllerOfNoCopy(w.Object); owner != nil && owner.Kind == KindCronJob {
		return Ref{Kind: owner.Kind, Namespace: w.Ref.Namespace, Name: owner.Name}
	}
	return w.Ref
}

// BudgetHistory is what has become of a disruption budget since some instant.
type BudgetHistory struct {
	// BudgetSummary is from the moment at which it was furthest short. Its counts are zero if it never was.
	BudgetSummary
	// OverriddenOn names a node that was removed while the budget held up its drain.
	OverriddenOn string
}

// BudgetHistories returns, in order, those of the budgets that were broken or overridden since then.
func (c *Cluster) BudgetHistories(since time.Time) []BudgetHistory {
	from, budgets := object.InstantOf(since), c.store.History().Budgets
	var histories []BudgetHistory
	for _, key := range slices.Sorted(maps.Keys(budgets)) {
		b := budgets[key]
		history := BudgetHistory{BudgetSummary: BudgetSummary{Ref: b.Ref}}
		worst := slices.IndexFunc(b.Violations, func(v state.Violation) bool { return v.At >= from })
		if worst >= 0 {
			history.Healthy, history.Desired = b.Violations[worst].Healthy, b.Violations[worst].Desired
		}
		if b.OverriddenAt >= from {
			history.OverriddenOn = b.OverriddenOn
		}
		if worst >= 0 || history.OverriddenOn != "" {
			histories = append(histories, history)
		}
	}
	return histories
}
