package rehearsal

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/tfplan"
)

const incompletePlan = "The plan is incomplete, so another must follow, and that one was not rehearsed."

// incompleteMatters is false for a plan such as one whose -target leaves all clusters and pools alone.
func (r *rehearsal) incompleteMatters() bool {
	plan := r.in.Plan
	return plan.Incomplete && (len(plan.Changes) > 0 || plan.DefersChanges)
}

// doubts lists why we cannot tell whether some changes are safe.
func (r *rehearsal) doubts(t *trial) []string {
	var doubts []string
	if r.incompleteMatters() {
		doubts = append(doubts, incompletePlan)
	}
	for _, c := range t.changes {
		doubts = append(doubts, r.doubtsAbout(c, t)...)
	}
	return append(doubts, t.unmodelledPods()...)
}

func (r *rehearsal) doubtsAbout(c *tfplan.Change, t *trial) (doubts []string) {
	if !c.IsPool() {
		if id := r.id(c.Before.ID()); c.Deletes() && (r.hasPods[id] || len(c.Before.List("nodepool_ids")) > 0) {
			doubts = append(doubts, fmt.Sprintf("Cluster %s is deleted with all that is defined in it, "+
				"and what would install that again is not known.", c.Before.String("name")))
		}
		return doubts
	}
	if decisive, _ := unknownArguments(c); len(decisive) > 0 {
		doubts = append(doubts, fmt.Sprintf("%s: %s will be known only during the apply, and was rehearsed as unchanged.",
			c.Address, JoinNames(decisive)))
	}
	if c.Action == tfplan.Update && len(c.Because) == 0 && (c.After.Has("batch_size") || c.After.Has("batch_percentage")) {
		doubts = append(doubts, c.Address+": the update changes no argument, so it may resume a rotation of its nodes.")
	}
	pool := c.Before.String("name")
	switch harm := r.harmToNodes(c, t); {
	case harm == "":
	case !r.hasPods[r.clusterOf(c)]:
		doubts = append(doubts, fmt.Sprintf("Nodes of pool %s are %s, and no pods of its cluster were given: "+
			"pass kubectl's dump with --cluster.", pool, harm))
	case r.nodesAreMissing(c):
		doubts = append(doubts, fmt.Sprintf("Nodes of pool %s may be %s, and the dump has none of them: "+
			"make the plan and the dump again, with all nodes.", pool, harm))
	}
	return doubts
}

// nodesAreMissing reports whether the state gives a pool nodes, and the dump none. Then their pods are not known.
func (f *fleet) nodesAreMissing(c *tfplan.Change) bool {
	noneJoined := c.Before.Has("current") && c.Before.Int("current") == 0
	return f.hasPods[f.clusterOf(c)] && f.start.pools[f.id(c.Before.ID())].Running == 0 &&
		len(c.Before.List("instance_ids")) > 0 && !noneJoined
}

// harmToNodes says what a change does to a pool's nodes that could matter to pods, or returns "".
func (r *rehearsal) harmToNodes(c *tfplan.Change, t *trial) string {
	isNew := func(taint any) bool {
		return !slices.ContainsFunc(c.Before.List("node_taints"), func(old any) bool { return reflect.DeepEqual(old, taint) })
	}
	switch {
	case r.start.pools[r.id(c.Before.ID())].Running == 0 && !r.nodesAreMissing(c):
	case r.deletesNodes(c, t):
		return "deleted"
	case c.Action != tfplan.Update:
	case slices.ContainsFunc(c.After.List("node_taints"), isNew):
		return "tainted"
	case slices.Contains(c.Because, "requested_node_labels"):
		return "relabelled"
	}
	return ""
}

// deletesNodes is for a pool whose pods are not known. The autoscaler takes such nodes for idle and removes them, with
// the plan or without, so a comparison with the control is not enough.
func (r *rehearsal) deletesNodes(c *tfplan.Change, t *trial) bool {
	if c.Action != tfplan.Update {
		return c.Deletes()
	}
	shrinks := c.After.Int("instance_count") < c.Before.Int("instance_count") ||
		slices.Contains(c.Because, "update_settings")
	if r.nodesAreMissing(c) {
		return shrinks || replacesNodes(c)
	}
	id := r.id(c.Before.ID())
	deleted := t.outcome.deletedVMs(id)
	return deleted > t.control.deletedVMs(id) || deleted > 0 && shrinks
}

// replacesNodes reports whether a pool has its outdated nodes replaced by the apply.
func replacesNodes(c *tfplan.Change) bool {
	return c.After.Has("batch_size") || c.After.Has("batch_percentage") || c.After.Has("rolling_update")
}

// unknownArguments returns those of a pool that matter and are unknown. The decisive ones could harm what runs now.
func unknownArguments(c *tfplan.Change) (decisive, others []string) {
	for _, name := range c.Unknown {
		switch name {
		case "instance_count", "requested_node_labels", "node_taints", "update_settings", "autoscaling_config", "type",
			"batch_size", "batch_percentage", "rolling_update", "drain", "min_ready_nodes":
			if c.Before != nil {
				decisive = append(decisive, name)
			} else {
				others = append(others, name)
			}
		case "cluster_id": // unless the plan makes that cluster, the pool may leave its pods behind
			if c.Before != nil && c.Cluster == nil {
				decisive = append(decisive, name)
			}
		case "version", "ephemeral_storage_for_containerd":
			if c.Action == tfplan.Update && replacesNodes(c) {
				decisive = append(decisive, name)
			} else {
				others = append(others, name)
			}
		}
	}
	return decisive, others
}

// unmodelledPods names the workloads that the changes disturb, and that depend on something which we cannot see.
func (t *trial) unmodelledPods() (doubts []string) {
	byCause := map[string][]string{}
	for _, cluster := range t.outcome.allClusters() {
		for _, c := range compareWorkloads(t.outcome, t.control, cluster) {
			if !c.endsMore() {
				continue
			}
			for _, cause := range c.NotModelled {
				byCause[cause] = append(byCause[cause], c.Owner.NamespacedName())
			}
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		doubts = append(doubts, fmt.Sprintf("Pods of %s must move, and depend on %s, which is not modelled.",
			JoinNames(slices.Compact(byCause[cause])), cause))
	}
	return doubts
}

// caveats lists what else the verdict does not cover.
func (r *rehearsal) caveats() (caveats []string) {
	if r.in.Plan.Incomplete && !r.incompleteMatters() {
		caveats = append(caveats, incompletePlan)
	}
	for _, c := range r.in.Plan.Changes {
		_, unknown := unknownArguments(c)
		switch {
		case !r.canApply(c):
			caveats = append(caveats, fmt.Sprintf("%s is left out, also of the cost: it is new, and %s unknown until the apply.",
				c.Address, describeUnknown(c)))
		case c.IsPool() && len(unknown) > 0:
			caveats = append(caveats, fmt.Sprintf("%s: %s will be known only during the apply.", c.Address, JoinNames(unknown)))
		}
		if c.ClusterGuessed {
			caveats = append(caveats, c.Address+": its cluster_id is unknown until the apply, and was taken to be that of "+
				c.Cluster.Address+".")
		}
	}
	return append(caveats, r.notModelled...)
}

func describeUnknown(c *tfplan.Change) string {
	if len(c.Unknown) > 1 {
		return strings.Join(c.Unknown, ", ") + " are"
	}
	return strings.Join(c.Unknown, "") + " is"
}
