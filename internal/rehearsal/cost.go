package rehearsal

import (
	"maps"
	"math"
	"slices"

	"terraform-provider-crusoe/internal/api"
)

func toCents(amount float64) float64 { return math.Round(amount*100) / 100 }

// runningVMs counts them by instance type.
func runningVMs(pools map[string]api.PoolImpact) map[string]int {
	running := map[string]int{}
	for _, p := range pools {
		if p.Running > 0 {
			running[p.Type] += p.Running
		}
	}
	return running
}

func (r *rehearsal) cost(t *trial) Cost {
	// What the autoscaler would do to an untouched pool anyway is not the plan's doing.
	after := maps.Clone(t.outcome.pools)
	for id, p := range after {
		if control, exists := t.control.pools[id]; exists && control.Running == p.Running {
			after[id] = r.start.pools[id]
		}
	}
	prices, unpriced := r.in.Prices, map[string]bool{}
	perHour := func(clusters int, pools map[string]api.PoolImpact) float64 {
		total, running := float64(clusters)*prices.Cluster(), runningVMs(pools)
		for _, instanceType := range slices.Sorted(maps.Keys(running)) {
			price, known := prices.VM(instanceType)
			total += price * float64(running[instanceType])
			if !known {
				unpriced[instanceType] = true
			}
		}
		return toCents(total)
	}
	cost := Cost{Currency: prices.Currency, Source: prices.Source, Date: prices.Date}
	cost.PerHour.Before = perHour(len(r.start.Clusters), r.start.pools)
	cost.PerHour.After = perHour(len(t.outcome.Clusters), after)
	cost.Unpriced = orEmpty(slices.Sorted(maps.Keys(unpriced)))
	return cost
}

// extraCost is what an outcome's VMs cost on the way, beyond those that run at its end.
func (r *rehearsal) extraCost(o *outcome) float64 {
	total, running := 0.0, runningVMs(o.pools)
	for _, instanceType := range slices.Sorted(maps.Keys(o.VMSeconds)) {
		price, _ := r.in.Prices.VM(instanceType) // the report names what is unpriced
		used := o.VMSeconds[instanceType] - r.start.VMSeconds[instanceType]
		total += price * float64(used-int64(running[instanceType]*seconds(o.duration()))) / 3600
	}
	return toCents(max(0, total))
}
