package modifier

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/provider/tfvalue"
)

// ReplacedBy lists the attributes whose change replaces an existing object, sorted by name.
//
// The framework does not tell a resource's ModifyPlan what the attributes' modifiers decided. This asks them again,
// so that the schema stays the only place that says what replaces.
func ReplacedBy(ctx context.Context, req resource.ModifyPlanRequest) []string {
	attributes := req.Plan.Schema.(schema.Schema).Attributes
	planned, prior := tfvalue.Attributes(req.Plan.Raw), tfvalue.Attributes(req.State.Raw)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(attributes)), func(name string) bool {
		return planned[name].Equal(prior[name]) || !requiresReplace(ctx, req, path.Root(name), attributes[name])
	})
}

// requiresReplace covers the types of attribute that replace an object in this provider.
func requiresReplace(ctx context.Context, req resource.ModifyPlanRequest, at path.Path, a schema.Attribute) bool {
	switch a := a.(type) {
	case schema.StringAttribute:
		r := planmodifier.StringRequest{Path: at, Config: req.Config, Plan: req.Plan, State: req.State, Private: req.Private}
		r.ConfigValue, r.PlanValue, r.StateValue = valuesAt[types.String](ctx, req, at)
		return slices.ContainsFunc(a.PlanModifiers, func(m planmodifier.String) bool {
			var resp planmodifier.StringResponse
			m.PlanModifyString(ctx, r, &resp)
			return resp.RequiresReplace
		})
	case schema.BoolAttribute:
		r := planmodifier.BoolRequest{Path: at, Config: req.Config, Plan: req.Plan, State: req.State, Private: req.Private}
		r.ConfigValue, r.PlanValue, r.StateValue = valuesAt[types.Bool](ctx, req, at)
		return slices.ContainsFunc(a.PlanModifiers, func(m planmodifier.Bool) bool {
			var resp planmodifier.BoolResponse
			m.PlanModifyBool(ctx, r, &resp)
			return resp.RequiresReplace
		})
	case schema.Int64Attribute:
		r := planmodifier.Int64Request{Path: at, Config: req.Config, Plan: req.Plan, State: req.State, Private: req.Private}
		r.ConfigValue, r.PlanValue, r.StateValue = valuesAt[types.Int64](ctx, req, at)
		return slices.ContainsFunc(a.PlanModifiers, func(m planmodifier.Int64) bool {
			var resp planmodifier.Int64Response
			m.PlanModifyInt64(ctx, r, &resp)
			return resp.RequiresReplace
		})
	case schema.ListAttribute:
		r := planmodifier.ListRequest{Path: at, Config: req.Config, Plan: req.Plan, State: req.State, Private: req.Private}
		r.ConfigValue, r.PlanValue, r.StateValue = valuesAt[types.List](ctx, req, at)
		return slices.ContainsFunc(a.PlanModifiers, func(m planmodifier.List) bool {
			var resp planmodifier.ListResponse
			m.PlanModifyList(ctx, r, &resp)
			return resp.RequiresReplace
		})
	}
	return false
}

// valuesAt cannot fail, because the path and the type both come from the schema.
func valuesAt[V attr.Value](ctx context.Context, req resource.ModifyPlanRequest, at path.Path) (config, plan, state V) {
	req.Config.GetAttribute(ctx, at, &config)
	req.Plan.GetAttribute(ctx, at, &plan)
	req.State.GetAttribute(ctx, at, &state)
	return config, plan, state
}
