package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/tfplan"
)

// way is a safer way to make some kinds of change. It is rehearsed as the plan that a user would write for it.
type way struct {
	name string
	// rewrite returns the change as it is made this way, and the steps for that. It returns nil if the way does not apply.
	rewrite func(*tfplan.Change, *trial) (*tfplan.Change, []string)
}

var ways = []way{{"roll", roll}, {"create-first", createFirst}}

// withDefaults is {} as the value of rolling_update or drain.
var withDefaults = map[string]any{}

// leavesOutdated reports whether an update of a pool does not reach nodes that it should.
func (t *trial) leavesOutdated(c *tfplan.Change) bool {
	p := t.outcome.pool(c)
	return c.Action == tfplan.Update && p.Outdated > t.control.pools[p.ID].Outdated
}

func (t *trial) leavesAnyOutdated() bool { return slices.ContainsFunc(t.changes, t.leavesOutdated) }

func roll(c *tfplan.Change, t *trial) (*tfplan.Change, []string) {
	p := t.outcome.pool(c)
	if !t.leavesOutdated(c) || p.Generation < 2 || c.After.Has("rolling_update") {
		return nil, nil
	}
	rolled := *c
	rolled.After = c.After.With("rolling_update", withDefaults)
	return &rolled, []string{fmt.Sprintf("Add rolling_update = {} to %s and apply. Or apply the plan as it is, and then: "+
		"crusoe kubernetes nodepools roll %s", c.Address, shellescape.Quote(p.Name))}
}

func createFirst(c *tfplan.Change, t *trial) (*tfplan.Change, []string) {
	old := t.outcome.start.pools[t.outcome.id(c.Before.ID())]
	alreadySo := c.CreateFirst && c.Before.Has("drain") && c.After.Has("min_ready_nodes") && !c.After.Has("name")
	// CMK v1 has no roll, and its own rotation deletes a node before it adds one.
	renewsNodes := old.Generation == 1 && c.Action == tfplan.Update &&
		(t.leavesOutdated(c) || t.outcome.pool(c).Created > old.Created && t.outcome.deletedVMs(old.ID) > 0)
	// Pods cannot be drained into another cluster.
	sameCluster := c.Cluster == nil && c.After.ClusterID() == c.Before.ClusterID()
	if old.Running == 0 || !sameCluster || alreadySo || c.Action != tfplan.Replace && !renewsNodes {
		return nil, nil
	}
	first := *c
	first.Action, first.CreateFirst = tfplan.Replace, true
	first.After = c.After.With("min_ready_nodes", c.After["instance_count"])
	if name := c.After.String("name"); name == old.Name {
		first.After["name"], first.After["name_prefix"] = nil, name[:min(len(name), maxNamePrefix)]+"-"
	}
	if !c.Before.Has("drain") {
		first.Before = c.Before.With("drain", withDefaults)
	}
	return &first, []string{
		fmt.Sprintf("Leave %s as it was. Add a second pool with the new arguments and another name, and apply.", c.Address),
		fmt.Sprintf(
			"When its nodes are Ready, drain the old pool: crusoe kubernetes nodepools drain %s",
			shellescape.Quote(old.Name),
		),
		fmt.Sprintf("Remove %s from the configuration, and apply.", c.Address),
	}
}

// maxNamePrefix leaves room in a name for the suffix.
const maxNamePrefix = 40

// alternative is a way, and how it went.
type alternative struct {
	*trial
	name  string
	steps []string
}

// tryAlternatives rehearses each way that applies to some change.
func (r *rehearsal) tryAlternatives(ctx context.Context, planned *trial) ([]alternative, error) {
	var alternatives []alternative
	for _, w := range ways {
		changes, steps := w.rewriteAll(planned)
		if len(steps) == 0 {
			continue
		}
		t, err := r.tryAsPlanned(ctx, changes)
		// No other scenario can change the verdict on what is unsafe as planned.
		if err == nil && len(t.scenarios[0].With(api.SeverityError)) == 0 {
			err = r.tryOtherScenarios(ctx, t)
		}
		if err != nil {
			return nil, err
		}
		alternatives = append(alternatives, alternative{t, w.name, steps})
	}
	return alternatives, nil
}

func (w way) rewriteAll(planned *trial) (changes []*tfplan.Change, steps []string) {
	for _, c := range planned.changes {
		rewritten, more := w.rewrite(c, planned)
		changes, steps = append(changes, cmp.Or(rewritten, c)), append(steps, more...)
	}
	return changes, steps
}

// compare sets an alternative beside the plan.
func (r *rehearsal) compare(a alternative, planned *trial) Alternative {
	verdict, reasons := a.verdict("it")
	usual, _ := planned.verdict("it")
	renews := verdict != Unsafe && usual.AtLeast(verdict) && planned.leavesAnyOutdated() && !a.leavesAnyOutdated()
	return Alternative{
		Name:      a.name,
		Verdict:   verdict,
		Reasons:   reasons,
		Helps:     !verdict.AtLeast(usual) || renews,
		Seconds:   a.scenarios[0].Seconds,
		ExtraCost: r.extraCost(a.outcome),
		Steps:     a.steps,
		Findings:  a.scenarios[0].Findings,
	}
}
