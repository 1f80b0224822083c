// Package render writes a rehearsal's report for people: as text for a terminal, and as Markdown for a pull request.
package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/rehearsal"
)

// This file has what both formats share: which parts of a report are worth a reader's time, and in which order.

// topic is all that a scenario has to say about one subject.
type topic struct {
	cluster, subject string
	// workload is nil if the subject's pods were not touched.
	workload *rehearsal.Workload
	findings []rehearsal.Finding
	// alike names the other subjects of which just the same is said.
	alike []string
}

func (t topic) title() string {
	kind := t.kind()
	if kind == api.KindNodePool {
		return "pool " + t.subject + inCluster(t.cluster)
	}
	return t.subject + " (" + kind + inCluster(t.cluster) + ")"
}

func (t topic) kind() string {
	if t.workload != nil {
		return t.workload.Kind
	}
	return t.findings[0].Kind
}

func inCluster(name string) string {
	if name == "" {
		return ""
	}
	return " in " + name
}

// detail is a finding's message without the subject, which the topic's title has.
func (t topic) detail(f rehearsal.Finding) string {
	_, rest, found := strings.Cut(f.Message, " "+f.Subject()+" ")
	switch {
	case !found:
		return f.Message
	case f.Kind == "PodDisruptionBudget" && t.kind() != f.Kind:
		return "its budget " + rest
	}
	return rest
}

// topics groups findings by subject, the weightiest first. With all, the workloads that have none follow.
func topics(s rehearsal.Scenario, findings []rehearsal.Finding, all bool) []topic {
	type key struct{ cluster, subject string }
	var list []topic
	index := map[key]int{}
	for _, f := range findings {
		k := key{f.Cluster, f.Subject()}
		if _, known := index[k]; !known {
			index[k], list = len(list), append(list, topic{cluster: k.cluster, subject: k.subject})
		}
		list[index[k]].findings = append(list[index[k]].findings, f)
	}
	for _, w := range s.Workloads {
		if i, known := index[key{w.Cluster, w.Subject}]; known && list[i].workload == nil {
			list[i].workload = &w
		} else if !known && all {
			list = append(list, topic{cluster: w.Cluster, subject: w.Subject, workload: &w})
		}
	}
	return foldAlike(list)
}

func foldAlike(list []topic) []topic {
	var folded []topic
	index := map[string]int{}
	for _, t := range list {
		key := t.cluster + "\n" + t.kind()
		if t.workload != nil {
			key += "\n" + describeReady(t.workload)
		}
		for _, f := range t.findings {
			key += "\n" + f.Code + t.detail(f)
		}
		if i, known := index[key]; known {
			folded[i].alike = append(folded[i].alike, t.subject)
		} else {
			index[key], folded = len(folded), append(folded, t)
		}
	}
	return folded
}

// beyond returns those of a scenario's findings that as-planned does not have, or has in a milder form.
func beyond(s, planned rehearsal.Scenario) []rehearsal.Finding {
	type key struct {
		cluster, code, subject string
		staysDown              bool
	}
	keys := func(s rehearsal.Scenario) []key {
		down := map[[2]string]bool{}
		for _, w := range s.Workloads {
			down[[2]string{w.Cluster, w.Subject}] = w.Ready.After == 0
		}
		var keys []key
		for _, f := range s.Findings {
			staysDown := f.Code == api.WorkloadUnavailable && down[[2]string{f.Cluster, f.Subject()}]
			keys = append(keys, key{f.Cluster, f.Code, f.Subject(), staysDown})
		}
		return keys
	}
	known := map[key]rehearsal.Finding{}
	for i, k := range keys(planned) {
		known[k] = planned.Findings[i]
	}
	var news []rehearsal.Finding
	for i, k := range keys(s) {
		f := s.Findings[i]
		if usual, has := known[k]; !has || f.Count > usual.Count ||
			f.Severity == api.SeverityError && usual.Severity != f.Severity {
			news = append(news, f)
		}
	}
	return news
}

// variation is how some scenarios differ from as-planned, in the same way.
type variation struct {
	scenarios []rehearsal.Scenario
	// findings are those of the first, and gist sums them up.
	findings []rehearsal.Finding
	gist     string
}

func variations(planned rehearsal.Scenario, others []rehearsal.Scenario) []variation {
	var all []variation
	for _, s := range others {
		findings := beyond(s, planned)
		text := gist(s, findings)
		i := slices.IndexFunc(all, func(v variation) bool { return v.gist == text })
		if i < 0 {
			i, all = len(all), append(all, variation{findings: findings, gist: text})
		}
		all[i].scenarios = append(all[i].scenarios, s)
	}
	return all
}

// gist says in a few words how a scenario differs from as-planned.
func gist(s rehearsal.Scenario, news []rehearsal.Finding) string {
	phrases := s.Summarize(news)
	if len(phrases) == 0 {
		return "no worse"
	}
	return strings.Join(phrases[:min(2, len(phrases))], "; ")
}

func describeChange(c rehearsal.Change) (action, why, size string) {
	switch action = c.Action; {
	case c.CreateBeforeDestroy:
		action += " (create first)"
	case c.Deposed != "":
		action += " (deposed)"
	}
	why = strings.NewReplacer(
		"replace_because_tainted", "tainted", "replace_by_request", "-replace", "replace_by_triggers", "replace_triggered_by",
	).Replace(strings.Join(c.Because, ", "))
	if c.IsPool {
		size = fmt.Sprintf("%d → %d nodes", c.Nodes.Before, c.Nodes.After)
	}
	if c.GPUs.Before+c.GPUs.After > 0 {
		size += fmt.Sprintf(", %d → %d GPUs", c.GPUs.Before, c.GPUs.After)
	}
	return action, why, size
}

func describeCost(c rehearsal.Cost) string {
	before, after := c.PerHour.Before, c.PerHour.After
	text := fmt.Sprintf("%.2f → %.2f %s an hour (%+.2f)", before, after, c.Currency, after-before)
	if before == after {
		text = fmt.Sprintf("%.2f %s an hour, as before", before, c.Currency)
	}
	if len(c.Unpriced) > 0 {
		text += ", without the unpriced " + rehearsal.JoinNames(c.Unpriced)
	}
	return text + "."
}

func describeReady(w *rehearsal.Workload) string {
	return fmt.Sprintf("%d → %d → %d", w.Ready.Before, w.Ready.Lowest, w.Ready.After)
}

var wayNames = map[string]string{
	"roll":         "Replacing the nodes one at a time (roll)",
	"create-first": "Creating the new pool first and draining the old (create-first)",
}

func describeAlternative(a rehearsal.Alternative, currency string) string {
	if !a.Helps {
		return fmt.Sprintf("%s is no cure as things stand: it is %s. %s", wayNames[a.Name], a.Verdict, a.Reasons[0])
	}
	text := fmt.Sprintf("%s is %s, takes %s, and costs %.2f %s once.",
		wayNames[a.Name], a.Verdict, rehearsal.FormatSeconds(a.Seconds), a.ExtraCost, currency)
	if a.Verdict != rehearsal.Safe {
		text += " " + a.Reasons[0]
	}
	return text
}

// timeline draws Ready pods over a scenario: as they were, the fewest in each stretch of time, and as they end.
func timeline(w *rehearsal.Workload, seconds int) string {
	const stretches = 18
	bars, most := []rune("▁▂▃▄▅▆▇█"), 1
	for _, sample := range w.Timeline {
		most = max(most, sample.Ready)
	}
	bar := func(ready int) string {
		if ready == 0 {
			return "·"
		}
		return string(bars[ready*(len(bars)-1)/most])
	}
	line, next, ready := bar(w.Ready.Before), 0, w.Ready.Before
	for i := 1; i <= stretches; i++ {
		fewest := ready
		for ; next < len(w.Timeline) && w.Timeline[next].Second <= i*seconds/stretches; next++ {
			ready = w.Timeline[next].Ready
			fewest = min(fewest, ready)
		}
		line += bar(fewest)
	}
	return line + bar(w.Ready.After)
}

// advice is a remedy, and whom it is for.
type advice struct {
	subjects []string
	text     string
}

// remedies picks for each topic the one that goes to the cause, and has each only once. It leaves out what a rehearsed
// alternative answers better.
func remedies(r *rehearsal.Report, list []topic) []advice {
	isCure := func(a rehearsal.Alternative) bool { return a.Helps && a.Verdict == rehearsal.Safe }
	if slices.ContainsFunc(r.Alternatives, isCure) {
		return nil
	}
	var all []advice
	named := map[[2]string]bool{} // by remedy and subject, since two scenarios can have the same finding
	add := func(f rehearsal.Finding, alike []string) {
		i := slices.IndexFunc(all, func(a advice) bool { return a.text == f.Remedy })
		if i < 0 {
			i, all = len(all), append(all, advice{text: f.Remedy})
		}
		subjects := []string{f.Subject()}
		if isForOneWorkload := strings.Contains(f.Remedy, " -n "); !isForOneWorkload {
			subjects = append(subjects, alike...)
		}
		for _, subject := range subjects {
			if name := rehearsal.QualifiedName(subject, f.Cluster); !named[[2]string{f.Remedy, name}] {
				named[[2]string{f.Remedy, name}] = true
				all[i].subjects = append(all[i].subjects, name)
			}
		}
	}
	for _, t := range list {
		withCode := func(codes ...string) int {
			return slices.IndexFunc(t.findings, func(f rehearsal.Finding) bool { return slices.Contains(codes, f.Code) })
		}
		lost, misfit := withCode(rehearsal.WorkLost), withCode(api.WorkloadStranded, api.CannotReschedule)
		switch {
		case len(t.findings) == 0, t.findings[0].Code == api.OutdatedNodes && len(r.Alternatives) > 0:
		case lost >= 0:
			add(t.findings[lost], t.alike)
		case misfit < 0:
			add(t.findings[0], t.alike)
		}
		if misfit >= 0 {
			add(t.findings[misfit], t.alike)
		}
	}
	return all
}

var trailingCommand = regexp.MustCompile(`^(.*?:) ((?:kubectl|crusoe|terraform) .*)$`)

// splitCommand takes a command off the end of a sentence, so that it can stand on a line of its own.
func splitCommand(text string) (sentence, command string) {
	if match := trailingCommand.FindStringSubmatch(text); match != nil {
		return match[1], match[2]
	}
	return text, ""
}

// decisive returns the index of the scenario that makes a plan risky which is harmless as planned, or else 0.
func decisive(r *rehearsal.Report) int {
	hasError := func(s rehearsal.Scenario) bool { return len(s.With(api.SeverityError)) > 0 }
	return max(0, slices.IndexFunc(r.Scenarios, hasError))
}

// caveats returns what is not modelled, without what the first few reasons have said.
func caveats(r *rehearsal.Report, reasonsShown int) []string {
	said := r.Reasons[:min(reasonsShown, len(r.Reasons))]
	return slices.DeleteFunc(
		slices.Concat(r.NotModelled, r.Notices),
		func(text string) bool { return slices.Contains(said, text) },
	)
}

// firstOf returns at most so many items, and how many that leaves out.
func firstOf[T any](items []T, most int) ([]T, int) {
	shown := min(most, len(items))
	return items[:shown], len(items) - shown
}
