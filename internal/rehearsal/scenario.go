package rehearsal

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/tfplan"
)

// scenario is a set of circumstances in which a plan may be applied.
type scenario struct {
	name string
	// condition completes "If ...".
	condition string
	// prepare, if set, runs before the apply.
	prepare func(context.Context, *apply) error
	// canDiffer reports, from how things went as planned, whether they could go otherwise here.
	canDiffer func(*outcome) bool
}

var (
	asPlanned = &scenario{name: AsPlanned, condition: "machines are to be had"}
	noSpare   = &scenario{
		name:      "no-spare",
		condition: "there are no spare machines",
		prepare:   func(ctx context.Context, a *apply) error { return a.limitCapacity(ctx, a.start.pools) },
		canDiffer: (*outcome).createdVMs,
	}
	soldOut = &scenario{
		name:      "sold-out",
		condition: "no new machine can be had",
		prepare:   func(ctx context.Context, a *apply) error { return a.limitCapacity(ctx, nil) },
		canDiffer: (*outcome).createdVMs,
	}
	joinFailure = &scenario{
		name:      "join-failure",
		condition: "the first new node never joins",
		prepare:   func(ctx context.Context, a *apply) error { return a.failFirstJoins(ctx) },
		canDiffer: (*outcome).createdVMs,
	}
	nodeLoss = &scenario{
		name:      "node-loss",
		condition: "the busiest node is lost afterwards",
		canDiffer: func(o *outcome) bool {
			return slices.ContainsFunc(o.changedPools(), func(p api.PoolImpact) bool { return p.Running > 0 })
		},
	}

	allScenarios = []*scenario{asPlanned, noSpare, soldOut, joinFailure, nodeLoss}
)

// AsPlanned is the name of the scenario in which nothing else goes wrong.
const AsPlanned = "as-planned"

// ScenarioNames lists them all.
func ScenarioNames() []string {
	var names []string
	for _, s := range allScenarios {
		names = append(names, s.name)
	}
	return names
}

// pickScenarios leaves out as-planned, which always runs. Without it no plan could be found unsafe.
func pickScenarios(names []string) ([]*scenario, error) {
	wanted := map[string]bool{}
	for _, name := range names {
		name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
		if !slices.Contains(ScenarioNames(), name) {
			return nil, errors.New(api.Unknown("scenario", name, ScenarioNames()))
		}
		wanted[name] = true
	}
	return slices.DeleteFunc(slices.Clone(allScenarios), func(s *scenario) bool {
		return s == asPlanned || len(names) > 0 && !wanted[s.name]
	}), nil
}

// play runs a scenario from the start, on a fork of its own.
func (r *rehearsal) play(ctx context.Context, s *scenario, changes []*tfplan.Change, applied bool) (*outcome, error) {
	a, err := newApply(ctx, r.world, outcome{
		fleet:   r.fleet,
		changes: changes,
		applied: applied,
		created: map[*tfplan.Change]string{},
	})
	if err == nil && s.prepare != nil {
		err = s.prepare(ctx, a)
	}
	if err == nil && applied {
		err = a.run(ctx)
	}
	if err != nil {
		return nil, err
	}
	return a.finish(ctx)
}

// vary runs another scenario than as-planned, given how that one ended.
func (r *rehearsal) vary(ctx context.Context, s *scenario, usual *outcome) (*outcome, error) {
	if s != nodeLoss {
		return r.play(ctx, s, usual.changes, usual.applied)
	}
	a, err := newApply(ctx, usual.world, *usual)
	if err != nil {
		return nil, err
	}
	for _, p := range usual.changedPools() {
		if p.Busiest == "" {
			continue
		}
		if _, err := a.controls.TriggerEvent(ctx, api.EventRequest{Kind: "delete_vm", Node: p.Busiest}); err != nil {
			return nil, err
		}
	}
	return a.finish(ctx)
}

// limitCapacity leaves room for the VMs that run in some pools, and for no other.
func (a *apply) limitCapacity(ctx context.Context, pools map[string]api.PoolImpact) error {
	limits := map[api.LimitKey]int{}
	for _, p := range a.start.pools {
		limits[api.LimitKey{Kind: api.Capacity, Type: p.Type}] = 0
	}
	for _, c := range a.changes {
		if instanceType := c.After.String("type"); c.IsPool() && instanceType != "" {
			limits[api.LimitKey{Kind: api.Capacity, Type: instanceType}] = 0
		}
	}
	for _, p := range pools {
		limits[api.LimitKey{Kind: api.Capacity, Type: p.Type, Scope: p.Location}] += p.Running
	}
	inOrder := func(a, b api.LimitKey) int { return strings.Compare(a.Type+" "+a.Scope, b.Type+" "+b.Scope) }
	for _, key := range slices.SortedFunc(maps.Keys(limits), inOrder) {
		// A type that does not exist is refused here, and then again to the pool, which is where that belongs.
		err := a.controls.SetLimit(ctx, api.Limit{LimitKey: key, Nodes: limits[key]})
		if refused := api.StatusOf(err)/100 == 4; err != nil && !refused {
			return err
		}
	}
	return nil
}

// failFirstJoins makes the first new VM of each changed pool fail to join. For pools that do not exist yet, see
// apply.create.
func (a *apply) failFirstJoins(ctx context.Context) error {
	a.firstJoinsFail = true
	for _, c := range a.changes {
		if c.IsPool() && c.Action == tfplan.Update {
			if _, err := a.failOneJoin(ctx, a.id(c.Before.ID())); err != nil {
				return err
			}
		}
	}
	return nil
}

// failOneJoin strikes the next VM of a pool, or with "" of any.
func (a *apply) failOneJoin(ctx context.Context, poolID string) (api.Fault, error) {
	return a.controls.AddFault(ctx, api.Fault{Kind: "join_failure", NodePoolID: poolID, Times: 1})
}
