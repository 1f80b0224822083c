package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The scheduler's reasons for refusing a node, in the order of its filters.
const (
	refusedCordon       = "node(s) were unschedulable"
	refusedTaint        = "node(s) had untolerated taint(s)"
	refusedAffinity     = "node(s) didn't match Pod's node affinity/selector"
	refusedPorts        = "node(s) didn't have free ports for the requested pod ports"
	refusedSpread       = "node(s) didn't match pod topology spread constraints"
	refusedSpreadLabel  = refusedSpread + " (missing required label)"
	refusedPodAffinity  = "node(s) didn't match pod affinity rules"
	refusedAntiAffinity = "node(s) didn't match pod anti-affinity rules"
	refusedByResidents  = "node(s) didn't satisfy existing pods anti-affinity rules"
	refusedOtherNode    = "node(s) didn't satisfy plugin(s) [NodeAffinity]"
	refusedClosed       = "node(s) were not considered"
)

// board is the scheduler's own picture of the nodes and what is on them. Changing
// it leaves the cluster as it is, so it also serves the autoscaler's what-ifs.
type board struct {
	cluster *Cluster
	seats   []*seat
	byName  map[string]*seat
	// residents counts each revision's pods on each node.
	residents map[*revision]map[*seat]residence
	// firstFit fills nodes in order, instead of scoring them.
	firstFit bool

	// changes lists the seats in the order that they changed, for rankings to catch up with.
	changes  []*seat
	rankings map[rankingKey]*ranking
	domains  map[domainQuery]int
}

type residence struct{ active, terminating int }

// seat is a node on a board.
type seat struct {
	*host
	index int
	// named is set if the node has a hostname label.
	named        bool
	used, scored amounts
	ports        []corev1.ContainerPort
	// A closed seat takes no more pods. A removed one is also no topology domain.
	closed, removed bool
}

func (c *Cluster) newBoard() *board {
	hosts := c.nodes().hosts
	b := &board{
		cluster: c, byName: make(map[string]*seat, len(hosts)), residents: map[*revision]map[*seat]residence{},
		rankings: map[rankingKey]*ranking{}, domains: map[domainQuery]int{},
	}
	for _, h := range hosts {
		s := b.addSeat(h)
		for _, p := range c.byNode[h.Name] {
			if p.occupying() {
				b.move(p.rev, s, p.terminating(), 1)
			}
		}
	}
	b.changes = nil
	return b
}

func (b *board) addSeat(h *host) *seat {
	s := &seat{host: h, index: len(b.seats)}
	_, s.named = h.Labels[corev1.LabelHostname]
	b.seats, b.byName[h.Name] = append(b.seats, s), s
	b.changes = append(b.changes, s)
	clear(b.domains)
	return s
}

func (b *board) setRemoved(s *seat, removed bool) {
	s.closed, s.removed = removed, removed
	b.changes = append(b.changes, s)
	clear(b.domains)
}

// move puts one pod of r on the seat, or takes one off if sign is -1.
func (b *board) move(r *revision, s *seat, terminating bool, sign int) {
	f := r.profile()
	s.used.add(f.requests, int64(sign))
	s.scored.add(amounts{cpu: f.scored.cpu, memory: f.scored.memory}, int64(sign))
	for _, port := range f.hostPorts {
		if sign > 0 {
			s.ports = append(s.ports, port)
		} else if i := slices.Index(s.ports, port); i >= 0 {
			s.ports = slices.Delete(s.ports, i, i+1)
		}
	}
	if b.residents[r] == nil {
		b.residents[r] = map[*seat]residence{}
	}
	here := b.residents[r][s]
	if terminating {
		here.terminating += sign
	} else {
		here.active += sign
	}
	b.residents[r][s] = here
	b.changes = append(b.changes, s)
}

// refusal runs the filters that look at one node alone. Several reasons come on a line each.
func (s *seat) refusal(f *profile) string {
	switch {
	case s.closed:
		return refusedClosed
	case s.Unschedulable && !f.tolerates(&corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}):
		return refusedCordon
	case f.repelledBy(s.Node):
		return refusedTaint
	case !f.selects(s.host):
		return refusedAffinity
	case slices.ContainsFunc(f.hostPorts, s.portTaken):
		return refusedPorts
	}
	var reasons []string
	for _, name := range s.capacity.lacking(s.used, f.requests) {
		if name == corev1.ResourcePods {
			reasons = append(reasons, "Too many pods")
		} else {
			reasons = append(reasons, "Insufficient "+string(name))
		}
	}
	return strings.Join(reasons, "\n")
}

func (s *seat) portTaken(want corev1.ContainerPort) bool {
	tcp := func(p corev1.ContainerPort) bool { return p.Protocol == "" || p.Protocol == corev1.ProtocolTCP }
	everywhere := func(p corev1.ContainerPort) bool { return p.HostIP == "" || p.HostIP == "0.0.0.0" }
	return slices.ContainsFunc(s.ports, func(p corev1.ContainerPort) bool {
		return p.HostPort == want.HostPort && (p.Protocol == want.Protocol || tcp(p) && tcp(want)) &&
			(p.HostIP == want.HostIP || everywhere(p) || everywhere(want))
	})
}

// domain is the seat's value of a topology key. Each node is its own hostname domain.
func (s *seat) domain(key string) (string, bool) {
	if key == corev1.LabelHostname {
		return s.Name, s.named
	}
	value, has := s.Labels[key]
	return value, has
}
