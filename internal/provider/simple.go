package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

// simple is the lifecycle of a resource whose calls take effect at once, with no operation to wait for.
// Only apply is needed. From read and remove, 404 means that the thing is gone.
type simple[M any] struct {
	resourceBase
	noun string
	// check vets a plan that changes something.
	check func(ctx context.Context, w write, plan *M)
	// apply creates, or with a prior updates, and fills in the plan's unknown values.
	apply  func(ctx context.Context, w write, plan, prior *M) error
	read   func(ctx context.Context, c *client.Client, state *M) error
	remove func(ctx context.Context, c *client.Client, state *M) error
}

func (r *simple[M]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if r.check == nil || r.client == nil || req.Plan.Raw.IsNull() || req.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	if plan, ok := decode[M](ctx, tfsdk.State(req.Plan), &resp.Diagnostics); ok {
		r.check(ctx, write{Client: r.client, diags: &resp.Diagnostics}, plan)
	}
}

func (r *simple[M]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.write(ctx, "create ", req.Plan, nil, &resp.State, &resp.Diagnostics)
}

func (r *simple[M]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	if prior, ok := decode[M](ctx, req.State, &resp.Diagnostics); ok {
		r.write(ctx, "update ", req.Plan, prior, &resp.State, &resp.Diagnostics)
	}
}

func (r *simple[M]) write(ctx context.Context, verb string, planned tfsdk.Plan, prior *M, state *tfsdk.State, diags *diag.Diagnostics) {
	plan, ok := decode[M](ctx, tfsdk.State(planned), diags)
	if ok && succeeded(diags, verb+r.noun, r.apply(ctx, write{Client: r.client, diags: diags}, plan, prior)) {
		saveApplied(ctx, state, planned, plan)
	}
}

func (r *simple[M]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state, ok := decode[M](ctx, req.State, &resp.Diagnostics)
	if !ok || r.read == nil || !r.canRefresh(&resp.Diagnostics) {
		return
	}
	if err := r.read(ctx, r.client, state); api.IsNotFound(err) {
		resp.State.RemoveResource(ctx)
	} else if succeeded(&resp.Diagnostics, "read "+r.noun, err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

func (r *simple[M]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	if state, ok := decode[M](ctx, req.State, &resp.Diagnostics); ok && r.remove != nil {
		if err := r.remove(ctx, r.client, state); !api.IsNotFound(err) {
			succeeded(&resp.Diagnostics, "delete "+r.noun, err)
		}
	}
}
