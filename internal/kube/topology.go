package kube

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"
)

// ruleKind is in the order in which the scheduler's filters run.
type ruleKind int

const (
	spreadRule ruleKind = iota
	affinityRule
	antiAffinityRule
	residentsRule // another pod's anti-affinity
	softSpreadRule
	preferenceRule
)

// rule is a constraint or preference that depends on how many of some pods each topology domain has.
type rule struct {
	kind   ruleKind
	key    string
	counts map[string]int
	// self is set if the pods being placed are among those counted.
	self   bool
	weight int

	// The rest is for spreading.
	eligible            func(*seat) bool
	maxSkew, minDomains int
	domains             int
	optional            bool // nodes without the key are not penalised
	// histogram has the number of domains at each count, and least is the lowest count in it.
	histogram map[int]int
	least     int
}

// topology is all the rules for placing the pods of one revision.
type topology struct {
	rules []*rule
	// marked has the seats that some rule on hostnames counts a pod on.
	marked []*seat
}

// defaultSpread is the scheduler's, for replicated pods that have no constraints of their own.
var defaultSpread = []corev1.TopologySpreadConstraint{
	{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
	{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
}

func (b *board) topologyFor(r *revision, shape uint64) *topology {
	t, c := &topology{}, b.cluster
	b.addSpreadRules(t, r, shape)
	terms := r.profile().terms
	for _, own := range terms {
		counted := c.selected(own.podSelector)
		if own.kind == affinityRule {
			// Only a pod that meets all the required terms meets any.
			counted = slices.DeleteFunc(counted, func(other *revision) bool {
				return slices.ContainsFunc(terms, func(t term) bool { return t.kind == affinityRule && !c.selects(t.podSelector, other) })
			})
		}
		b.addRule(t, &rule{kind: own.kind, key: own.topologyKey, weight: own.weight}, r, counted)
	}
	for _, other := range c.termsAbout(r) {
		mirror := &rule{kind: preferenceRule, key: other.topologyKey, weight: other.weight}
		switch other.kind {
		case antiAffinityRule:
			mirror.kind = residentsRule
		case affinityRule:
			mirror.weight = 1
		}
		b.addRule(t, mirror, r, []*revision{other.owner})
	}
	slices.SortStableFunc(t.rules, func(a, b *rule) int { return int(a.kind - b.kind) })
	return t
}

// domainQuery identifies a set of eligible nodes, whose domains are counted once for all who ask.
type domainQuery struct {
	shape            uint64
	key, needed      string
	affinity, taints bool
}

func (b *board) addSpreadRules(t *topology, r *revision, shape uint64) {
	f, w := r.profile(), r.owner
	constraints, builtIn := f.spec.TopologySpreadConstraints, false
	if len(constraints) == 0 && (w.Deployment != nil || w.StatefulSet != nil) {
		constraints, builtIn = defaultSpread, true
	}
	for _, constraint := range constraints {
		var needed []string
		for _, sibling := range constraints {
			if !builtIn && sibling.WhenUnsatisfiable == constraint.WhenUnsatisfiable {
				needed = append(needed, sibling.TopologyKey)
			}
		}
		query := domainQuery{
			shape: shape, key: constraint.TopologyKey, needed: strings.Join(needed, " "),
			affinity: ptr.Deref(constraint.NodeAffinityPolicy, "") != corev1.NodeInclusionPolicyIgnore,
			taints:   ptr.Deref(constraint.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor,
		}
		spread := &rule{
			kind: softSpreadRule, key: query.key, optional: builtIn,
			maxSkew: int(constraint.MaxSkew), minDomains: int(ptr.Deref(constraint.MinDomains, 1)),
			eligible: func(s *seat) bool {
				missing := slices.ContainsFunc(needed, func(key string) bool { return !labels.Set(s.Labels).Has(key) })
				return !s.removed && !missing && (!query.affinity || f.selects(s.host)) && (!query.taints || !f.repelledBy(s.Node))
			},
		}
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			spread.kind = spreadRule
		}
		if spread.domains = b.countDomains(query, spread.eligible); spread.domains == 0 && builtIn {
			continue
		}
		var counted []*revision
		switch {
		case builtIn && w.Deployment != nil:
			counted = []*revision{r}
		case builtIn:
			counted = w.Revisions
		default:
			selector := narrowed(selectorOf(constraint.LabelSelector), f.labels, selection.In, constraint.MatchLabelKeys)
			counted = b.cluster.selected(podSelector{labels: selector, namespaces: []string{w.ref.Namespace}})
		}
		b.addRule(t, spread, r, counted)
	}
}

func (b *board) countDomains(query domainQuery, eligible func(*seat) bool) int {
	n, known := b.domains[query]
	if !known {
		values := map[string]bool{}
		for _, s := range b.seats {
			if value, has := s.domain(query.key); has && eligible(s) {
				values[value] = true
			}
		}
		n = len(values)
		b.domains[query] = n
	}
	return n
}

// addRule counts the pods of the counted revisions, for placing those of r.
func (b *board) addRule(t *topology, u *rule, r *revision, counted []*revision) {
	u.counts, u.self = map[string]int{}, slices.Contains(counted, r)
	for _, other := range counted {
		for s, here := range b.residents[other] {
			n := here.active
			if u.eligible == nil {
				// Affinity sees Terminating pods; spreading does not.
				n += here.terminating
			}
			if value, has := s.domain(u.key); has && n > 0 && !s.removed && (u.eligible == nil || u.eligible(s)) {
				u.counts[value] += n
				if u.key == corev1.LabelHostname {
					t.marked = append(t.marked, s)
				}
			}
		}
	}
	if u.kind == spreadRule {
		u.histogram = map[int]int{0: u.domains - len(u.counts)}
		for _, n := range u.counts {
			u.histogram[n]++
		}
		u.findLeast()
	}
	t.rules = append(t.rules, u)
}

func (u *rule) findLeast() {
	for u.domains >= u.minDomains && u.histogram[u.least] == 0 {
		u.least++
	}
}

// place counts one more of the revision's pods on the seat.
func (t *topology) place(s *seat) {
	for _, u := range t.rules {
		value, has := s.domain(u.key)
		if !u.self || !has || u.eligible != nil && !u.eligible(s) {
			continue
		}
		u.counts[value]++
		if u.kind == spreadRule {
			u.histogram[u.counts[value]-1]--
			u.histogram[u.counts[value]]++
			u.findLeast()
		}
	}
}

// refusal runs the filters that look at other pods.
func (t *topology) refusal(s *seat) string {
	for _, u := range t.rules {
		if u.kind >= softSpreadRule {
			break
		}
		value, has := s.domain(u.key)
		n := btoi(has) * u.counts[value]
		// The first of a group that keeps together may go to any domain.
		pioneer := has && u.self && len(u.counts) == 0
		switch {
		case u.kind == spreadRule && !has:
			return refusedSpreadLabel
		case u.kind == spreadRule && n+btoi(u.self)-u.least > u.maxSkew:
			return refusedSpread
		case u.kind == affinityRule && n == 0 && !pioneer:
			return refusedPodAffinity
		case u.kind == antiAffinityRule && n > 0:
			return refusedAntiAffinity
		case u.kind == residentsRule && n > 0:
			return refusedByResidents
		}
	}
	return ""
}

// preferences returns how crowded the seat's domains are, or -1 if it lacks a key
// to spread over, and how much the pod and those already placed want it there.
func (t *topology) preferences(s *seat) (crowding, attraction int64) {
	var sum float64
	unlabelled := false
	for _, u := range t.rules {
		switch value, has := s.domain(u.key); {
		case u.kind == softSpreadRule && has:
			// The conversion forbids a fused multiply-add, which rounds differently on some processors.
			sum += float64(float64(u.counts[value])*math.Log(float64(u.domains+2))) + float64(u.maxSkew-1)
		case u.kind == softSpreadRule:
			unlabelled = unlabelled || !u.optional
		case u.kind == preferenceRule && has:
			attraction += int64(u.weight * u.counts[value])
		}
	}
	if unlabelled {
		return -1, attraction
	}
	return int64(math.Round(sum)), attraction
}

// wideKeys returns the topology keys whose domains can have several nodes.
func (t *topology) wideKeys() []string {
	var keys []string
	for _, u := range t.rules {
		if u.key != corev1.LabelHostname {
			keys = append(keys, u.key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// marks digests the seat's counts under the rules on hostnames. It is zero if they all are.
func (t *topology) marks(s *seat) uint64 {
	var h uint64
	for i, u := range t.rules {
		if u.key == corev1.LabelHostname && u.counts[s.Name] > 0 {
			h = (h ^ uint64(i)<<32 ^ uint64(u.counts[s.Name])) * hashPrime
		}
	}
	return h
}
