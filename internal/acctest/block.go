package acctest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Block is a resource's arguments, each as HCL. Tests copy and change one for each step.
type Block map[string]string

// With returns a copy with pairs of name and HCL set. "" removes the argument. A value that starts with "block " is
// nested blocks, separated by ";", whose arguments are separated by ",".
func (b Block) With(pairs ...string) Block {
	changed := maps.Clone(b)
	for pair := range slices.Chunk(pairs, 2) {
		changed[pair[0]] = pair[1]
	}
	return changed
}

// As writes the block as the resource at an address.
func (b Block) As(address string) string {
	kind, name, _ := strings.Cut(address, ".")
	text := fmt.Sprintf("resource %q %q {\n", kind, name)
	for _, key := range slices.Sorted(maps.Keys(b)) {
		if bodies, nested := strings.CutPrefix(b[key], "block "); nested {
			for body := range strings.SplitSeq(bodies, ";") {
				text += fmt.Sprintf("%s {\n%s\n}\n", key, strings.ReplaceAll(body, ",", "\n"))
			}
		} else if b[key] != "" {
			text += key + " = " + b[key] + "\n"
		}
	}
	return text + "}\n"
}
