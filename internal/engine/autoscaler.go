package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// The Cluster Autoscaler's defaults, and the range that Crusoe's add-on gives a CMK v1 pool.
const (
	scanInterval   = 10 * time.Second
	unneededTime   = 10 * time.Minute
	delayAfterAdd  = 10 * time.Minute
	firstBackoff   = 5 * time.Minute
	longestBackoff = 30 * time.Minute
	lowUtilization = 0.5
	v1Min, v1Max   = 1, 254

	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	autoscalerName    = "cluster-autoscaler"
)

// autoscaler is what the Cluster Autoscaler remembers between scans. A scan can only find something
// new after a change or when one of its own timers ends, so no other scan is run.
type autoscaler struct {
	// ScanAt is the first scan after the latest change, until it has run.
	ScanAt  time.Time `json:"scan_at,omitzero"`
	LastAdd time.Time `json:"last_add,omitzero"`
	// Unneeded holds, by node name, since when the node could have gone.
	Unneeded map[string]time.Time `json:"unneeded,omitempty"`
	Backoffs map[string]backoff   `json:"backoffs,omitempty"`
	// Complaints are the log lines of the last scan. A line is logged when it first appears.
	Complaints []string `json:"complaints,omitempty"`
}

type backoff struct {
	Until time.Time     `json:"until"`
	Step  time.Duration `json:"step"`
}

// group is a pool that the autoscaler manages.
type group struct {
	*pool
	bounds api.Autoscaling
}

func (w *World) autoscalerBounds(p *pool) (api.Autoscaling, bool) {
	switch {
	case p.Deleting:
	case p.Autoscaling.On():
		return *p.Autoscaling, true
	case !p.v2() && slices.Contains(w.clusterOf(p).AddOns, api.AddOnAutoscaler):
		return api.Autoscaling{Enabled: true, Min: v1Min, Max: v1Max}, true
	}
	return api.Autoscaling{}, false
}

func (w *World) groups(pools []*pool) []group {
	var groups []group
	for _, p := range pools {
		if bounds, ok := w.autoscalerBounds(p); ok {
			groups = append(groups, group{p, bounds})
		}
	}
	return groups
}

// autoscale runs a scan if one is due, and adds the autoscaler's deadlines.
func (w *World) autoscale(k *kubernetes, pools []*pool, d *deadlines) {
	a, groups := &k.Autoscaler, w.groups(pools)
	if len(groups) == 0 {
		*a = autoscaler{}
		return
	}
	if w.reached(a.ScanAt) || a.timerEndsAt(w.Now()) {
		a.ScanAt = time.Time{}
		w.scan(k, pools, groups)
	} else {
		a.ScanAt = nextTick(Epoch, w.Now(), scanInterval)
	}
	d.add(a.ScanAt, "the autoscaler scans", false)
	for _, at := range a.removalTimes() {
		d.add(at, "the autoscaler removes an unneeded node", false)
	}
	for _, b := range a.Backoffs {
		d.add(b.Until, "the autoscaler's back-off ends", true)
	}
}

// removalTimes says, by node name, when each unneeded node may go. Like every timer here they start at a scan, so they end at one.
func (a *autoscaler) removalTimes() map[string]time.Time {
	times := map[string]time.Time{}
	for name, since := range a.Unneeded {
		times[name] = slices.MaxFunc([]time.Time{since.Add(unneededTime), a.LastAdd.Add(delayAfterAdd)}, time.Time.Compare)
	}
	return times
}

func (a *autoscaler) timerEndsAt(now time.Time) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(a.removalTimes())), now.Equal) ||
		slices.ContainsFunc(slices.Collect(maps.Values(a.Backoffs)), func(b backoff) bool { return b.Until.Equal(now) })
}

func (w *World) scan(k *kubernetes, pools []*pool, groups []group) {
	a := &k.Autoscaler
	said := a.Complaints
	a.Complaints = nil
	complain := func(reason, message string) {
		if a.Complaints = append(a.Complaints, message); !slices.Contains(said, message) {
			w.log(k.ClusterID, autoscalerName, reason, message)
		}
	}
	maps.DeleteFunc(a.Backoffs, func(id string, _ backoff) bool {
		return !slices.ContainsFunc(groups, func(g group) bool { return g.ID == id && g.hasShortfall() })
	})
	var skipped []string
	groups = slices.DeleteFunc(groups, func(g group) bool {
		drifted := slices.ContainsFunc(g.VMs, (*vm).drifted)
		if drifted {
			complain("NodeGroupSkipped", "Failed to find readiness information for "+g.ID)
			skipped = append(skipped, "pool "+g.Name+": skipped, since a VM has no Node")
		}
		return drifted
	})
	if left, reasons := w.scaleUp(k, pools, groups); len(left) > 0 {
		message := "pod didn't trigger scale-up: " + strings.Join(append(skipped, reasons...), "; ")
		complain("NotTriggerScaleUp", fmt.Sprintf("%s (%s, such as %s/%s)", message, api.Plural(len(left), "pod"), left[0].Namespace, left[0].Name))
		for _, pod := range left {
			k.Objects.RecordEvent(pod, "NotTriggerScaleUp", message)
		}
	}
	w.removeUnneeded(k, groups)
}
