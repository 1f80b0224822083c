package rehearsal

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// mask hides the plan's sensitive values wherever the report has taken them up, such as a label in a message.
func (r *Report) mask(secrets []string) {
	if len(secrets) == 0 {
		return
	}
	hide := masker(secrets)
	hideAll := func(lists ...[]string) {
		for _, list := range lists {
			for i := range list {
				list[i] = hide(list[i])
			}
		}
	}
	hideAll(r.Reasons, r.NotModelled, r.CannotTell, r.Notices, r.Cost.Unpriced)
	for _, alternative := range r.Alternatives {
		hideAll(alternative.Reasons, alternative.Steps)
		maskFindings(alternative.Findings, hide)
	}
	for _, s := range r.Scenarios {
		for i := range s.Workloads {
			s.Workloads[i].Cluster = hide(s.Workloads[i].Cluster)
		}
		maskFindings(s.Findings, hide)
	}
}

func maskFindings(findings []Finding, hide func(string) string) {
	for i := range findings {
		f := &findings[i]
		f.Message, f.Remedy, f.Cluster, f.cause = hide(f.Message), hide(f.Remedy), hide(f.Cluster), hide(f.cause)
		if isWorkload := strings.Contains(f.Subject(), "/"); !isWorkload { // only a pool's name is from the plan
			f.Subjects = []string{hide(f.Subject())}
		}
	}
}

// masker hides whole words only, so that a secret of two letters does not garble every sentence.
func masker(secrets []string) func(string) string {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	startsWord, endsWord := regexp.MustCompile(`^\w`), regexp.MustCompile(`\w$`)
	var patterns []string
	for _, secret := range slices.Compact(slices.SortedFunc(slices.Values(secrets), longestFirst)) {
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(secret, ""))
		if startsWord.MatchString(secret) {
			pattern = `\b` + pattern
		}
		if endsWord.MatchString(secret) {
			pattern += `\b`
		}
		patterns = append(patterns, pattern)
	}
	anySecret := regexp.MustCompile(strings.Join(patterns, "|"))
	return func(text string) string { return anySecret.ReplaceAllLiteralString(text, "(sensitive value)") }
}
