package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func read(text string) (string, error) {
	var all strings.Builder
	err := EachDocument([]byte(text), func(document []byte) error {
		all.Write(document)
		return nil
	})
	return all.String(), err
}

// nested has anchors that each stand for ten of the one before.
func nested(levels int, format string) string {
	text := "a0: &a0 {key: value}\n"
	for i := 1; i <= levels; i++ {
		aliases := strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10)
		text += fmt.Sprintf("a%d: &a%[1]d "+format+"\n", i, aliases)
	}
	return text
}

func TestAliasesAndMergeKeys(t *testing.T) {
	for text, want := range map[string]string{
		"a: &x {k: 1}\nb: *x":                       `{"a":{"k":1},"b":{"k":1}}`,
		"a: &x {k: 1}\nb: {<<: *x, k: 2}":           `{"a":{"k":1},"b":{"k":2}}`,
		"a: &x {k: 1}\nb:\n  << : *x\n  k: 2":       `{"a":{"k":1},"b":{"k":2}}`,
		"a: &x {k: 1}\nb: {<<: [*x, {k: 2, l: 3}]}": `{"a":{"k":1},"b":{"k":1,"l":3}}`,
		"a: '*'": `{"a":"*"}`,
	} {
		if got, err := read(text); err != nil || got != want {
			t.Errorf("%q gave %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const duplicate, limit = `key "replicas" already set`, "aliases expand to more than the limit of 4 MiB"
	for name, tt := range map[string]struct{ text, want string }{
		"a duplicate beside a merge key":    {"a: &x {k: 1}\nb: {<<: *x}\nreplicas: 3\nreplicas: 1", "line 4: " + duplicate},
		"a duplicate around a merge key":    {"a: &x {k: 1}\nb: {replicas: 3, <<: *x, 'replicas': 1}", duplicate},
		"a duplicate in what is merged":     {"b: {<<: {replicas: 3, replicas: 1}}", duplicate},
		"a duplicate through an alias":      {"a: &k replicas\nb: {<<: {}, replicas: 3, *k : 1}", duplicate},
		"a merge key only in a comment":     {"# <<: *x\nreplicas: 3\nreplicas: 1", duplicate},
		"a merge key only in a script":      {"run: 'cat <<: EOF'\nreplicas: 3\nreplicas: 1", duplicate},
		"nested aliases":                    {nested(9, "[%s]"), limit},
		"nested merges":                     {nested(9, "{<<: [%s]}"), limit},
		"aliases of a long string":          {"a: &x " + strings.Repeat("x", 1<<20) + "\nb: [*x, *x, *x, *x, *x]", limit},
		"documents that are each within it": {strings.Repeat("a: &x "+strings.Repeat("x", 1<<19)+"\nb: [*x, *x, *x]\n---\n", 3), limit},
		"an alias inside its own anchor":    {"a: &x [*x]", "inside what it stands for"},
	} {
		if _, err := read(tt.text); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", name, err, tt.want)
		}
	}
}
