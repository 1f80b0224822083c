package scheduler

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/state"
)

// refusedOtherNode is what every node but its own says to a DaemonSet's pod.
const refusedOtherNode = "node(s) didn't satisfy plugin(s) [NodeAffinity]"

// A filter returns why a node refuses a pod, a line for each reason, or nothing. It may read of the
// pod only what PodInfo.Signature covers. Those that look at other nodes' pods are in topology.go.
type filter func(*state.PodInfo, *nodeInfo) string

// filters are named after kube-scheduler's plugins, and run in their order.
var filters = []filter{
	nodeOpen,
	nodeUnschedulable,
	taintToleration,
	nodeAffinity,
	nodePorts,
	nodeResourcesFit,
}

func runFilters(pod *state.PodInfo, n *nodeInfo) string {
	for _, filter := range filters {
		if reason := filter(pod, n); reason != "" {
			return reason
		}
	}
	return ""
}

// refusesEvenIfEmpty reports whether the node's refusal is one that no preemption can end.
func refusesEvenIfEmpty(pod *state.PodInfo, n *nodeInfo) bool {
	return runFilters(pod, &nodeInfo{Node: n.Node, capacity: n.capacity, closed: n.closed}) != ""
}

func nodeOpen(_ *state.PodInfo, n *nodeInfo) string {
	if n.closed {
		return "node(s) were not considered"
	}
	return ""
}

func nodeUnschedulable(pod *state.PodInfo, n *nodeInfo) string {
	if n.Unschedulable && !pod.Tolerates(&object.CordonTaint) {
		return "node(s) were unschedulable"
	}
	return ""
}

func taintToleration(pod *state.PodInfo, n *nodeInfo) string {
	if pod.RepelledBy(n.Node) {
		return "node(s) had untolerated taint(s)"
	}
	return ""
}

func nodeAffinity(pod *state.PodInfo, n *nodeInfo) string {
	if !pod.Selects(n.Node) {
		return "node(s) didn't match Pod's node affinity/selector"
	}
	return ""
}

func nodePorts(pod *state.PodInfo, n *nodeInfo) string {
	for _, want := range pod.HostPorts {
		conflicts := func(taken corev1.ContainerPort) bool { return portsConflict(taken, want) }
		inUse := slices.ContainsFunc(n.Ports, conflicts)
		for other := range n.reservedAgainst(pod) {
			inUse = inUse || slices.ContainsFunc(other.Info().HostPorts, conflicts)
		}
		if inUse {
			return "node(s) didn't have free ports for the requested pod ports"
		}
	}
	return ""
}

func portsConflict(a, b corev1.ContainerPort) bool {
	tcp := func(p corev1.ContainerPort) bool { return p.Protocol == "" || p.Protocol == corev1.ProtocolTCP }
	everywhere := func(p corev1.ContainerPort) bool { return p.HostIP == "" || p.HostIP == "0.0.0.0" }
	sameProtocol := a.Protocol == b.Protocol || tcp(a) && tcp(b)
	sameAddress := a.HostIP == b.HostIP || everywhere(a) || everywhere(b)
	return a.HostPort == b.HostPort && sameProtocol && sameAddress
}

func nodeResourcesFit(pod *state.PodInfo, n *nodeInfo) string {
	used := n.Requested
	if len(n.reserved) > 0 {
		used = n.withReserved(used.Clone(), pod)
	}
	var reasons []string
	for _, name := range n.capacity.Insufficient(used, pod.Requests) {
		if name == corev1.ResourcePods {
			reasons = append(reasons, "Too many pods")
		} else {
			reasons = append(reasons, "Insufficient "+string(name))
		}
	}
	return strings.Join(reasons, "\n")
}
