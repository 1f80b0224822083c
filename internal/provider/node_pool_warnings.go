package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-crusoe/internal/api"
)

func warnOfReplacement(diags *diag.Diagnostics, prior *poolModel, causes []string) {
	if vms := len(prior.InstanceIDs.Elements()); vms > 0 {
		diags.AddAttributeWarning(path.Root(causes[0]), "Replacement deletes VMs without draining", fmt.Sprintf(
			"Changing %s replaces node pool %s. That deletes its %s without draining, and the capacity may not be there to get back.\n"+
				"Move the workloads first. To keep the old pool until the new one is up, use name_prefix, min_ready_nodes and create_before_destroy.",
			strings.Join(causes, " and "), prior.Name, api.Plural(vms, "VM")))
	}
}

// warnOfBookkeeping explains the updates whose plan shows one thing, and that do another.
func warnOfBookkeeping(p poolPlan, resumesRotation bool) {
	m, prior := p.plan, p.prior
	newPartition := !given(prior.PartitionID) && !given(prior.IBPartitionID) && (given(m.PartitionID) || given(m.IBPartitionID))
	if prior.SSHKey.IsNull() && (given(m.SSHKey) || newPartition) {
		p.diags.AddAttributeWarning(path.Root("ssh_key"), "Values are recorded, not applied",
			fmt.Sprintf("The API did not tell the SSH key or partition of node pool %s. This update records the configured ones in state, unchecked, and changes neither.", prior.Name))
	}
	if m.forgetsAutoscaling(prior, p.memory) {
		p.diags.AddAttributeWarning(path.Root("autoscaling_config"), "Autoscaling stays on",
			fmt.Sprintf("Node pool %s was imported with autoscaling, which the configuration does not mention. This update only drops it from state.\nTo turn it off, add the block with enabled = false.", prior.Name))
	}
	if resumesRotation {
		p.diags.AddWarning("Rotation resumes", fmt.Sprintf("An earlier apply changed node pool %s, and did not finish replacing its nodes. This update replaces the rest.", prior.Name))
	}
}

// effects is what an update will do to a pool's nodes, where that hurts or is less than it seems.
type effects struct {
	pool  api.NodePool
	patch api.NodePoolPatch
	// running is the number of VMs that are not stopped.
	running int
	// autoscaled is as after the update, and means something only if scalingKnown.
	autoscaled   bool
	scalingKnown bool
	// rotates says that a batch is set.
	rotates bool
}

func (e effects) warn(diags *diag.Diagnostics) {
	warn := func(attribute, summary, format string, args ...any) {
		diags.AddAttributeWarning(path.Root(attribute), summary, fmt.Sprintf("Node pool %q ", e.pool.Name)+fmt.Sprintf(format, args...))
	}
	if e.scalingKnown {
		e.warnOfCount(warn)
	}
	if e.running == 0 {
		return
	}
	nodes := api.Plural(e.running, "running node")
	if taints := e.newNoExecute(); len(taints) > 0 && e.pool.V2() {
		warn("node_taints", "NoExecute taint evicts pods", "gets the taint %s on its %s at once. Pods that do not tolerate it are evicted, whatever their disruption budgets.\n"+
			"Add tolerations first, or use NoSchedule.", strings.Join(taints, " and "), nodes)
	}
	if lagging := e.lagging(); len(lagging) > 0 {
		remedy := "Drain each node and delete its VM, one at a time."
		if !e.pool.V2() {
			remedy = "Set batch_size or batch_percentage to rotate them, or delete their VMs."
		}
		warn(lagging[0], "Change reaches only new nodes", "applies the change of %s only to new nodes, not to its %s.\n%s", strings.Join(lagging, " and "), nodes, remedy)
	}
}

func (e effects) warnOfCount(warn func(attribute, summary, format string, args ...any)) {
	countChanges := e.patch.Count != nil
	count := *cmp.Or(e.patch.Count, &e.pool.Count) // the planned one may be stale under ignore_changes
	surplus := e.running - count
	switch scalesDown := cmp.Or(e.patch.UpdateSettings, e.pool.UpdateSettings).ScalesDown(); {
	case surplus <= 0:
	case scalesDown && (countChanges || e.patch.UpdateSettings != nil):
		attribute := "update_settings"
		if countChanges {
			attribute = "instance_count"
		}
		warn(attribute, "Scale-down removes nodes", "loses %s, going from %d to %d. Each is drained for up to 5 minutes, and then its VM is deleted with any pods left.",
			api.Plural(surplus, "node"), e.running, count)
	case !scalesDown && count < e.pool.Count:
		remedy := "Set update_settings = { allow_scale_down = true }, or delete the VMs that you can spare."
		if !e.pool.V2() || e.autoscaled {
			remedy = "Delete the VMs that you can spare."
		}
		warn("instance_count", "Lower count removes no nodes", "does not scale down, so it keeps its %s, %d over the new count of %d.\n%s", api.Plural(e.running, "node"), surplus, count, remedy)
	}
	if countChanges && e.autoscaled {
		warn("instance_count", "The autoscaler owns the count", "is autoscaled, and this plan sets its count from %d to %d, which the autoscaler may undo.\n"+
			"To leave the count to it, add lifecycle { ignore_changes = [instance_count] }.", e.pool.Count, count)
	}
}

func (e effects) newNoExecute() []string {
	var taints []string
	for _, t := range e.patch.NodeTaints {
		if t.Effect == api.NoExecute && !slices.Contains(e.pool.NodeTaints, t) {
			taints = append(taints, t.String())
		}
	}
	return taints
}

// lagging lists the changed arguments that running nodes will not get.
func (e effects) lagging() []string {
	v1 := !e.pool.V2()
	if v1 && e.rotates {
		return nil
	}
	var names []string
	add := func(name string, changed bool) {
		if changed {
			names = append(names, name)
		}
	}
	add("version", e.patch.Version != "")
	add("ephemeral_storage_for_containerd", e.patch.EphemeralStorage != nil)
	add("requested_node_labels", v1 && e.patch.NodeLabels != nil)
	add("node_taints", v1 && e.patch.NodeTaints != nil)
	return names
}
