package scheduler

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/state"
)

// Obstacles is all that keeps a pod off one node. The scheduler's own message counts only each node's first refusal,
// and names no label or taint.
type Obstacles struct {
	// Labels are those of the node selector that the node lacks, or has with another value.
	Labels []LabelMismatch
	// Affinity has the requirements that the node fails, of the term of required node affinity that is nearest to met.
	Affinity []string
	Taints   []corev1.Taint
	// TooSmall has what the pod requests that even the empty node lacks, and Full what other pods have taken.
	TooSmall, Full []string
	// Closed is set if the node is cordoned or NotReady.
	Closed bool
}

// LabelMismatch is a label that a pod selects. Have is empty if the node lacks the key.
type LabelMismatch struct{ Key, Want, Have string }

// Suits reports whether the node would take the pod if it were empty and in service.
func Suits(pod *state.PodInfo, n *state.Node) bool {
	return pod.Selects(n.Object) && len(lastingTaints(pod, n.Object)) == 0 &&
		len(n.Capacity.Insufficient(object.Resources{}, pod.Requests)) == 0
}

// lastingTaints are those that repel the pod, other than the ones that follow from a node's condition.
func lastingTaints(pod *state.PodInfo, n *object.Node) []corev1.Taint {
	var taints []corev1.Taint
	for _, taint := range n.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !isCondition(taint) && !pod.Tolerates(&taint) {
			taints = append(taints, taint)
		}
	}
	return taints
}

func isCondition(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") ||
		strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/")
}

// Closest returns the first of the nodes that come nearest to taking the pod, and what is in the way. Without nodes
// it returns nil.
func Closest(pod *state.PodInfo, nodes []*state.Node) (*state.Node, Obstacles) {
	var closest *state.Node
	var least int
	for _, n := range nodes {
		if d := distance(pod, n); closest == nil || d < least {
			closest, least = n, d
		}
	}
	if closest == nil {
		return nil, Obstacles{}
	}
	return closest, obstacles(pod, closest)
}

// distance weighs what is wrong with a node. A node without the pod's kind of hardware is never the one that was
// meant, so that weighs most, and what passes by itself weighs least.
func distance(pod *state.PodInfo, n *state.Node) int {
	total := 0
	add := func(weight int, wrong bool) {
		if wrong {
			total += weight
		}
	}
	add(100, pod.GPUs > 0 && n.Capacity.GPUs() == 0)
	add(10, len(n.Capacity.Insufficient(object.Resources{}, pod.Requests)) > 0)
	add(10, !pod.Selects(n.Object))
	add(10, len(lastingTaints(pod, n.Object)) > 0)
	add(2, closed(n.Object))
	add(1, len(n.Capacity.Insufficient(n.Allocation.Requested, pod.Requests)) > 0)
	return total
}

func closed(n *object.Node) bool { return n.Unschedulable || !n.Ready }

func obstacles(pod *state.PodInfo, n *state.Node) Obstacles {
	o := Obstacles{
		Affinity: unmetAffinity(pod, n.Object),
		Taints:   lastingTaints(pod, n.Object),
		TooSmall: lacking(pod.Requests, n.Capacity, object.Resources{}),
		Full:     lacking(pod.Requests, n.Capacity, n.Allocation.Requested),
		Closed:   closed(n.Object),
	}
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if have, has := n.Object.Labels[key]; !has || have != pod.Spec.NodeSelector[key] {
			o.Labels = append(o.Labels, LabelMismatch{key, pod.Spec.NodeSelector[key], have})
		}
	}
	return o
}

func unmetAffinity(pod *state.PodInfo, n *object.Node) []string {
	affinity := pod.NodeAffinity()
	if affinity == nil || affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	var fewest []string
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if unmet := unmetRequirements(term, n); i == 0 || len(unmet) < len(fewest) {
			fewest = unmet
		}
	}
	return fewest
}

func unmetRequirements(term corev1.NodeSelectorTerm, n *object.Node) []string {
	var unmet []string
	check := func(r corev1.NodeSelectorRequirement, alone corev1.NodeSelectorTerm) {
		selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{alone},
		})
		if met, _ := selector.Match(state.AffinityView(n)); !met { // one that does not parse is not met
			unmet = append(unmet, strings.TrimSpace(r.Key+" "+string(r.Operator)+" "+strings.Join(r.Values, ",")))
		}
	}
	for _, r := range term.MatchExpressions {
		check(r, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{r}})
	}
	for _, r := range term.MatchFields {
		check(r, corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{r}})
	}
	return unmet
}

// lacking spells out, as in "8 nvidia.com/gpu", each request that is more than is left.
func lacking(want, capacity, used object.Resources) []string {
	var amounts []string
	for _, name := range capacity.Insufficient(used, want) {
		switch name {
		case corev1.ResourcePods:
			amounts = append(amounts, "1 more pod")
		case corev1.ResourceCPU:
			amounts = append(amounts, resource.NewMilliQuantity(want.MilliCPU, resource.DecimalSI).String()+" cpu")
		case corev1.ResourceMemory:
			amounts = append(amounts, object.FormatBytes(want.Memory)+" of memory")
		case corev1.ResourceEphemeralStorage:
			amounts = append(amounts, object.FormatBytes(want.Scalar(name))+" of "+string(name))
		default:
			amounts = append(amounts, strconv.FormatInt(want.Scalar(name), 10)+" "+string(name))
		}
	}
	return amounts
}
