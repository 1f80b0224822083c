package engine

import (
	"strings"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
)

// continueDrains evicts what the budgets allow now, and reports whether that was anything.
func (w *World) continueDrains(k *kubernetes) (evicted bool) {
	for _, draining := range k.draining {
		p, v := draining.pool, draining.vm
		endRequest := func() {
			w.editPool(p)
			v.Evicting = time.Time{}
		}
		if !v.Evicting.IsZero() && (!v.Registered || !v.Node.Unschedulable) {
			endRequest()
		}
		removing, requested := v.Drain != nil && v.Registered && !p.Deleting, !v.Evicting.IsZero()
		if !removing && !requested {
			continue
		}
		result := k.drain(v)
		evicted = evicted || result.Evicted > 0
		if result.Left == 0 && requested {
			endRequest()
			w.logVM(p, v, api.EventDrained, "no pod is left to evict")
		}
		if result.Left == 0 && removing {
			w.wake(kindPool, p.ID)
		}
	}
	return evicted
}

func (k *kubernetes) drain(v *vm) kube.DrainResult {
	if v.Drain != nil {
		return k.Objects.Drain(v.name(), v.Drain.Deadline.Add(-drainLimit))
	}
	return k.Objects.Drain(v.name(), v.Evicting)
}

// evict evicts what it can from a node, and says how many pods stay and what keeps them.
func (k *kubernetes) evict(v *vm) (left int, blockers string) {
	result := k.drain(v)
	if len(result.BlockedBy) > 0 {
		blockers = ", held by the disruption budget " + strings.Join(result.BlockedBy, ", ")
	}
	return result.Left, blockers
}

// deletePods removes the pods of VMs that are about to go.
func (w *World) deletePods(p *pool, vms []*vm, why string) {
	if k := w.busyKubernetes(p.ClusterID); k != nil {
		for _, v := range vms {
			k.Objects.DeletePodsOn(v.name(), why)
		}
	}
}
