package tfplan

import (
	"regexp"
	"slices"
)

// Step is one call that Terraform makes of a provider. A replacement is two.
type Step struct {
	*Change
	// Call is Create, Update or Delete.
	Call Action
	// Follows has the steps that must have succeeded first.
	Follows []*Step
}

// Steps returns the calls that apply some changes, with the edges of Terraform's apply graph.
func Steps(changes []*Change) []*Step {
	var steps []*Step
	for _, c := range changes {
		if c.Deletes() {
			steps = append(steps, &Step{Change: c, Call: Delete})
		}
		if c.Creates() {
			steps = append(steps, &Step{Change: c, Call: Create})
		}
		if c.Action == Update {
			steps = append(steps, &Step{Change: c, Call: Update})
		}
	}
	for _, a := range steps {
		for _, b := range steps {
			switch {
			case a == b:
			case a.Address == b.Address && a.Call == Delete && b.Call != Delete:
				orderDelete(a, b)
			case a.Address != b.Address && a.needs(b.Change):
				orderDependency(a, b)
			}
		}
	}
	return steps
}

func orderDependency(dependent, dependency *Step) {
	switch {
	case dependent.Call == Delete && dependency.Call == Delete:
		dependency.Follows = append(dependency.Follows, dependent)
	case dependent.Call == Delete:
		orderDelete(dependent, dependency)
	case dependency.Call == Delete:
		orderDelete(dependency, dependent)
	default:
		dependent.Follows = append(dependent.Follows, dependency)
	}
}

// orderDelete puts a delete before a related create or update, and under create_before_destroy after it.
func orderDelete(deletion, other *Step) {
	if deletion.CreateFirst || deletion.Deposed != "" {
		deletion.Follows = append(deletion.Follows, other)
	} else {
		other.Follows = append(other.Follows, deletion)
	}
}

// needs reports whether an object depends on another. A pool does on its cluster even where the plan does not show it.
func (c *Change) needs(other *Change) bool {
	if c.Cluster == other || other.Before != nil && c.Before.ClusterID() == other.Before.ID() {
		return true
	}
	return slices.Contains(c.dependsOn, other.configAddress) && sameModuleInstances(c.module, other.module)
}

var moduleStep = regexp.MustCompile(`module\.([^.\[]+)(` + instanceKey.String() + `)?`)

// sameModuleInstances is false for two different instances of one module, since nothing in one depends on the other.
func sameModuleInstances(a, b string) bool {
	if a == b {
		return true
	}
	stepsA, stepsB := moduleStep.FindAllStringSubmatch(a, -1), moduleStep.FindAllStringSubmatch(b, -1)
	for i := 0; i < min(len(stepsA), len(stepsB)) && stepsA[i][1] == stepsB[i][1]; i++ {
		if stepsA[i][2] != stepsB[i][2] {
			return false
		}
	}
	return true
}
