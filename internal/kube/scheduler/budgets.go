package scheduler

import (
	"slices"

	"terraform-provider-crusoe/internal/kube/state"
)

// budgetTracker remembers the disruption budgets until one of their pods is preempted.
type budgetTracker struct {
	scheduler *Scheduler
	allowed   map[*state.Budget]int
	covering  map[*state.Revision][]*state.Budget
}

func newBudgetTracker(s *Scheduler) *budgetTracker {
	return &budgetTracker{s, map[*state.Budget]int{}, map[*state.Revision][]*state.Budget{}}
}

func (b *budgetTracker) covers(p *state.Pod) bool { return len(b.budgetsOf(p.Revision)) > 0 }

// split returns the pods whose deletion, after that of all before them, would break a budget, and the others.
func (b *budgetTracker) split(pods []*state.Pod) (protected, others []*state.Pod) {
	spent := map[*state.Budget]int{}
	for _, p := range pods {
		breaks := false
		for _, budget := range b.budgetsOf(p.Revision) {
			spent[budget]++
			breaks = breaks || spent[budget] > b.allowed[budget]
		}
		if breaks {
			protected = append(protected, p)
		} else {
			others = append(others, p)
		}
	}
	return protected, others
}

func (b *budgetTracker) budgetsOf(r *state.Revision) []*state.Budget {
	covering, known := b.covering[r]
	if known {
		return covering
	}
	// To the scheduler, unlike the API server, an empty selector selects nothing.
	covering = slices.DeleteFunc(b.scheduler.store.BudgetsOf(r), func(budget *state.Budget) bool {
		return budget.Selector.Labels.Empty()
	})
	for _, budget := range covering {
		if _, known := b.allowed[budget]; !known {
			b.allowed[budget] = b.scheduler.disruptionsAllowed(budget)
		}
	}
	b.covering[r] = covering
	return covering
}
