package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// removeUnneeded removes the nodes that have been little used for long enough, and whose pods can move.
func (w *World) removeUnneeded(k *kubernetes, groups []group) {
	type candidate struct {
		group
		vm  *vm
		use float64
	}
	candidates := map[string]candidate{}
	var names []string
	for _, g := range groups {
		if g.count((*vm).active) <= g.bounds.Min {
			continue
		}
		for _, v := range g.where(func(v *vm) bool {
			return v.ready() && v.Drain == nil && v.Node.Annotations[scaleDownDisabled] != "true"
		}) {
			if use := k.Objects.Utilization(v.name()); use < lowUtilization {
				candidates[v.name()], names = candidate{g, v, use}, append(names, v.name())
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(candidates[a].use, candidates[b].use) })
	names = k.Objects.Removable(names)

	a := &k.Autoscaler
	unneeded := map[string]time.Time{}
	for _, name := range names {
		unneeded[name] = cmp.Or(a.Unneeded[name], w.Now())
	}
	a.Unneeded = unneeded
	times := a.removalTimes()
	for _, name := range names {
		c := candidates[name]
		have := c.count((*vm).active)
		if !w.reached(times[name]) || c.Task != nil || have <= c.bounds.Min {
			continue
		}
		w.log(k.ClusterID, autoscalerName, "ScaleDown", fmt.Sprintf("removing %s from pool %s: under %.0f%% use for %s", name, c.Name, lowUtilization*100, api.FormatDuration(unneededTime)))
		w.setCount(c.pool, min(c.Count, max(c.Count, have)-1))
		w.startDrain(c.pool, c.vm, "the autoscaler: it is not needed", false)
		w.wake(kindPool, c.ID)
		delete(a.Unneeded, name)
	}
}
