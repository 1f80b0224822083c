package tfplan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// instanceKey matches [0] and ["any text"].
var instanceKey = regexp.MustCompile(`\[(?:\d+|"(?:\\.|[^"\\])*")\]`)

func withoutKeys(address string) string { return instanceKey.ReplaceAllString(address, "") }

func inModule(module, name string) string { return strings.TrimPrefix(module+"."+name, ".") }

// configuration is the graph of references between a configuration's resources, variables and outputs. A plan leaves
// out local values, so a reference through one ends there.
type configuration struct {
	// references has, by address, what each refers to.
	references map[string][]string
	// arguments has, by the address of a resource, what each of its arguments refers to.
	arguments map[string]map[string][]string
}

// newConfiguration takes nil, for a plan that was stripped of its configuration.
func newConfiguration(config *tfjson.Config) configuration {
	c := configuration{map[string][]string{}, map[string]map[string][]string{}}
	if config != nil {
		c.addModule("", config.RootModule, nil)
	}
	return c
}

// addModule adds a module, all of which refers to inherited.
func (c configuration) addModule(path string, module *tfjson.ConfigModule, inherited []string) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		if r != nil {
			c.addResource(path, r, inherited)
		}
	}
	for name, output := range module.Outputs {
		if output != nil {
			c.references[inModule(path, name)] = resolve(path, append(referencesIn(output.Expression), output.DependsOn...))
			c.references[path] = append(c.references[path], inModule(path, name))
		}
	}
	for name, call := range module.ModuleCalls {
		if call == nil {
			continue
		}
		child, repetition := inModule(path, "module."+name), referencesIn(call.CountExpression, call.ForEachExpression)
		for variable, expression := range call.Expressions {
			c.references[child+".var."+variable] = resolve(path, withRepetition(referencesIn(expression), repetition))
		}
		c.addModule(child, call.Module, slices.Concat(inherited, resolve(path, append(repetition, call.DependsOn...))))
		c.references[path] = append(c.references[path], child)
	}
}

func (c configuration) addResource(path string, r *tfjson.ConfigResource, inherited []string) {
	address, repetition := inModule(path, r.Address), referencesIn(r.CountExpression, r.ForEachExpression)
	c.references[address] = slices.Concat(inherited, resolve(path, slices.Concat(repetition, r.DependsOn)))
	c.references[path] = append(c.references[path], address)
	c.arguments[address] = map[string][]string{}
	for name, expression := range r.Expressions {
		c.arguments[address][name] = resolve(path, withRepetition(referencesIn(expression), repetition))
		c.references[address] = append(c.references[address], c.arguments[address][name]...)
	}
}

func referencesIn(expressions ...*tfjson.Expression) []string {
	var references []string
	for _, e := range expressions {
		if e == nil || e.ExpressionData == nil {
			continue
		}
		references = append(references, e.References...)
		for _, block := range e.NestedBlocks {
			references = append(references, referencesIn(slices.Collect(maps.Values(block))...)...)
		}
	}
	return references
}

// withRepetition adds what for_each refers to, if the references use its value.
func withRepetition(references, repetition []string) []string {
	if slices.Contains(references, "each.value") {
		return append(references, repetition...)
	}
	return references
}

// resolve turns the references within a module into addresses. Terraform lists each with all its prefixes, and a
// whole module is meant only if none of its outputs is named.
func resolve(path string, references []string) []string {
	var addresses []string
	for _, reference := range references {
		words, length := strings.Split(withoutKeys(reference), "."), 2
		if words[0] == "data" || words[0] == "module" {
			length = 3
		}
		addresses = append(addresses, inModule(path, strings.Join(words[:min(length, len(words))], ".")))
	}
	all := slices.Clone(addresses)
	return slices.DeleteFunc(addresses, func(address string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return strings.HasPrefix(other, address+".") })
	})
}

// sets reports whether a resource's block has an argument. Without the block, it may.
func (c configuration) sets(address, argument string) bool {
	arguments, known := c.arguments[address]
	_, set := arguments[argument]
	return set || !known
}

// dependencies returns the resources that a resource refers to, directly or not.
func (c configuration) dependencies(address string) []string { return c.reach(c.references[address]) }

// reach returns the clusters and pools that can be reached from some addresses.
func (c configuration) reach(from []string) []string {
	var found []string
	seen := map[string]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		address := queue[0]
		if seen[address] {
			continue
		}
		seen[address], queue = true, append(queue, c.references[address]...)
		if strings.Contains(address, TypeCluster+".") || strings.Contains(address, TypeNodePool+".") {
			found = append(found, address)
		}
	}
	return found
}
