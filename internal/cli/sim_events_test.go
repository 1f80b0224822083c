package cli

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-crusoe/internal/api"
)

func TestFoldRepeats(t *testing.T) {
	// An event is written REASON:SUBJECT, and a folded line has *TIMES/SUBJECTS after it.
	for name, c := range map[string]struct{ events, want string }{
		"twice is no repeat":   {"A:x A:x", "A:x A:x"},
		"a cycle":              {"A:x B:x A:x B:x A:x B:x", "A:x*3/1 B:x*3/1"},
		"not across a one-off": {"A:x A:x A:x C:x A:x", "A:x*3/1 C:x A:x"},
		"different subjects":   {"A:x A:y A:z", "A:x A:y A:z"},
		"nodes of one pool":    {"A:np-0000000a-1 A:np-0000000a-2 A:np-0000000a-3", "A:np-0000000a-3*3/3"},
		"nodes of several pools": {
			"A:np-0000000a-1 A:np-0000000b-1 A:np-0000000c-1",
			"A:np-0000000a-1 A:np-0000000b-1 A:np-0000000c-1",
		},
	} {
		var events []api.Event
		for word := range strings.FieldsSeq(c.events) {
			reason, subject, _ := strings.Cut(word, ":")
			events = append(events, api.Event{Reason: reason, Subject: subject})
		}
		var got []string
		for _, line := range foldRepeats(events) {
			word := line.Reason + ":" + line.Subject
			if line.times > 1 {
				word += fmt.Sprintf("*%d/%d", line.times, line.subjects)
			}
			got = append(got, word)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
