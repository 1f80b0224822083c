package state

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-crusoe/internal/kube/object"
)

// PodGroup is the pods of one revision that occupy one node, or that have none if Node is empty.
type PodGroup struct {
	Node string
	// Active is in no particular order.
	Active      []*Pod
	Terminating int

	// index is the group's place among the revision's.
	index int
	// workloadPods counts the active pods of the whole workload on the node.
	workloadPods *int
	// first is the lowest deletionRank among Active, or zero if that is not known.
	first deletionRank
}

func (r *Revision) group(node string) *PodGroup {
	if g := r.groupOn[node]; g != nil {
		return g
	}
	w := r.Workload
	if r.groupOn == nil {
		r.groupOn = map[string]*PodGroup{}
	}
	if w.activeOn == nil {
		w.activeOn = map[string]*int{}
	}
	if w.activeOn[node] == nil {
		w.activeOn[node] = new(int)
	}
	g := &PodGroup{Node: node, index: len(r.groups), workloadPods: w.activeOn[node]}
	r.groups, r.groupOn[node] = append(r.groups, g), g
	return g
}

func (g *PodGroup) count(p *Pod, sign int) {
	g.first = deletionRank{}
	switch {
	case p.Terminating():
		g.Terminating += sign
	case sign > 0:
		*g.workloadPods++
		p.groupIndex, g.Active = len(g.Active), append(g.Active, p)
	default:
		*g.workloadPods--
		last := g.Active[len(g.Active)-1]
		last.groupIndex, g.Active[p.groupIndex] = p.groupIndex, last
		g.Active = g.Active[:len(g.Active)-1]
	}
}

// dropGroupIfEmpty is called when a pod has ceased to occupy the node.
func (r *Revision) dropGroupIfEmpty(node string) {
	g := r.groupOn[node]
	if g == nil || len(g.Active)+g.Terminating > 0 {
		return
	}
	last := r.groups[len(r.groups)-1]
	last.index, r.groups[g.index] = g.index, last
	r.groups = r.groups[:len(r.groups)-1]
	delete(r.groupOn, node)
}

// deletionRank orders pods as a ReplicaSet does when it has too many.
type deletionRank struct {
	// progress counts how many hold of bound, running and ready.
	progress     int
	workloadPods int
	readySince   object.Instant
	serial       int64
}

// compareRanks puts first the unbound, the unstarted, the unready, those on crowded nodes, and the newest.
func compareRanks(a, b deletionRank) int {
	switch {
	case a.progress != b.progress:
		return a.progress - b.progress
	case a.workloadPods != b.workloadPods:
		return b.workloadPods - a.workloadPods
	case a.readySince != b.readySince:
		return cmp.Compare(b.readySince, a.readySince)
	}
	return cmp.Compare(b.serial, a.serial)
}

func (g *PodGroup) rank(p *Pod) deletionRank {
	progress := oneIf(p.Node != "") + oneIf(p.Phase == corev1.PodRunning) + oneIf(p.Ready())
	return deletionRank{progress, *g.workloadPods, p.ReadySince, p.Serial}
}

// lowestRank must not be asked of a group with no active pods.
func (g *PodGroup) lowestRank() deletionRank {
	if g.first.serial == 0 {
		g.first = g.rank(g.Active[0])
		for _, p := range g.Active[1:] {
			if rank := g.rank(p); compareRanks(rank, g.first) < 0 {
				g.first = rank
			}
		}
	}
	g.first.workloadPods = *g.workloadPods
	return g.first
}

// ownPodsToDelete is PodsToDelete without the variants.
func (r *Revision) ownPodsToDelete(n int) []*Pod {
	// Each of the first n pods is in one of the first n groups, so only those are looked into.
	groups := make([]*PodGroup, 0, n+1)
	for _, g := range r.groups {
		if len(g.Active) == 0 {
			continue
		}
		rank := g.lowestRank()
		if len(groups) == n && compareRanks(rank, groups[n-1].first) > 0 {
			continue
		}
		i, _ := slices.BinarySearchFunc(groups, rank, func(g *PodGroup, rank deletionRank) int {
			return compareRanks(g.first, rank)
		})
		groups = slices.Insert(groups, i, g)
		groups = groups[:min(n, len(groups))]
	}
	type rankedPod struct {
		pod  *Pod
		rank deletionRank
	}
	var ranked []rankedPod
	for _, g := range groups {
		for _, p := range g.Active {
			ranked = append(ranked, rankedPod{p, g.rank(p)})
		}
	}
	slices.SortFunc(ranked, func(a, b rankedPod) int { return compareRanks(a.rank, b.rank) })
	pods := make([]*Pod, n)
	for i := range pods {
		pods[i] = ranked[i].pod
	}
	return pods
}
