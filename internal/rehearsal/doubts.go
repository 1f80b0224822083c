package rehearsal

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/tfplan"
)

// doubts lists why we cannot tell whether some changes are safe.
func (r *rehearsal) doubts(t *trial) []string {
	var doubts []string
	if r.in.Plan.Incomplete {
		doubts = append(doubts, "The plan is incomplete, so another must follow, and that one was not rehearsed.")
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
	if harm := r.harmToNodes(c, t); harm != "" && !r.hasPods[r.id(c.Before.ClusterID())] {
		doubts = append(doubts, fmt.Sprintf("Nodes of pool %s are %s, and no pods of its cluster were given: "+
			"pass kubectl's dump with --cluster.", c.Before.String("name"), harm))
	}
	return doubts
}

// harmToNodes says what a change does to a pool's nodes that could matter to pods, or returns "".
func (r *rehearsal) harmToNodes(c *tfplan.Change, t *trial) string {
	id := r.id(c.Before.ID())
	isNew := func(taint any) bool {
		return !slices.ContainsFunc(c.Before.List("node_taints"), func(old any) bool { return reflect.DeepEqual(old, taint) })
	}
	switch {
	case r.start.pools[id].Running == 0:
	case t.outcome.deletedVMs(id) > t.control.deletedVMs(id):
		return "deleted"
	case c.Action != tfplan.Update:
	case slices.ContainsFunc(c.After.List("node_taints"), isNew):
		return "tainted"
	case slices.Contains(c.Because, "requested_node_labels"):
		return "relabelled"
	}
	return ""
}

// unknownArguments returns those of a pool that matter and are unknown. The decisive ones could harm what runs now.
func unknownArguments(c *tfplan.Change) (decisive, others []string) {
	replacesNodes := c.After.Has("batch_size") || c.After.Has("batch_percentage") || c.After.Has("rolling_update")
	for _, name := range c.Unknown {
		switch name {
		case "instance_count", "requested_node_labels", "node_taints", "update_settings", "autoscaling_config", "type",
			"batch_size", "batch_percentage", "rolling_update", "drain", "min_ready_nodes":
			if c.Before != nil {
				decisive = append(decisive, name)
			} else {
				others = append(others, name)
			}
		case "version", "ephemeral_storage_for_containerd":
			if c.Action == tfplan.Update && replacesNodes {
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
		with, without := courses(t.outcome, t.control, cluster)
		for i, c := range with {
			for _, cause := range c.NotModelled {
				if c.ended() > without[i].ended() {
					byCause[cause] = append(byCause[cause], c.Owner.NamespacedName())
				}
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
			caveats = append(
				caveats,
				fmt.Sprintf("%s: its cluster_id is unknown until the apply, and was taken to be that of %s.",
					c.Address, c.Cluster.Address),
			)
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
