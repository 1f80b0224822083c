package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	a.result = Scenario{
		Name:      s.name,
		Condition: s.condition,
		Seconds:   seconds(o.duration()),
		Workloads: []Workload{},
		Findings:  []Finding{},
	}
	for _, cluster := range o.Clusters {
		a.assessHistory(cluster)
		a.assessEnd(cluster)
	}
	for _, cluster := range o.deletedClusters {
		a.assessDeleted(cluster)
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

// enterCluster says which cluster the next findings are in. It is named only if there are several.
func (a *assessment) enterCluster(id string) {
	a.clusterName = ""
	i := slices.IndexFunc(a.start.Clusters, func(cluster api.ClusterImpact) bool { return cluster.ID == id })
	if i >= 0 && len(a.start.Clusters) > 1 {
		a.clusterName = a.start.Clusters[i].Name
	}
}

func (a *assessment) assessHistory(cluster api.ClusterImpact) {
	a.enterCluster(cluster.ID)
	a.assessWorkloads(cluster)
	if !a.endOnly {
		a.assessBudgets(cluster)
	}
}

// assessDeleted is for a cluster that is gone. Nothing is left Pending there, and no drain would have helped.
func (a *assessment) assessDeleted(cluster api.ClusterImpact) {
	first := len(a.result.Findings)
	a.assessHistory(cluster)
	for i := first; i < len(a.result.Findings); i++ {
		a.result.Findings[i].Remedy = "Cluster " + cluster.Name + " is deleted. Move its workloads to another one first."
	}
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

func (a *assessment) assessBudgets(cluster api.ClusterImpact) {
	// usualShortage has how many healthy pods each budget lacks without the plan, at the worst.
	usualShortage, usuallyOverridden := map[string]int{}, map[string]bool{}
	control := a.control.cluster(cluster.ID)
	for _, b := range control.Budgets {
		usualShortage[b.NamespacedName()] = b.Desired - b.Healthy
		usuallyOverridden[b.NamespacedName()] = b.OverriddenOn != ""
	}
	for _, f := range control.Findings {
		if name := f.Subjects[0]; f.Code == api.BudgetViolated {
			usualShortage[name] = max(usualShortage[name], f.Count)
		}
	}
	for _, b := range cluster.Budgets {
		if b.Desired-b.Healthy > usualShortage[b.NamespacedName()] {
			a.add(brokenBudget(b))
		}
		if b.OverriddenOn != "" && !usuallyOverridden[b.NamespacedName()] {
			node, _, _ := strings.Cut(b.OverriddenOn, ".")
			a.add(blockedDrain(b.ObjectRef, "holds up the drain of "+node+" until the platform deletes the node anyway."))
		}
	}
}

func brokenBudget(b api.BudgetHistory) api.WorkloadFinding {
	text := fmt.Sprintf("asks for %s, and falls to %d.", api.Plural(b.Desired, "healthy pod"), b.Healthy)
	f := about(b.ObjectRef, api.BudgetViolated, api.SeverityError, b.Desired-b.Healthy, text)
	f.Remedy = "Only an eviction honours a budget: deleting a pool or a VM does not, and neither does a taint."
	if b.OverriddenOn != "" { // evictions were tried
		f.Remedy = api.BlockedDrainRemedy(b.ObjectRef)
	}
	return f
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
		if f.Code == api.WorkloadUnavailable { // the histories tell better whether that is the plan's doing
			continue
		}
		if count, known := usual[findingKey{"", f.Code, f.Kind, f.Subjects[0]}]; !known || f.Count > count {
			a.add(f)
		}
	}
}
