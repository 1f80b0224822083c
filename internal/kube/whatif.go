package kube

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const annotationSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// Unschedulable returns the Pending pods that no node fits, but for those of DaemonSets.
func (c *Cluster) Unschedulable() []Ref {
	var refs []Ref
	for r := range c.revisions() {
		if r.Unfit == "" {
			continue
		}
		for _, p := range r.pods() {
			if p.waiting() {
				refs = append(refs, p.ref())
			}
		}
	}
	slices.SortFunc(refs, compareRefs)
	return refs
}

// Packing is what new nodes would do for some Pending pods.
type Packing struct {
	NewNodes int
	// Placed are the pods that would go on new nodes, and Left those that would go nowhere.
	Placed, Left []Ref
	// Reason is why the first of Left gets no new node.
	Reason string
}

// Pack places the pods, largest first, on the upcoming nodes and then on as few
// copies of template as it can, at most limit. The template may be nil.
func (c *Cluster) Pack(pods []Ref, upcoming []*Node, template *Node, limit int) Packing {
	b := c.newBoard()
	b.firstFit = true
	for _, s := range b.seats {
		s.closed = true
	}
	for _, n := range slices.SortedFunc(slices.Values(upcoming), func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) }) {
		b.imagine(n)
	}
	firstNew := len(b.seats)

	var result Packing
	var ranking *ranking
	var current *revision
	reasons := map[*revision]string{}
	for _, p := range c.largestFirst(pods) {
		if _, hopeless := reasons[p.rev]; hopeless {
			result.Left = append(result.Left, p.ref())
			continue
		}
		if p.rev != current {
			ranking, current = b.rank(p.rev), p.rev
		}
		s, reason := ranking.best(), ""
		if s == nil && template != nil {
			s = b.imagine(template)
			ranking = b.rank(p.rev)
			reason = cmp.Or(s.refusal(p.rev.profile()), ranking.topology.refusal(s))
			if reason == "" && result.NewNodes >= limit {
				reason = "max node group size reached"
			}
			if reason != "" {
				b.setRemoved(s, true)
				s = nil
			} else {
				result.NewNodes++
			}
		}
		if s == nil {
			reasons[p.rev] = strings.ReplaceAll(reason, "\n", ", ")
			result.Left = append(result.Left, p.ref())
			continue
		}
		ranking.place(p.rev, s)
		if s.index >= firstNew {
			result.Placed = append(result.Placed, p.ref())
		}
	}
	slices.SortFunc(result.Placed, compareRefs)
	slices.SortFunc(result.Left, compareRefs)
	if len(result.Left) > 0 {
		result.Reason = reasons[c.pod(result.Left[0]).rev]
	}
	return result
}

func (c *Cluster) largestFirst(refs []Ref) []*pod {
	var pods []*pod
	for _, ref := range refs {
		if p := c.pod(ref); p != nil {
			pods = append(pods, p)
		}
	}
	slices.SortFunc(pods, func(p, q *pod) int {
		a, b := p.rev.profile(), q.rev.profile()
		return cmp.Or(cmp.Compare(b.gpus, a.gpus), cmp.Compare(b.requests.cpu, a.requests.cpu),
			cmp.Compare(b.requests.memory, a.requests.memory), cmp.Compare(p.rev.Serial, q.rev.Serial), oldestFirst(p, q))
	})
	return pods
}

// imagine adds a Ready copy of the node, with a name of its own and the DaemonSet pods that it would get.
func (b *board) imagine(like *Node) *seat {
	n := *like
	n.Name = "imagined/" + strconv.Itoa(len(b.seats))
	n.Labels = labels.Merge(like.Labels, labels.Set{corev1.LabelHostname: n.Name})
	n.Taints = slices.DeleteFunc(slices.Clone(like.Taints), func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeUnreachable || t.Key == corev1.TaintNodeNotReady
	})
	s := b.addSeat(newHost(&n))
	for _, w := range b.cluster.state.Workloads {
		if w.DaemonSet == nil || w.Deleted {
			continue
		}
		f := w.newest().profile()
		if _, create := daemonBelongs(f, s.host); create && s.refusal(f) == "" {
			b.move(w.newest(), s, false, 1)
		}
	}
	return s
}

// Utilization is the share of a node that is requested, as the Cluster Autoscaler
// has it: of GPUs on a GPU node, and otherwise of CPU or memory, whichever is more.
func (c *Cluster) Utilization(node string) float64 {
	h := c.host(node)
	if h == nil {
		return 0
	}
	var used amounts
	for _, p := range c.byNode[node] {
		if p.active() {
			used.add(p.rev.profile().requests, 1)
		}
	}
	if gpus := h.capacity.gpus(); gpus > 0 {
		return share(used.gpus(), gpus)
	}
	return max(share(used.cpu, h.capacity.cpu), share(used.memory, h.capacity.memory))
}

// Removable returns, in order, those candidates that can all go together: their
// pods may be evicted, and fit on the nodes that stay.
func (c *Cluster) Removable(candidates []string) []string {
	if len(candidates) == 0 {
		return nil
	}
	b, g := c.newBoard(), c.newGuard()
	guests := map[*seat][]*pod{}
	var removable []string
	for _, name := range candidates {
		s := b.byName[name]
		if s == nil || s.removed {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(c.byNode[name]), func(p *pod) bool { return p.daemon() || !p.active() })
		permitted := 0
		for permitted < len(own) && own[permitted].movable() && len(g.permit(own[permitted])) == 0 {
			permitted++
		}
		if permitted == len(own) && b.vacate(s, slices.Concat(own, guests[s]), guests) {
			removable = append(removable, name)
			continue
		}
		for _, p := range own[:permitted] {
			g.refund(p)
		}
	}
	return removable
}

func (p *pod) movable() bool {
	if safe, said := p.rev.Template.Annotations[annotationSafeToEvict]; said {
		return safe != "false"
	}
	return p.rev.owner.Pod == nil && p.rev.Template.Spec.NodeName == ""
}

// vacate removes the seat and adds its pods to the guests of others, or reports false and changes nothing.
func (b *board) vacate(s *seat, pods []*pod, guests map[*seat][]*pod) bool {
	b.setRemoved(s, true)
	var homes []*seat
	var ranking *ranking
	for i, p := range pods {
		if i == 0 || p.rev != pods[i-1].rev {
			ranking = b.rank(p.rev)
		}
		home := ranking.best()
		if home == nil {
			for j, home := range homes {
				b.move(pods[j].rev, home, false, -1)
			}
			b.setRemoved(s, false)
			return false
		}
		ranking.place(p.rev, home)
		homes = append(homes, home)
	}
	for i, home := range homes {
		guests[home] = append(guests[home], pods[i])
	}
	return true
}
