package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// argument is the plan modifier of an argument. It stands in for the framework's RequiresReplace,
// UseStateForUnknown and defaults, which together would replace an object over another spelling
// or an unrelated edit, and would reset what the configuration never mentioned.
type argument struct {
	// immutable makes a real change require replacement.
	immutable bool
	// fallback is planned when the configuration leaves the argument out of a new object, or drops it from
	// an old one. If it is nil, the platform chooses for a new object, and an old one keeps its value.
	fallback attr.Value
	// onlyWhenDropped leaves the platform to choose for a new object all the same.
	onlyWhenDropped bool
	// same compares two spellings. If it is nil they must be equal.
	same func(a, b string) bool
	// alias is the argument's other name. The preferred one of the two shows the value under whichever it is set.
	alias     string
	preferred bool
	// withheld reports whether state lacks the value only because the API did not tell it at import.
	withheld func(state map[string]tftypes.Value) bool
}

var (
	immutable   = argument{immutable: true}
	immutableID = argument{immutable: true, same: strings.EqualFold}
)

// change is one resource's configuration against its state.
type change struct {
	config, state map[string]tftypes.Value
	*memory
}

func changeOf(ctx context.Context, config, state tftypes.Value, private privateState) change {
	if state.IsNull() {
		return change{config: attributes(config), memory: &memory{}}
	}
	return change{attributes(config), attributes(state), recall(ctx, private, state)}
}

// either returns the argument's value under whichever of its names has one.
func (a argument) either(values map[string]tftypes.Value, name string) tftypes.Value {
	if a.alias != "" && absent(values[name]) && !absent(values[a.alias]) {
		return values[a.alias]
	}
	return values[name]
}

// dropped reports whether the configuration has just stopped setting an argument that has a default.
func (a argument) dropped(c change, name string) bool {
	return a.fallback != nil && absent(a.either(c.config, name)) && (slices.Contains(c.Configured, name) || slices.Contains(c.Configured, a.alias))
}

// differs reports whether the configuration means another value than the object has.
func (a argument) differs(ctx context.Context, c change, name string) bool {
	wanted, held := a.either(c.config, name), a.either(c.state, name)
	fallback := ""
	if a.fallback != nil {
		raw, _ := a.fallback.ToTerraformValue(ctx) // our own constants convert
		fallback = spell(raw)
	}
	same := equal
	if a.same != nil {
		same = a.same
	}
	switch {
	case a.withheld != nil && held.IsNull() && a.withheld(c.state):
		return false
	case !wanted.IsFullyKnown():
		return true
	case absent(wanted):
		return a.dropped(c, name) && !same(fallback, cmp.Or(spell(held), fallback))
	}
	actual := c.Actual[name]
	return !same(spell(wanted), cmp.Or(spell(held), actual, fallback)) && (actual == "" || !same(spell(wanted), actual))
}

// spell writes a value as text for comparing. Null, unknown, "", false and an empty collection are all "".
func spell(v tftypes.Value) string {
	var (
		text    string
		flag    bool
		number  big.Float
		list    []tftypes.Value
		entries map[string]tftypes.Value
		parts   []string
	)
	switch {
	case v.IsNull(), !v.IsKnown(), v.As(&text) == nil:
		return text
	case v.As(&flag) == nil && flag:
		return "true"
	case v.As(&number) == nil:
		return number.String()
	case v.As(&list) == nil:
		for _, item := range list {
			parts = append(parts, spell(item))
		}
	case v.As(&entries) == nil:
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if value := spell(entries[key]); value != "" || v.Type().Is(tftypes.Map{}) {
				parts = append(parts, fmt.Sprintf("%q=%q", key, value))
			}
		}
	}
	return strings.Join(parts, ",")
}

// plan returns an argument's planned value, and whether it replaces the object. proposed is the framework's.
// For an object that exists, the first row that fits decides:
//
//	configuration                         planned
//	removed since the last apply          the fallback
//	the same in meaning, object adopted   the state, so that the API's spelling is no change
//	set                                   the configuration
//	set under the preferred name          the fallback, for the deprecated one
//	absent                                the state
func plan[V attr.Value](ctx context.Context, a argument, c change, name string, config, state, proposed V) (V, bool) {
	fallback, hasFallback := a.fallback.(V)
	underOtherName := config.IsNull() && !absent(a.either(c.config, name))
	if len(c.state) == 0 {
		if config.IsNull() && hasFallback && !a.onlyWhenDropped && (!underOtherName || !a.preferred) {
			return fallback, false
		}
		return proposed, false
	}
	differs := a.differs(ctx, c, name)
	replace := a.immutable && differs
	switch {
	case config.IsNull() && a.dropped(c, name):
		return fallback, replace
	case c.Adopted && !differs && !state.IsNull():
		return state, false // Terraform accepts the prior value in place of the configured one
	case !config.IsNull():
		return config, replace
	case underOtherName && !a.preferred:
		return fallback, replace
	default:
		return state, false
	}
}

func (a argument) Description(context.Context) string {
	if a.immutable {
		return "Changing the value replaces the resource; another spelling of it does not."
	}
	return "Changing the value updates the resource in place."
}

func (a argument) MarkdownDescription(ctx context.Context) string { return a.Description(ctx) }

func (a argument) PlanModifyString(ctx context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	c := changeOf(ctx, req.Config.Raw, req.State.Raw, req.Private)
	resp.PlanValue, resp.RequiresReplace = plan(ctx, a, c, req.Path.String(), req.ConfigValue, req.StateValue, req.PlanValue)
}

func (a argument) PlanModifyBool(ctx context.Context, req planmodifier.BoolRequest, resp *planmodifier.BoolResponse) {
	c := changeOf(ctx, req.Config.Raw, req.State.Raw, req.Private)
	resp.PlanValue, resp.RequiresReplace = plan(ctx, a, c, req.Path.String(), req.ConfigValue, req.StateValue, req.PlanValue)
}

func (a argument) PlanModifyInt64(ctx context.Context, req planmodifier.Int64Request, resp *planmodifier.Int64Response) {
	c := changeOf(ctx, req.Config.Raw, req.State.Raw, req.Private)
	resp.PlanValue, resp.RequiresReplace = plan(ctx, a, c, req.Path.String(), req.ConfigValue, req.StateValue, req.PlanValue)
}

func (a argument) PlanModifyList(ctx context.Context, req planmodifier.ListRequest, resp *planmodifier.ListResponse) {
	c := changeOf(ctx, req.Config.Raw, req.State.Raw, req.Private)
	resp.PlanValue, resp.RequiresReplace = plan(ctx, a, c, req.Path.String(), req.ConfigValue, req.StateValue, req.PlanValue)
}

func (a argument) PlanModifyMap(ctx context.Context, req planmodifier.MapRequest, resp *planmodifier.MapResponse) {
	c := changeOf(ctx, req.Config.Raw, req.State.Raw, req.Private)
	resp.PlanValue, resp.RequiresReplace = plan(ctx, a, c, req.Path.String(), req.ConfigValue, req.StateValue, req.PlanValue)
}

func (a argument) PlanModifyObject(ctx context.Context, req planmodifier.ObjectRequest, resp *planmodifier.ObjectResponse) {
	c := changeOf(ctx, req.Config.Raw, req.State.Raw, req.Private)
	resp.PlanValue, resp.RequiresReplace = plan(ctx, a, c, req.Path.String(), req.ConfigValue, req.StateValue, req.PlanValue)
}

// arguments holds the plan modifiers of a resource, by attribute.
type arguments map[string]argument

// replacedBy lists the arguments whose change replaces the object.
func (args arguments) replacedBy(ctx context.Context, c change) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(args)), func(name string) bool {
		a := args[name]
		underOtherName := a.alias != "" && absent(c.config[name]) && (!absent(c.config[a.alias]) || absent(c.state[name]))
		return !a.immutable || underOtherName || !a.differs(ctx, c, name)
	})
}

var noString = types.StringNull()
