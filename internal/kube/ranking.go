package kube

import (
	"container/heap"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// ranking finds the best node for a pod without looking at every node.
//
// It sorts the nodes into classes whose members every filter and every score
// treats alike, except the score for free resources, by which each class is a
// heap. So only the top of each class can win, and there are few classes: about
// one for each zone and each count of replicas on a node. Revisions that ask the
// same of a node share a ranking, and move only the nodes where their pods are.
type ranking struct {
	board     *board
	profile   *profile
	preferred *nodeaffinity.PreferredSchedulingTerms
	wideKeys  []string

	topology *topology
	entries  []*entry // by seat index
	classes  []*class
	byKey    map[classKey]*class
	// marked has the entries whose class depends on the present topology.
	marked []*entry
	// seen is how many of the board's changes the classes reflect.
	seen int
}

type rankingKey struct {
	shape    uint64
	wideKeys string
}

// traits are what does not change about a node while pods are placed.
type traits struct {
	domains string
	// aversion counts untolerated PreferNoSchedule taints; affinity sums the weights of preferred node affinity.
	aversion, affinity int64
}

type classKey struct {
	refusal string
	traits
	marks uint64
}

type entry struct {
	// room and order are all that a heap compares. order repeats the seat's index to save a cache miss.
	room   int64
	order  int
	at     int // index in class
	class  *class
	seat   *seat
	traits traits
	marked bool
}

// class is a heap of entries, with the most room on top.
type class struct {
	key     classKey
	entries []*entry
}

func (c *class) Len() int { return len(c.entries) }

func (c *class) Less(i, j int) bool {
	a, b := c.entries[i], c.entries[j]
	return a.room > b.room || a.room == b.room && a.order < b.order
}

func (c *class) Swap(i, j int) {
	c.entries[i], c.entries[j] = c.entries[j], c.entries[i]
	c.entries[i].at, c.entries[j].at = i, j
}

func (c *class) Push(x any) {
	e := x.(*entry)
	e.class, e.at = c, len(c.entries)
	c.entries = append(c.entries, e)
}

func (c *class) Pop() any {
	e := c.entries[len(c.entries)-1]
	c.entries = c.entries[:len(c.entries)-1]
	return e
}

// shape digests all that the pod asks of a node by itself.
func (f *profile) shape() uint64 {
	var nodeAffinity *corev1.NodeAffinity
	if f.spec.Affinity != nil {
		nodeAffinity = f.spec.Affinity.NodeAffinity
	}
	return digest([]any{
		f.requests.cpu, f.requests.memory, f.requests.other, f.scored.cpu, f.scored.memory,
		f.hostPorts, f.spec.Tolerations, f.spec.NodeSelector, nodeAffinity,
	})
}

// rank returns a ranking for r's pods. It is good until the board next changes other than through it.
func (b *board) rank(r *revision) *ranking {
	const maxRankings = 64
	f := r.profile()
	shape := f.shape()
	t := b.topologyFor(r, shape)
	wideKeys := t.wideKeys()
	key := rankingKey{shape, strings.Join(wideKeys, " ")}
	k := b.rankings[key]
	if k == nil {
		if len(b.rankings) == maxRankings {
			clear(b.rankings)
		}
		k = &ranking{board: b, profile: f, wideKeys: wideKeys, byKey: map[classKey]*class{}, seen: len(b.changes)}
		if a := f.spec.Affinity; a != nil && a.NodeAffinity != nil {
			// Validation has refused terms that do not parse.
			k.preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
		}
		b.rankings[key] = k
	}
	k.adopt(t)
	return k
}

func (k *ranking) adopt(t *topology) {
	stale := slices.Concat(k.board.changes[k.seen:], t.marked)
	for _, e := range k.marked {
		stale, e.marked = append(stale, e.seat), false
	}
	k.topology, k.marked, k.seen = t, nil, len(k.board.changes)
	for _, s := range k.board.seats[len(k.entries):] {
		k.entries = append(k.entries, &entry{seat: s, order: s.index, traits: k.traitsOf(s)})
		k.classify(s)
	}
	if len(stale) > len(k.entries) {
		stale = k.board.seats
	}
	for _, s := range stale {
		k.classify(s)
	}
}

func (k *ranking) traitsOf(s *seat) traits {
	t := traits{domains: strconv.FormatBool(s.named), aversion: int64(k.profile.untolerated(s.Node, corev1.TaintEffectPreferNoSchedule))}
	for _, key := range k.wideKeys {
		if value, has := s.domain(key); has {
			t.domains += " " + key + "=" + value
		}
	}
	if k.preferred != nil {
		t.affinity = k.preferred.Score(s.view())
	}
	return t
}

func (k *ranking) classify(s *seat) {
	e := k.entries[s.index]
	key := classKey{refusal: s.refusal(k.profile)}
	if key.refusal == "" {
		key.traits, key.marks = e.traits, k.topology.marks(s)
	}
	if key.marks != 0 && !e.marked {
		k.marked, e.marked = append(k.marked, e), true
	}
	if old := e.class; old != nil {
		heap.Remove(old, e.at)
		if old.Len() == 0 && old.key != key {
			delete(k.byKey, old.key)
			k.classes = slices.DeleteFunc(k.classes, func(c *class) bool { return c == old })
		}
	}
	if k.byKey[key] == nil {
		k.byKey[key] = &class{key: key}
		k.classes = append(k.classes, k.byKey[key])
	}
	if !k.board.firstFit {
		e.room = roomScore(s, k.profile)
	}
	heap.Push(k.byKey[key], e)
}

// place puts one of r's pods on the seat.
func (k *ranking) place(r *revision, s *seat) {
	k.board.move(r, s, false, 1)
	k.topology.place(s)
	k.classify(s)
	k.seen = len(k.board.changes)
}

// fullScore stands for the scheduler's 100. It is finer, because where the
// scheduler breaks a near tie at random the model would always take the first node.
const fullScore = 1_000_000

// roomScore is the sum of the LeastAllocated and BalancedAllocation scores.
func roomScore(s *seat, f *profile) int64 {
	taken := func(used, capacity int64) int64 { return int64(min(1, share(used, capacity)) * fullScore) }
	score := fullScore - (taken(s.scored.cpu+f.scored.cpu, s.capacity.cpu)+taken(s.scored.memory+f.scored.memory, s.capacity.memory))/2
	if f.requests.cpu > 0 || f.requests.memory > 0 {
		gap := taken(s.used.cpu+f.requests.cpu, s.capacity.cpu) - taken(s.used.memory+f.requests.memory, s.capacity.memory)
		score += fullScore - max(gap, -gap)/2
	}
	return score
}

// span is the range of a raw score among the nodes that fit.
type span struct{ low, high int64 }

func (s *span) include(n int64) { s.low, s.high = min(s.low, n), max(s.high, n) }

func ratio(part, whole int64) int64 { return int64(share(part, whole) * fullScore) }

// best returns the node that the scheduler's default weights favour, or nil if none fits.
func (k *ranking) best() *seat {
	type finalist struct {
		*entry
		crowding, attraction int64
	}
	finalists := make([]finalist, 0, 16)
	empty := span{math.MaxInt64, math.MinInt64}
	aversion, affinity, crowding, attraction := empty, empty, empty, empty
	for _, c := range k.classes {
		f := finalist{entry: c.entries[0]}
		if c.key.refusal != "" || k.topology.refusal(f.seat) != "" {
			continue
		}
		f.crowding, f.attraction = k.topology.preferences(f.seat)
		aversion.include(f.traits.aversion)
		affinity.include(f.traits.affinity)
		attraction.include(f.attraction)
		if f.crowding >= 0 {
			crowding.include(f.crowding)
		}
		finalists = append(finalists, f)
	}
	var best *seat
	var top int64
	for _, f := range finalists {
		score := f.room - 3*ratio(f.traits.aversion, aversion.high) + 2*ratio(f.traits.affinity, affinity.high) +
			2*ratio(f.attraction-attraction.low, attraction.high-attraction.low)
		if f.crowding >= 0 {
			score += 2 * (fullScore - ratio(f.crowding-crowding.low, crowding.high))
		}
		if k.board.firstFit {
			score = 0
		}
		if best == nil || score > top || score == top && f.seat.index < best.index {
			best, top = f.seat, score
		}
	}
	return best
}

// refusals counts the nodes that give each reason.
func (k *ranking) refusals() map[string]int {
	counts := map[string]int{}
	for _, c := range k.classes {
		reason := c.key.refusal
		if reason == "" {
			reason = k.topology.refusal(c.entries[0].seat)
		}
		counts[reason] += c.Len()
	}
	return counts
}
