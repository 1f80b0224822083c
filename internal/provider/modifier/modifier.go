// Package modifier has the plan modifiers that the framework lacks. Each applies one rule.
//
// The framework's own would do harm here. A Default resets a setting that the configuration never had, and
// RequiresReplace replaces a pool because an ID was written in capitals.
//
// An attribute lists its modifiers in this order: UseStateForUnknown, those that choose the planned value, and those
// that require replacement.
package modifier

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"terraform-provider-crusoe/internal/provider/private"
)

// Value is a modifier that chooses the planned value of a top-level attribute of any type. The framework has one
// interface for each type, and Value's methods only adapt its rule to them.
type Value struct {
	description string
	plan        func(request) attr.Value
}

// request is what the framework's typed requests have in common.
type request struct {
	argument string
	// isNew is true for an object that is about to be created. It has no prior value and no private state.
	isNew                  bool
	config, prior, planned attr.Value
	private                *private.State
}

func planValue[V attr.Value](
	ctx context.Context, m Value, attribute path.Path, state tfsdk.State, data private.Data, config, prior, planned V,
) V {
	req := request{argument: attribute.String(), isNew: state.Raw.IsNull(), config: config, prior: prior, planned: planned}
	if req.private = new(private.State); !req.isNew {
		req.private = private.Load(ctx, data)
	}
	return m.plan(req).(V)
}

func (m Value) Description(context.Context) string         { return m.description }
func (m Value) MarkdownDescription(context.Context) string { return m.description }

func (m Value) PlanModifyString(ctx context.Context, r planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	resp.PlanValue = planValue(ctx, m, r.Path, r.State, r.Private, r.ConfigValue, r.StateValue, r.PlanValue)
}

func (m Value) PlanModifyBool(ctx context.Context, r planmodifier.BoolRequest, resp *planmodifier.BoolResponse) {
	resp.PlanValue = planValue(ctx, m, r.Path, r.State, r.Private, r.ConfigValue, r.StateValue, r.PlanValue)
}

func (m Value) PlanModifyList(ctx context.Context, r planmodifier.ListRequest, resp *planmodifier.ListResponse) {
	resp.PlanValue = planValue(ctx, m, r.Path, r.State, r.Private, r.ConfigValue, r.StateValue, r.PlanValue)
}

func (m Value) PlanModifySet(ctx context.Context, r planmodifier.SetRequest, resp *planmodifier.SetResponse) {
	resp.PlanValue = planValue(ctx, m, r.Path, r.State, r.Private, r.ConfigValue, r.StateValue, r.PlanValue)
}

func (m Value) PlanModifyMap(ctx context.Context, r planmodifier.MapRequest, resp *planmodifier.MapResponse) {
	resp.PlanValue = planValue(ctx, m, r.Path, r.State, r.Private, r.ConfigValue, r.StateValue, r.PlanValue)
}

func (m Value) PlanModifyObject(ctx context.Context, r planmodifier.ObjectRequest, resp *planmodifier.ObjectResponse) {
	resp.PlanValue = planValue(ctx, m, r.Path, r.State, r.Private, r.ConfigValue, r.StateValue, r.PlanValue)
}
