package rehearsal

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/api"
)

// Verdict sums a rehearsal up.
type Verdict string

// Unsafe means that the plan does harm even if nothing else goes wrong. Risky means that it may, or that we cannot tell.
const (
	Safe   Verdict = "safe"
	Risky  Verdict = "risky"
	Unsafe Verdict = "unsafe"
)

// AtLeast reports whether a verdict is as bad as another, or worse.
func (v Verdict) AtLeast(other Verdict) bool {
	order := []Verdict{Safe, Risky, Unsafe}
	return slices.Index(order, v) >= slices.Index(order, other)
}

// With returns the scenario's findings of one severity.
func (s Scenario) With(severity api.Severity) []Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f Finding) bool { return f.Severity != severity })
}

// verdict returns it with its reasons, which call the changes by a noun such as "the plan".
func (t *trial) verdict(noun string) (Verdict, []string) {
	planned := t.scenarios[0]
	if errs := planned.With(api.SeverityError); len(errs) > 0 {
		return Unsafe, sentences(noun, planned.Summarize(errs))
	}
	reasons := sentences(noun, planned.Summarize(planned.With(api.SeverityWarning)))
	for _, s := range t.scenarios[1:] {
		if phrases := s.Summarize(s.With(api.SeverityError)); len(phrases) > 0 {
			reasons = append(reasons, fmt.Sprintf("If %s (%s), %s %s.", s.Condition, s.Name, noun, phrases[0]))
		}
	}
	if reasons = append(reasons, t.doubts...); len(reasons) > 0 {
		return Risky, reasons
	}
	return Safe, sentences(noun, []string{t.whySafe()})
}

func sentences(noun string, phrases []string) []string {
	var all []string
	subject := strings.ToUpper(noun[:1]) + noun[1:] + " "
	for _, phrase := range phrases {
		all, subject = append(all, subject+phrase+"."), "It "
	}
	return all
}

func (t *trial) whySafe() string {
	moved, suffers := 0, false
	for _, w := range t.scenarios[0].Workloads {
		moved += w.PodsEvicted
		suffers = suffers || w.DownSeconds > 0 || w.PodsKilled > 0
	}
	switch {
	case len(t.changes) == 0:
		return "changes no node pool"
	case suffers:
		return "does no harm beyond what would happen without it"
	case moved > 0:
		return fmt.Sprintf("evicts %s, and every workload stays up and within its budget", api.Plural(moved, "pod"))
	}
	return "harms no running pod"
}

// Summarize turns some of a scenario's findings into phrases such as "ends the running work of a and b", the
// weightiest first. Each subject appears once, for the worst that happens to it.
func (s Scenario) Summarize(findings []Finding) []string {
	var groups [][]Finding
	seen := map[[2]string]bool{}
	for _, f := range findings {
		key, last := [2]string{f.Cluster, f.Subject()}, len(groups)-1
		switch {
		case seen[key]:
		case last >= 0 && groups[last][0].Code == f.Code:
			groups[last] = append(groups[last], f)
		default:
			groups = append(groups, []Finding{f})
		}
		seen[key] = true
	}
	var summary []string
	for _, group := range groups {
		summary = append(summary, s.phrase(group))
	}
	return summary
}

// phrase sums up findings of one code.
func (s Scenario) phrase(findings []Finding) string {
	var subjects []string
	for _, f := range findings {
		subjects = append(subjects, f.Name())
	}
	switch first := findings[0]; first.Code {
	case api.WorkloadUnavailable:
		return s.describeOutage(first, subjects[1:])
	case ApplyFails:
		if first.Severity != api.SeverityError {
			return "fails to apply, but harms no pod: " + first.cause
		}
		return "fails to apply: " + first.cause
	case api.PoolShort:
		if len(subjects) > 1 {
			return "leaves the pools " + JoinNames(subjects) + " short of nodes"
		}
		return "leaves pool " + subjects[0] + " short of nodes"
	default:
		return fmt.Sprintf(phrases[first.Code], JoinNames(subjects))
	}
}

var phrases = map[string]string{
	WorkLost:             "ends the running work of %s",
	api.BudgetViolated:   "breaks the disruption budget of %s",
	api.WorkloadStranded: "leaves pods of %s Pending for good",
	api.CannotReschedule: "leaves %s with nowhere to start new pods",
	PodsKilled:           "kills pods of %s with no eviction",
	api.DrainBlocked:     "is held up by the disruption budget of %s",
	api.OutdatedNodes:    "leaves the running nodes of %s as they are",
	api.SurplusNodes:     "removes no node from %s",
}

// describeOutage gives the figures of the largest workload that goes down, and names the others.
func (s Scenario) describeOutage(worst Finding, others []string) string {
	i := slices.IndexFunc(s.Workloads, func(w Workload) bool {
		return w.Cluster == worst.Cluster && w.Kind == worst.Kind && w.Subject == worst.Subject()
	})
	if i < 0 {
		return "takes down " + JoinNames(append([]string{worst.Name()}, others...))
	}
	w, length := s.Workloads[i], "for good"
	if w.Ready.After > 0 {
		length = "for " + FormatSeconds(w.DownSeconds)
	}
	phrase := fmt.Sprintf("takes %s from %s to none, %s", worst.Name(), api.Plural(w.Ready.Before, "Ready pod"), length)
	if len(others) > 0 {
		phrase += ", and takes down " + JoinNames(others)
	}
	return phrase
}

// JoinNames names the first few, as in "a, b and 3 more".
func JoinNames(names []string) string {
	const most = 3
	switch last := len(names) - 1; {
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	case last > 0:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
