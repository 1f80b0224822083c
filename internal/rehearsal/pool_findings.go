package rehearsal

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/nodepool"
	"terraform-provider-crusoe/internal/rollout"
	"terraform-provider-crusoe/internal/tfplan"
)

func aboutPool(name, code string, severity api.Severity, count int, text, remedy string) api.WorkloadFinding {
	return api.WorkloadFinding{
		Finding:  api.Finding{Code: code, Subjects: []string{name}, Message: "Pool " + name + " " + text, Remedy: remedy},
		Severity: severity,
		Kind:     api.KindNodePool,
		Count:    count,
	}
}

// clusterOf returns the ID of the cluster that a change is in, or is of.
func (f *fleet) clusterOf(c *tfplan.Change) string {
	return f.id(cmp.Or(c.Before.ClusterID(), c.After.ClusterID(), c.Before.ID()))
}

// assessPools notes where the plan does less than it seems to.
func (a *assessment) assessPools() {
	for _, c := range a.changes {
		p := a.pool(c)
		if c.Action != tfplan.Update || p.ID == "" {
			continue
		}
		a.enterCluster(a.clusterOf(c))
		without := a.control.pools[p.ID]
		if p.Outdated > without.Outdated {
			text := fmt.Sprintf("keeps %s of the old configuration: the change reaches only new nodes.",
				api.Plural(p.Outdated, "running node"))
			remedy := "They stay until their VMs are replaced, which is what rolling_update is for."
			if p.Generation == 1 {
				remedy = "They stay until their VMs are replaced, which is what batch_size is for."
			}
			a.add(aboutPool(p.Name, api.OutdatedNodes, api.SeverityNote, p.Outdated, text, remedy))
		}
		if p.Surplus > without.Surplus {
			text := fmt.Sprintf("keeps %s over its count of %d: the lower count removes none, and saves nothing.",
				api.Plural(p.Surplus, "node"), p.Count)
			remedy := "Set update_settings = { allow_scale_down = true }, or drain and delete the VMs that you can spare."
			if p.Generation == 1 {
				remedy = "CMK v1 does not scale down: drain and delete the VMs that you can spare."
			}
			a.add(aboutPool(p.Name, api.SurplusNodes, api.SeverityNote, p.Surplus, text, remedy))
		}
	}
}

func (a *assessment) assessFailures(serious bool) {
	severity := api.SeverityWarning
	if serious {
		severity = api.SeverityError
	}
	for _, failed := range a.failures {
		a.enterCluster(a.clusterOf(failed.step.Change))
		name := failed.step.Before.String("name")
		if name == "" {
			name = newName(failed.step.Change)
		}
		cause := failureCause(failed.err)
		text := fmt.Sprintf("cannot be %sd: %s. %s", failed.step.Call, cause, a.describeLosses())
		f := aboutPool(name, ApplyFails, severity, 1, text, failureRemedy(failed))
		if !failed.step.IsPool() {
			f.Kind, f.Message = "Cluster", "Cluster "+name+" "+text
		}
		a.add(f).cause = cause
		for _, budget := range blockingBudgets(failed.err) {
			a.add(blockedDrain(budget, "refuses evictions until the drain's timeout."))
		}
	}
}

// failureCause leaves out the simulator's IDs, which mean nothing to the reader.
func failureCause(err error) string {
	if exists, ok := errors.AsType[*client.ExistsError](err); ok {
		return fmt.Sprintf("a %s named %q already exists", exists.Noun, exists.Name)
	}
	cause, _, _ := strings.Cut(err.Error(), "\n") // what follows is advice for a real apply
	return strings.TrimSuffix(cause, ".")
}

// describeLosses says what a failed apply has deleted for good.
func (a *assessment) describeLosses() string {
	var losses []string
	for _, c := range a.changes {
		before := a.start.pools[a.id(c.Before.ID())]
		switch deleted := a.deletedVMs(before.ID); {
		case before.ID == "":
		case a.oldPool(c).ID == "":
			losses = append(losses, fmt.Sprintf("pool %s with its %s", before.Name, api.Plural(deleted, "node")))
		case deleted > 0:
			losses = append(losses, fmt.Sprintf("%s of pool %s", api.Plural(deleted, "VM"), before.Name))
		}
	}
	if len(losses) == 0 {
		return "Nothing has been deleted by then."
	}
	return "Gone by then: " + JoinNames(losses) + "."
}

func failureRemedy(failed failure) string {
	if stopped, ok := errors.AsType[*rollout.StoppedError](failed.err); ok {
		return stopped.Advice(nodepool.OptionNames)
	}
	if _, ok := errors.AsType[*client.ExistsError](failed.err); ok {
		if failed.step.Action == tfplan.Create {
			return "Give the new one another name. If only its address in Terraform has changed, add a moved block."
		}
		return "Give the new one another name. Under create_before_destroy, name_prefix does that."
	}
	if errors.Is(failed.err, client.ErrTimeout) {
		return "Make sure that the machines are to be had, or raise the resource's timeouts."
	}
	return "Change the configuration so that the platform accepts it."
}

// blockingBudgets returns those that stopped a drain.
func blockingBudgets(err error) (budgets []api.ObjectRef) {
	if stopped, ok := errors.AsType[*rollout.StoppedError](err); ok {
		for _, budget := range stopped.Budgets {
			namespace, name, _ := strings.Cut(budget, "/")
			budgets = append(budgets, api.ObjectRef{Kind: "PodDisruptionBudget", Namespace: namespace, Name: name})
		}
	}
	return budgets
}
