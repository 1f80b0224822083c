package rehearsal

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"terraform-provider-crusoe/internal/api"
)

func (a *assessment) assessWorkloads(cluster api.ClusterImpact) {
	for _, c := range compareWorkloads(a.outcome, a.control, cluster) {
		if c.touched() {
			a.result.Workloads = append(a.result.Workloads, a.workloadRow(a.clusterName, c.history))
		}
		if c.Replicated && (c.staysDown() || !a.endOnly && c.goesDown()) {
			f := a.add(unavailable(c.history))
			f.lasts = c.downSeconds
			if c.Ready == 0 {
				f.lasts = math.MaxInt
			}
		}
		switch {
		case a.endOnly:
		case c.Replicated && c.killsMore():
			a.add(podsKilled(c.history))
		case !c.Replicated && c.endsMore():
			a.add(workLost(c.history))
		}
	}
}

func unavailable(h history) api.WorkloadFinding {
	severity, text := api.SeverityError, "has no Ready pod for "+FormatSeconds(h.downSeconds)+"."
	if h.Ready == 0 {
		text = "has no Ready pod left, and does not come back."
	} else if h.Desired == 1 {
		severity = api.SeverityWarning
	}
	f := about(h.Owner, api.WorkloadUnavailable, severity, h.Desired, text)
	f.Remedy = "Run two replicas or more, under a PodDisruptionBudget that keeps one of them up."
	if h.PodsKilled > 0 {
		f.Remedy = killRemedy(h)
	}
	return f
}

func podsKilled(h history) api.WorkloadFinding {
	text := fmt.Sprintf("has %s killed with no eviction (%s).", api.Plural(h.PodsKilled, "pod"), causes(killed(h)))
	f := about(h.Owner, PodsKilled, api.SeverityWarning, h.PodsKilled, text)
	f.Remedy = killRemedy(h)
	return f
}

func workLost(h history) api.WorkloadFinding {
	text := fmt.Sprintf("loses the work of %s (%s).", api.Plural(h.podsEnded(), "running pod"), causes(h.EndedPods))
	if h.Kind == "Pod" {
		text = fmt.Sprintf("is ended (%s), and nothing makes it again.", causes(h.EndedPods))
	}
	f := about(h.Owner, WorkLost, api.SeverityError, h.podsEnded(), text)
	f.Remedy = "Let running work finish, or save it, before you apply."
	return f
}

// killed returns the latest pods that ended with no eviction.
func killed(h history) []api.EndedPod {
	return slices.DeleteFunc(slices.Clone(h.EndedPods), func(p api.EndedPod) bool { return p.Cause == api.CauseEviction })
}

func causes(pods []api.EndedPod) string {
	var all []string
	for _, p := range pods {
		all = append(all, p.Cause)
	}
	if len(all) == 0 { // a history lists only the latest pods
		return "earlier in the apply"
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), ", ")
}

// killRemedy goes by what killed the first pod.
func killRemedy(h history) string {
	var first api.EndedPod
	if pods := killed(h); len(pods) > 0 {
		first = pods[0]
	}
	switch {
	case first.Cause == api.CauseTaint:
		return "Use the effect NoSchedule, which leaves running pods alone, or give the pods a toleration first."
	case first.Cause == api.CausePreemption:
		return "Leave room for the pods of higher priority that the plan displaces."
	case first.Pool == "" || first.Cause == api.CauseDeletion:
		return "Evict pods before their nodes go, so that disruption budgets hold."
	}
	return fmt.Sprintf("Make room elsewhere, and drain the nodes of pool %s before they go: "+
		"kubectl drain -l %s --ignore-daemonsets --delete-emptydir-data",
		first.Pool, shellescape.Quote(api.LabelPoolName+"="+first.Pool))
}
