package scheduler

import (
	"math"

	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/state"
)

// maxScore stands for the scheduler's 100. It is finer, because where the
// scheduler breaks a near tie at random the model would always take the first node.
const maxScore = 1_000_000

// The default weights of kube-scheduler's plugins. Those that score resources have 1.
const (
	taintTolerationWeight  = 3
	nodeAffinityWeight     = 2
	interPodAffinityWeight = 2
	topologySpreadWeight   = 2
)

// resourceScore is the sum of the LeastAllocated and BalancedAllocation scores.
func resourceScore(pod *state.PodInfo, n *nodeInfo) int64 {
	taken := func(used, more object.Resources) (cpu, memory int64) {
		cpu = int64(min(1, object.Share(used.MilliCPU+more.MilliCPU, n.capacity.MilliCPU)) * maxScore)
		memory = int64(min(1, object.Share(used.Memory+more.Memory, n.capacity.Memory)) * maxScore)
		return cpu, memory
	}
	cpu, memory := taken(n.NonZeroRequested, pod.NonZeroRequests)
	score := maxScore - (cpu+memory)/2
	if pod.Requests.MilliCPU > 0 || pod.Requests.Memory > 0 {
		cpu, memory = taken(n.Requested, pod.Requests)
		score += maxScore - max(cpu-memory, memory-cpu)/2
	}
	return score
}

// candidate is a node that fits, with its raw scores from topology.preferences.
type candidate struct {
	*entry
	crowding, attraction int64
}

// span is the range of a raw score among the candidates.
type span struct{ low, high int64 }

func (s *span) include(n int64) { s.low, s.high = min(s.low, n), max(s.high, n) }

func normalize(part, whole int64) int64 { return int64(object.Share(part, whole) * maxScore) }

// highestScoring breaks a tie by the order of the nodes.
func highestScoring(candidates []candidate) *nodeInfo {
	empty := span{math.MaxInt64, math.MinInt64}
	taints, affinity, crowding, attraction := empty, empty, empty, empty
	for _, c := range candidates {
		taints.include(c.traits.taints)
		affinity.include(c.traits.affinity)
		attraction.include(c.attraction)
		if c.crowding >= 0 {
			crowding.include(c.crowding)
		}
	}
	var best *nodeInfo
	var top int64
	for _, c := range candidates {
		score := c.resourceScore -
			taintTolerationWeight*normalize(c.traits.taints, taints.high) +
			nodeAffinityWeight*normalize(c.traits.affinity, affinity.high) +
			interPodAffinityWeight*normalize(c.attraction-attraction.low, attraction.high-attraction.low)
		if c.crowding >= 0 {
			score += topologySpreadWeight * (maxScore - normalize(c.crowding-crowding.low, crowding.high))
		}
		if best == nil || score > top || score == top && c.order < best.index {
			best, top = c.node, score
		}
	}
	return best
}
