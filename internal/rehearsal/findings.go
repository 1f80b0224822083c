package rehearsal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"terraform-provider-crusoe/internal/api"
)

// codesByWeight orders findings of one severity.
var codesByWeight = []string{
	api.WorkloadUnavailable, WorkLost, api.BudgetViolated, api.WorkloadStranded, ApplyFails,
	api.CannotReschedule, PodsKilled, api.DrainBlocked, api.PoolShort, api.OutdatedNodes, api.SurplusNodes,
}

var severitiesByWeight = []api.Severity{api.SeverityError, api.SeverityWarning, api.SeverityNote}

func compareFindings(a, b Finding) int {
	return cmp.Or(
		slices.Index(severitiesByWeight, a.Severity)-slices.Index(severitiesByWeight, b.Severity),
		slices.Index(codesByWeight, a.Code)-slices.Index(codesByWeight, b.Code),
		cmp.Compare(b.lasts, a.lasts),
		b.Count-a.Count,
		cmp.Compare(a.Cluster, b.Cluster),
		cmp.Compare(a.Subject(), b.Subject()),
	)
}

// assessment compares a scenario with its control, which is the same scenario without the plan. Only what is worse
// than there is a finding.
type assessment struct {
	*outcome
	control *outcome
	// endOnly is set if what passes does not count.
	endOnly bool
	result  Scenario
	// clusterName is that of the cluster at hand, if there are several.
	clusterName string
	// index has the place of each finding in the result.
	index map[findingKey]int
}

type findingKey struct{ cluster, code, kind, subject string }

func (r *rehearsal) assess(s *scenario, o, control *outcome) Scenario {
	a := &assessment{outcome: o, control: control, endOnly: s == nodeLoss, index: map[findingKey]int{}}
	a.result = Scenario{s.name, s.condition, seconds(o.duration()), []Workload{}, []Finding{}}
	for _, cluster := range o.allClusters() {
		if len(r.start.Clusters) > 1 {
			a.clusterName = cluster.Name
		}
		a.assessWorkloads(cluster)
		if !a.endOnly {
			a.assessBudgets(cluster)
		}
		a.assessEnd(cluster)
	}
	harmed := slices.ContainsFunc(a.result.Findings, func(f Finding) bool {
		return f.Severity == api.SeverityError || f.Code == PodsKilled || f.Code == api.WorkloadUnavailable
	})
	if !a.endOnly {
		a.assessFailures(s == asPlanned || harmed)
	}
	a.assessPools()
	slices.SortStableFunc(a.result.Findings, compareFindings)
	return a.result
}

// add keeps the first finding of each code about a subject, and returns that one.
func (a *assessment) add(f api.WorkloadFinding) *Finding {
	key := findingKey{a.clusterName, f.Code, f.Kind, f.Subjects[0]}
	if _, known := a.index[key]; !known {
		a.index[key] = len(a.result.Findings)
		a.result.Findings = append(a.result.Findings, Finding{WorkloadFinding: f, Cluster: a.clusterName})
	}
	return &a.result.Findings[a.index[key]]
}

// about starts a finding. text completes a sentence about the subject.
func about(subject api.ObjectRef, code string, severity api.Severity, count int, text string) api.WorkloadFinding {
	name := subject.NamespacedName()
	return api.WorkloadFinding{
		Finding:  api.Finding{Code: code, Subjects: []string{name}, Message: subject.Kind + " " + name + " " + text},
		Severity: severity,
		Kind:     subject.Kind,
		Count:    count,
	}
}

func (a *assessment) assessWorkloads(cluster api.ClusterImpact) {
	with, without := courses(a.outcome, a.control, cluster)
	for i, c := range with {
		if touched(c, without[i]) {
			a.result.Workloads = append(a.result.Workloads, a.workloadRow(a.clusterName, c))
		}
		staysDown := c.Ready == 0 && without[i].Ready > 0
		if c.Replicated && c.wentDown && (staysDown || !a.endOnly && !without[i].wentDown) {
			f := a.add(unavailable(c))
			if f.lasts = c.downSeconds; c.Ready == 0 {
				f.lasts = math.MaxInt
			}
		}
		switch {
		case a.endOnly:
		case c.Replicated && c.PodsKilled > without[i].PodsKilled:
			text := fmt.Sprintf("has %s killed with no eviction (%s).", api.Plural(c.PodsKilled, "pod"), causes(c))
			f := about(c.Owner, PodsKilled, api.SeverityWarning, c.PodsKilled, text)
			f.Remedy = gentlerWay(c)
			a.add(f)
		case !c.Replicated && c.ended() > without[i].ended():
			a.add(workLost(c))
		}
	}
}

func unavailable(c course) api.WorkloadFinding {
	severity, text := api.SeverityError, "has no Ready pod for "+FormatSeconds(c.downSeconds)+"."
	if c.Ready == 0 {
		text = "has no Ready pod left, and does not come back."
	} else if c.Desired == 1 {
		severity = api.SeverityWarning
	}
	f := about(c.Owner, api.WorkloadUnavailable, severity, c.Desired, text)
	if f.Remedy = gentlerWay(c); c.PodsKilled == 0 {
		f.Remedy = "Run two replicas or more, under a PodDisruptionBudget that keeps one of them up."
	}
	return f
}

func workLost(c course) api.WorkloadFinding {
	text := fmt.Sprintf("loses the work of %s (%s).", api.Plural(c.ended(), "running pod"), causes(c))
	if c.Kind == "Pod" {
		text = fmt.Sprintf("is ended (%s), and nothing makes it again.", causes(c))
	}
	f := about(c.Owner, WorkLost, api.SeverityError, c.ended(), text)
	f.Remedy = "Let running work finish, or save it, before you apply."
	return f
}

func causes(c course) string {
	var all []string
	for _, p := range c.EndedPods {
		all = append(all, p.Cause)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), ", ")
}

// gentlerWay is the remedy for pods that were killed, by what killed the first of them.
func gentlerWay(c course) string {
	i := slices.IndexFunc(c.EndedPods, func(p api.EndedPod) bool { return p.Cause != api.CauseEviction })
	if i < 0 {
		return "Evict pods before their nodes go, so that disruption budgets hold."
	}
	switch p := c.EndedPods[i]; {
	case p.Cause == api.CauseTaint:
		return "Use the effect NoSchedule, which leaves running pods alone, or give the pods a toleration first."
	case p.Cause == api.CausePreemption:
		return "Leave room for the pods of higher priority that the plan displaces."
	case p.Pool == "" || p.Cause == api.CauseDeletion:
		return "Evict pods before their nodes go, so that disruption budgets hold."
	default:
		return fmt.Sprintf("Make room elsewhere, and drain the nodes of pool %s before they go: "+
			"kubectl drain -l %s --ignore-daemonsets --delete-emptydir-data",
			p.Pool, shellescape.Quote(api.LabelPoolName+"="+p.Pool))
	}
}

func (a *assessment) assessBudgets(cluster api.ClusterImpact) {
	control := a.control.cluster(cluster.ID)
	usual, shortAtEnd := map[api.ObjectRef]api.BudgetHistory{}, map[string]int{}
	for _, b := range control.Budgets {
		usual[b.ObjectRef] = b
	}
	for _, f := range control.Findings {
		if f.Code == api.BudgetViolated {
			shortAtEnd[f.Subjects[0]] = f.Count
		}
	}
	for _, b := range cluster.Budgets {
		without := usual[b.ObjectRef]
		if short := b.Desired - b.Healthy; short > max(without.Desired-without.Healthy, shortAtEnd[b.NamespacedName()]) {
			text := fmt.Sprintf("asks for %s, and falls to %d.", api.Plural(b.Desired, "healthy pod"), b.Healthy)
			f := about(b.ObjectRef, api.BudgetViolated, api.SeverityError, short, text)
			f.Remedy = "Only an eviction honours a budget: deleting a pool or a VM does not, and neither does a taint."
			a.add(f)
		}
		if b.OverriddenOn != "" && without.OverriddenOn == "" {
			a.add(
				blockedDrain(b.ObjectRef, "holds up the drain of "+b.OverriddenOn+" until the platform deletes the node anyway."),
			)
		}
	}
}

func blockedDrain(budget api.ObjectRef, text string) api.WorkloadFinding {
	f := about(budget, api.DrainBlocked, api.SeverityWarning, 1, text)
	f.Remedy = api.BlockedDrainRemedy(budget)
	return f
}

// assessEnd takes the simulator's own findings about how a cluster is left.
func (a *assessment) assessEnd(cluster api.ClusterImpact) {
	usual := map[findingKey]int{}
	for _, f := range a.control.cluster(cluster.ID).Findings {
		usual[findingKey{"", f.Code, f.Kind, f.Subjects[0]}] = f.Count
	}
	for _, f := range cluster.Findings {
		if count, known := usual[findingKey{"", f.Code, f.Kind, f.Subjects[0]}]; !known || f.Count > count {
			a.add(f)
		}
	}
}
