package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// removal is a node that the autoscaler could remove.
type removal struct {
	group
	vm          *vm
	utilization float64
}

// removableNodes returns the little-used nodes whose pods can all move, least used first.
func (s *simulation) removableNodes(groups []group) []removal {
	if s.removable != nil {
		return *s.removable
	}
	candidates := map[string]removal{}
	var names []string
	for _, g := range groups {
		if g.count((*vm).active) <= g.bounds.Min {
			continue
		}
		for _, v := range g.VMs {
			if !v.ready() || v.Drain != nil || v.Node.GPUsPending || v.Node.Annotations[scaleDownDisabled] == "true" {
				continue
			}
			if use := s.objects.Utilization(v.name()); use < lowUtilization {
				candidates[v.name()], names = removal{g, v, use}, append(names, v.name())
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Compare(candidates[a].utilization, candidates[b].utilization)
	})
	var removable []removal
	for _, name := range s.objects.Removable(names) {
		removable = append(removable, candidates[name])
	}
	s.removable = &removable
	return removable
}

// removeUnneeded removes the nodes that could have gone for long enough.
func (w *World) removeUnneeded(k *kubernetes, groups []group) {
	a, removable := &k.Autoscaler, k.simulation().removableNodes(groups)
	unneeded := map[string]time.Time{}
	for _, r := range removable {
		unneeded[r.vm.name()] = cmp.Or(a.Unneeded[r.vm.name()], w.Now())
	}
	a.Unneeded = unneeded
	for _, r := range removable {
		name := r.vm.name()
		if !w.reached(a.removalTime(a.Unneeded[name])) || r.Task != nil {
			continue
		}
		have := r.count((*vm).active)
		if have <= r.bounds.Min {
			continue
		}
		message := fmt.Sprintf("removing %s from pool %s: under %.0f%% use for %s",
			name, r.Name, lowUtilization*100, api.FormatDuration(unneededTime))
		fields := r.eventFields()
		fields.Node = name
		w.logAutoscaler(k, api.EventScaleDown, fields, message)
		w.resize(r.group, min(r.Count, max(r.Count, have)-1))
		w.startDrain(r.pool, r.vm, "the autoscaler: it is not needed", false)
		delete(a.Unneeded, name)
	}
}
