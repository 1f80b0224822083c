package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	"terraform-provider-crusoe/internal/api"
)

// Reason is why a run stopped.
type Reason string

const (
	// NoSpareMachine means that no node could be added, and none may be unavailable.
	NoSpareMachine Reason = "NoSpareMachine"
	// TooFewUsableNodes means that nodes which are down already use up all that may be unavailable.
	TooFewUsableNodes Reason = "TooFewUsableNodes"
	// NodesDidNotCome means that a new VM was not created, did not join, or does not offer its GPUs.
	NodesDidNotCome Reason = "NodesDidNotCome"
	// DrainTimedOut means that pods did not leave a node.
	DrainTimedOut Reason = "DrainTimedOut"
	// PodsNotReady means that evicted pods are not Ready again elsewhere.
	PodsNotReady Reason = "PodsNotReady"
	// Locked means that another run is at work on the pool.
	Locked Reason = "Locked"
)

// StoppedError is the error of a run that stopped rather than do harm.
type StoppedError struct {
	Reason Reason
	// Pool is the pool's name, and Nodes names the nodes at fault.
	Pool  string
	Nodes []string
	// Pods, Budgets and Workloads are those at fault, each as namespace/name.
	Pods, Budgets, Workloads []string

	goal     goal
	machines []*machine
	cause    string
}

func (e *StoppedError) Error() string {
	work := "roll"
	switch {
	case e.Reason == Locked:
		return fmt.Sprintf("node pool %q is locked: %s", e.Pool, e.cause)
	case e.goal != goalRoll:
		work = "drain"
	}
	return fmt.Sprintf("the %s of node pool %q stopped: %s", work, e.Pool, e.cause)
}

// OptionNames are how a front end spells the options that Advice offers.
type OptionNames struct {
	// MaxUnavailable allows one unavailable node, and Force turns force on. DrainTimeout is only a name.
	MaxUnavailable, Force, DrainTimeout string
}

// WithAdvice adds to the error of a stopped run how to get past it. Any other error, or nil, stays as it is.
func WithAdvice(err error, names OptionNames) error {
	if stopped, ok := errors.AsType[*StoppedError](err); ok {
		return fmt.Errorf("%w.\n\n%s", err, stopped.Advice(names))
	}
	return err
}

// Advice says how to get past the stop.
func (e *StoppedError) Advice(names OptionNames) string {
	switch e.Reason {
	case NoSpareMachine:
		return fmt.Sprintf("Make room for one more node, or use %s to replace each node in its own place.",
			names.MaxUnavailable)
	case TooFewUsableNodes:
		return fmt.Sprintf("Repair those nodes or delete their VMs, or allow more to be unavailable, as with %s.",
			names.MaxUnavailable)
	case NodesDidNotCome:
		return "No further node is taken until the pool has usable nodes for those that it gave up. " +
			"Fix the cause and try again, or go back to the earlier version."
	case DrainTimedOut:
		return fmt.Sprintf("Make room for the pods or let their work end, raise %s, or use %s to delete them at the "+
			"timeout.", names.DrainTimeout, names.Force)
	case PodsNotReady:
		return fmt.Sprintf("Find out why with kubectl describe pod, or raise %s if they are slow to start. To go on "+
			"without them, try again with %s.", names.DrainTimeout, names.Force)
	}
	return "Try again when it has finished. The lock of a run that was killed expires within " +
		api.FormatDuration(lockDuration) + "."
}

// stop is the step that ends a run for a reason, with the machines at fault.
func (s *snapshot) stop(reason Reason, machines []*machine) step {
	return finish{&StoppedError{
		Reason:   reason,
		Pool:     s.pool.Name,
		Nodes:    namesOf(machines),
		goal:     s.goal,
		machines: machines,
	}}
}

// explain fills in the cause of a stop, and what is at fault.
func (r *run) explain(ctx context.Context, e *StoppedError) {
	count, timeout := r.count(), api.FormatDuration(r.drain.Timeout)
	usable := fmt.Sprintf("%d of its %s are usable", countOf(r.machines, (*machine).healthy), api.Plural(count, "node"))
	switch e.Reason {
	case NoSpareMachine:
		e.cause = r.whyNoSurge() + ", and no node may be unavailable"
		if r.rounds == 0 {
			e.cause += ". No node was touched"
		}
	case TooFewUsableNodes:
		e.cause = fmt.Sprintf("%s, and it may not go under %d", usable, count-r.strategy.unavailable(count)) +
			r.describeNodes(e.machines) + describeIssues(r.pool)
	case NodesDidNotCome:
		e.cause = fmt.Sprintf("a new node was not usable within %s, and %s", api.FormatDuration(nodeTimeout), usable) +
			r.describeNodes(e.machines) + describeIssues(r.pool)
	case DrainTimedOut:
		pods := holdingPods(e.machines)
		budgets, _ := r.budgetsOf(ctx, pods) // the stop is worth reporting without them
		for _, p := range pods {
			e.Pods = append(e.Pods, p.String())
		}
		e.Budgets = budgetNames(budgets)
		e.cause = fmt.Sprintf("after %s, %s still had %s",
			timeout, summarize(shortNamesOf(e.machines)), describePods(pods, mostNames, budgets))
	case PodsNotReady:
		for _, w := range r.record.Evicted {
			e.Workloads = append(e.Workloads, w.Namespace+"/"+w.Name)
		}
		e.cause = r.describeUnready()
	}
}

func shortNamesOf(machines []*machine) []string {
	var names []string
	for _, m := range machines {
		names = append(names, m.vm.Name)
	}
	return names
}

func (r *run) whyNoSurge() string {
	switch count := r.count(); {
	case r.surgeRefusal != "":
		return "there is no machine for a surge (" + r.surgeRefusal + ")"
	case r.strategy.surge(count) == 0:
		return "the surge is 0"
	case r.pool.Autoscaling.On():
		return fmt.Sprintf("the pool is at the autoscaler's maximum of %d", r.pool.Autoscaling.Max)
	}
	return fmt.Sprintf("a pool cannot have more than %d nodes", api.MaxPoolNodes)
}

func (r *run) describeNodes(machines []*machine) string {
	var faults []string
	for _, m := range machines {
		switch {
		case m.node == nil:
			faults = append(faults, m.name()+" has not joined")
		case !m.ready:
			faults = append(faults, m.name()+" is NotReady")
		case !m.offersGPUs:
			faults = append(faults, fmt.Sprintf("%s offers %d of its %d GPUs", m.name(), gpusOffered(m.node), r.gpusPerNode))
		default:
			faults = append(faults, m.name()+" was cordoned by someone else")
		}
	}
	if len(faults) == 0 {
		return ""
	}
	return ": " + summarize(faults)
}

func describeIssues(pool api.NodePool) string {
	if issues := listIssues(pool); issues != "" {
		return ". The pool reports " + issues
	}
	return ""
}

func listIssues(pool api.NodePool) string {
	var issues []string
	for _, issue := range pool.Issues() {
		issues = append(issues, fmt.Sprintf("%s: %s", issue.Code, strings.TrimSuffix(issue.Message, ".")))
	}
	return strings.Join(issues, "; ")
}

func (r *run) describeUnready() string {
	var workloads []string
	for _, w := range r.record.Evicted {
		workloads = append(workloads, fmt.Sprintf("%s has %d Ready of the %d that it had", w, w.ready, w.ReadyBefore))
	}
	return fmt.Sprintf("evicted pods were not Ready again within %s: %s",
		api.FormatDuration(r.drain.Timeout), summarize(workloads))
}

// describePods names at most so many pods, and the budgets that hold them.
func describePods(pods []pod, most int, budgets []policyv1.PodDisruptionBudget) string {
	var names []string
	for _, p := range pods {
		switch {
		case p.terminating:
			names = append(names, p.String()+" (Terminating)")
		case p.isWork():
			names = append(names, fmt.Sprintf("%s (%s)", p, p.whyNotMovable))
		default:
			names = append(names, p.String())
		}
	}
	text := api.Plural(len(pods), "pod") + ": " + firstOf(names, most)
	const shown = 3
	for _, budget := range budgets[:min(shown, len(budgets))] {
		text += fmt.Sprintf(". The disruption budget %s/%s needs %d healthy pods, and has %d",
			budget.Namespace, budget.Name, budget.Status.DesiredHealthy, budget.Status.CurrentHealthy)
	}
	if len(budgets) > shown {
		text += ". Other budgets that hold them: " + summarize(budgetNames(budgets[shown:]))
	}
	return text
}

func budgetNames(budgets []policyv1.PodDisruptionBudget) []string {
	var names []string
	for _, budget := range budgets {
		names = append(names, budget.Namespace+"/"+budget.Name)
	}
	return names
}

// mostNames keeps a message short.
const mostNames = 10

func summarize(names []string) string { return firstOf(names, mostNames) }

func firstOf(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
