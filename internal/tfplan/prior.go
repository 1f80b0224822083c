package tfplan

import (
	"cmp"
	"encoding/json"

	tfjson "github.com/hashicorp/terraform-json"
)

// priorState is a plan's prior state, with its managed objects by ID.
type priorState struct {
	*tfjson.State
	byID map[string]*tfjson.StateResource
}

// newPriorState takes nil, since a plan leaves out an empty state.
func newPriorState(state *tfjson.State) priorState {
	p := priorState{cmp.Or(state, &tfjson.State{FormatVersion: "1.0"}), map[string]*tfjson.StateResource{}}
	p.Values = cmp.Or(p.Values, &tfjson.StateValues{})
	p.Values.RootModule = cmp.Or(p.Values.RootModule, &tfjson.StateModule{})
	p.index(p.Values.RootModule)
	return p
}

func (p priorState) index(module *tfjson.StateModule) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		if r != nil && r.Mode == tfjson.ManagedResourceMode && isRead(r.Type) {
			p.byID[Values(r.AttributeValues).ID()] = r
		}
	}
	for _, child := range module.ChildModules {
		p.index(child)
	}
}

// include adds an object that exists and is not in the state yet, as one that the plan imports may be.
func (p priorState) include(rc *tfjson.ResourceChange) {
	before := valuesOf(rc.Change.Before)
	if before == nil || p.byID[before.ID()] != nil {
		return
	}
	sensitive, _ := json.Marshal(rc.Change.BeforeSensitive) // it was decoded from JSON
	p.byID[before.ID()] = &tfjson.StateResource{
		Address:         rc.Address,
		Mode:            rc.Mode,
		Type:            rc.Type,
		Name:            rc.Name,
		DeposedKey:      rc.DeposedKey,
		AttributeValues: before,
		SensitiveValues: sensitive,
	}
	p.Values.RootModule.Resources = append(p.Values.RootModule.Resources, p.byID[before.ID()])
}

// dependencies returns the configuration addresses that an object depended on when it was last applied.
func (p priorState) dependencies(id string) []string {
	if r := p.byID[id]; r != nil && id != "" {
		return r.DependsOn
	}
	return nil
}
