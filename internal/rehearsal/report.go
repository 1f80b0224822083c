package rehearsal

import (
	"fmt"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// Report is the result of a rehearsal. Its JSON is a promise to scripts: fields are added, and never change.
type Report struct {
	FormatVersion int     `json:"format_version"`
	Verdict       Verdict `json:"verdict"`
	// Reasons are sentences, the weightiest first.
	Reasons []string `json:"reasons"`
	Changes []Change `json:"changes"`
	// OtherChanges counts those of resources that are neither clusters nor node pools.
	OtherChanges int        `json:"other_changes"`
	Cost         Cost       `json:"cost"`
	Scenarios    []Scenario `json:"scenarios"`
	// LeftOut names the scenarios that could not have differed from as-planned.
	LeftOut      []string      `json:"scenarios_left_out"`
	Alternatives []Alternative `json:"alternatives"`
	// NotModelled is what the verdict does not cover. It starts with CannotTell, the part that keeps a plan from being safe.
	NotModelled []string `json:"not_modelled"`
	CannotTell  []string `json:"cannot_tell"`
	// Notices say how the inputs were read.
	Notices []string `json:"notices"`
}

// Change is what the plan does to one cluster or node pool.
type Change struct {
	Address string `json:"address"`
	// Action is create, update, replace, delete or forget.
	Action              string   `json:"action"`
	CreateBeforeDestroy bool     `json:"create_before_destroy,omitempty"`
	Deposed             string   `json:"deposed,omitempty"`
	Because             []string `json:"because"`
	// Nodes and GPUs count the running VMs of a pool, as planned. A cluster has none of its own.
	Nodes  BeforeAfter[int] `json:"nodes"`
	GPUs   BeforeAfter[int] `json:"gpus"`
	IsPool bool             `json:"-"`
}

// BeforeAfter is a quantity before the apply, and once all has settled.
type BeforeAfter[T any] struct {
	Before T `json:"before"`
	After  T `json:"after"`
}

// Cost is that of the clusters and running VMs, as planned.
type Cost struct {
	Currency string               `json:"currency"`
	PerHour  BeforeAfter[float64] `json:"per_hour"`
	// Unpriced names the instance types that PerHour leaves out.
	Unpriced []string `json:"unpriced"`
	Source   string   `json:"source"`
	Date     string   `json:"date,omitempty"`
}

// Scenario is how the plan went in one set of circumstances.
type Scenario struct {
	Name string `json:"name"`
	// Condition completes "If ...".
	Condition string `json:"condition"`
	// Seconds is the time until nothing more happens.
	Seconds int `json:"seconds"`
	// Workloads has those whose pods were touched, DaemonSets aside.
	Workloads []Workload `json:"workloads"`
	// Findings is sorted, the weightiest first.
	Findings []Finding `json:"findings"`
}

// Workload is what became of one workload in a scenario.
type Workload struct {
	// Cluster is set if there are several.
	Cluster string `json:"cluster,omitempty"`
	api.ObjectRef
	// Subject is how findings name it.
	Subject string `json:"subject"`
	Desired int    `json:"desired"`
	Ready   Ready  `json:"ready"`
	// DownSeconds is how long it had no Ready pod, after having had some.
	DownSeconds int `json:"down_seconds"`
	PodsKilled  int `json:"pods_killed"`
	PodsEvicted int `json:"pods_evicted"`
	// Timeline has each change in the number of Ready pods.
	Timeline []Sample `json:"timeline"`
}

// Ready counts a workload's Ready pods.
type Ready struct {
	Before int `json:"before"`
	Lowest int `json:"lowest"`
	After  int `json:"after"`
}

// Sample is how many pods were Ready from some second of a scenario on.
type Sample struct {
	Second int `json:"second"`
	Ready  int `json:"ready"`
}

// Finding is something that the plan causes, or makes worse. Its message starts with the subject's kind and name.
type Finding struct {
	api.WorkloadFinding
	// Cluster is set if there are several.
	Cluster string `json:"cluster,omitempty"`

	// cause is the error of a failed apply.
	cause string
	// lasts is how many seconds an outage does, or the greatest int for one that does not end.
	lasts int
}

// Subject is the finding's only one.
func (f Finding) Subject() string { return f.Subjects[0] }

// Name is the subject as a sentence has it.
func (f Finding) Name() string { return QualifiedName(f.Subject(), f.Cluster) }

// QualifiedName tells apart subjects of one name in several clusters. cluster is empty if there is only one.
func QualifiedName(subject, cluster string) string {
	if cluster == "" {
		return subject
	}
	return subject + " (cluster " + cluster + ")"
}

// The codes of the findings that only a rehearsal has.
const (
	WorkLost   = "WORK_LOST"
	ApplyFails = "APPLY_FAILS"
	PodsKilled = "PODS_KILLED"
)

// Alternative is another way to make the plan's changes, and how that went.
type Alternative struct {
	// Name is roll or create-first.
	Name    string   `json:"name"`
	Verdict Verdict  `json:"verdict"`
	Reasons []string `json:"reasons"`
	// Helps is set if it is safer than the plan, or as safe and leaves no node outdated. Only then is it a cure.
	Helps   bool `json:"helps"`
	Seconds int  `json:"seconds"`
	// ExtraCost is what the additional machines cost while they run, once.
	ExtraCost float64  `json:"extra_cost"`
	Steps     []string `json:"steps"`
	// Findings are those of as-planned.
	Findings []Finding `json:"findings"`
}

func seconds(d time.Duration) int { return int(d / time.Second) }

// FormatSeconds spells a number of seconds as in 7m30s.
func FormatSeconds(n int) string { return api.FormatDuration(time.Duration(n) * time.Second) }

// orEmpty makes JSON show a list with nothing in it as [].
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// resizedAnyway names the changed pools that grow or shrink without the plan too, lest that be put down to the plan.
func (r *rehearsal) resizedAnyway(t *trial) []string {
	notices := []string{}
	for _, c := range t.changes {
		if before, after := r.start.pools[r.id(c.Before.ID())], t.control.oldPool(c); before.Running != after.Running {
			notices = append(notices, fmt.Sprintf("Without the plan, pool %s goes from %d to %s in the simulator.",
				before.Name, before.Running, api.Plural(after.Running, "node")))
		}
	}
	return notices
}

func (r *rehearsal) report(t *trial, alternatives []alternative) *Report {
	verdict, reasons := t.verdict("the plan")
	report := &Report{
		FormatVersion: 1,
		Verdict:       verdict,
		Reasons:       reasons,
		Changes:       []Change{},
		OtherChanges:  r.in.Plan.OtherChanges,
		Cost:          r.cost(t),
		Scenarios:     t.scenarios,
		LeftOut:       orEmpty(t.leftOut),
		Alternatives:  []Alternative{},
		NotModelled:   append(orEmpty(t.doubts), r.caveats()...),
		CannotTell:    orEmpty(t.doubts),
		Notices:       append(r.resizedAnyway(t), r.notices...),
	}
	for _, c := range t.changes {
		before, after := r.start.pools[r.id(c.Before.ID())], t.outcome.pool(c)
		report.Changes = append(report.Changes, Change{
			Address:             c.Address,
			Action:              string(c.Action),
			CreateBeforeDestroy: c.CreateFirst,
			Deposed:             c.Deposed,
			Because:             orEmpty(c.Because),
			Nodes:               BeforeAfter[int]{before.Running, after.Running},
			GPUs:                BeforeAfter[int]{before.GPUs, after.GPUs},
			IsPool:              c.IsPool(),
		})
	}
	for _, a := range alternatives {
		report.Alternatives = append(report.Alternatives, r.compare(a, t))
	}
	return report
}
