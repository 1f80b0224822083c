package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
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
		return !slices.ContainsFunc(groups, func(g group) bool { return g.ID == id && g.short() })
	})
	groups = slices.DeleteFunc(groups, func(g group) bool {
		drifted := slices.ContainsFunc(g.VMs, (*vm).drifted)
		if drifted {
			complain("NodeGroupSkipped", "Failed to find readiness information for "+g.ID)
		}
		return drifted
	})
	if left, why := w.scaleUp(k, pools, groups); len(left) > 0 {
		message := "pod didn't trigger scale-up: " + why
		complain("NotTriggerScaleUp", fmt.Sprintf("%s (%s/%s and %d more)", message, left[0].Namespace, left[0].Name, len(left)-1))
		for _, pod := range left {
			k.Objects.RecordEvent(pod, "NotTriggerScaleUp", message)
		}
	}
	w.removeUnneeded(k, groups)
}

// templateNode is the autoscaler's picture of the next node of a pool.
func (w *World) templateNode(p *pool) *kube.Node {
	labels := p.labels()
	if p.count((*vm).joined) == 0 && w.standing(templateWithoutLabels, p.ID) {
		labels = nil
	}
	return w.newNode(p, "template-"+p.ID[:tagLength], labels)
}

// upcomingNodes are those that pending pods can count on. A pool whose VMs fail to join has none.
func upcomingNodes(pools []*pool) []*kube.Node {
	var nodes []*kube.Node
	for _, p := range pools {
		for _, v := range p.where(func(v *vm) bool { return v.joining() && p.JoinFailed.IsZero() && !p.Deleting }) {
			nodes = append(nodes, v.Node)
		}
	}
	return nodes
}

// option is a way to make room for pending pods.
type option struct {
	group
	kube.Packing
}

// cost ranks options by what they buy for each pod that they place: GPUs first, so that a pod which needs none wakes no GPU pool.
func (o option) cost(of func(api.InstanceType) int) float64 {
	return float64(o.NewNodes*of(o.instanceType())) / float64(len(o.Placed))
}

func compareOptions(a, b option) int {
	gpus, cores := func(t api.InstanceType) int { return t.GPUs }, func(t api.InstanceType) int { return t.CPUCores }
	return cmp.Or(cmp.Compare(a.cost(gpus), b.cost(gpus)), cmp.Compare(a.cost(cores), b.cost(cores)))
}

// scaleUp raises the count of one pool for the pending pods. If none can help, it returns the pods and why.
func (w *World) scaleUp(k *kubernetes, pools []*pool, groups []group) (left []kube.Ref, why string) {
	pending, upcoming := k.Objects.Unschedulable(), upcomingNodes(pools)
	if len(pending) == 0 {
		return nil, ""
	}
	if left = k.Objects.Pack(pending, upcoming, nil, 0).Left; len(left) == 0 {
		return nil, ""
	}
	var options []option
	why = "no node group can be scaled"
	for _, g := range groups {
		have := g.count((*vm).counts)
		if g.short() {
			have = g.count((*vm).serves)
		}
		room := min(g.bounds.Max, g.Count+w.clusterOf(g.pool).room()) - have
		if room <= 0 {
			why = "max node group size reached"
			continue
		}
		switch packing := k.Objects.Pack(pending, upcoming, w.templateNode(g.pool), room); {
		case packing.NewNodes == 0:
			why = packing.Reason
		case g.short():
			w.backOff(k, g)
			why = "in backoff after failed scale-up"
		case g.Task != nil:
			why = "the node group is busy"
		default:
			options = append(options, option{g, packing})
		}
	}
	if len(options) == 0 {
		return left, why
	}
	best := slices.MinFunc(options, compareOptions)
	count := best.count((*vm).counts) + best.NewNodes
	message := fmt.Sprintf("pod triggered scale-up: pool %s from %d to %d (max: %d)", best.Name, best.Count, count, best.bounds.Max)
	w.log(k.ClusterID, autoscalerName, "TriggeredScaleUp", message+", for "+api.Plural(len(best.Placed), "pending pod"))
	for _, pod := range best.Placed {
		k.Objects.RecordEvent(pod, "TriggeredScaleUp", message)
	}
	k.Autoscaler.LastAdd = w.Now()
	w.setCount(best.pool, count)
	w.wake(kindPool, best.ID)
	return nil, ""
}

// backOff leaves a pool alone that could not add the nodes it was asked for. Its count stays
// raised, which is ours: the pool then keeps trying, and its health says what is wrong.
func (w *World) backOff(k *kubernetes, g group) {
	a := &k.Autoscaler
	b := a.Backoffs[g.ID]
	if b.Until.After(w.Now()) {
		return
	}
	b.Step = min(max(2*b.Step, firstBackoff), longestBackoff)
	b.Until = w.Now().Add(b.Step)
	if a.Backoffs == nil {
		a.Backoffs = map[string]backoff{}
	}
	a.Backoffs[g.ID] = b
	w.log(k.ClusterID, autoscalerName, "ScaleUpFailed", fmt.Sprintf("pool %s could not add nodes (%s); backing off for %s", g.Name, g.issues()[0].Code, api.FormatDuration(b.Step)))
}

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
		if g.count((*vm).counts) <= g.bounds.Min {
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
		have := c.count((*vm).counts)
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
