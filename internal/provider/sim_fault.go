package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/simulator"
)

type faultModel struct {
	ID         types.String `tfsdk:"id"`
	Kind       types.String `tfsdk:"kind"`
	NodePoolID types.String `tfsdk:"node_pool_id"`
	Times      types.Int64  `tfsdk:"times"`
}

func newFaultResource() resource.Resource {
	return &simple[faultModel]{
		resourceBase: resourceBase{name: "sim_fault", schema: faultSchema}, noun: "fault",
		apply: func(ctx context.Context, w write, m, _ *faultModel) error {
			fault, err := w.Controls().AddFault(ctx, api.Fault{Kind: m.Kind.ValueString(), NodePoolID: m.NodePoolID.ValueString(), Times: intOf(m.Times)})
			m.ID = types.StringValue(fault.ID)
			return err
		},
		read: func(ctx context.Context, c *client.Client, m *faultModel) error {
			faults, err := c.Controls().Faults(ctx)
			if err == nil && !slices.ContainsFunc(faults, func(f api.Fault) bool { return f.ID == m.ID.ValueString() }) {
				return api.NotFound("the fault has been cleared")
			}
			return err
		},
		remove: func(ctx context.Context, c *client.Client, m *faultModel) error {
			return c.Controls().RemoveFault(ctx, m.ID.ValueString())
		},
	}
}

func faultSchema(context.Context) schema.Schema {
	kinds := simulator.Catalog().Faults
	kind := trigger(true, "What goes wrong.", oneOfKinds("fault", kinds)...)
	kind.MarkdownDescription += kindList(kinds)
	return schema.Schema{
		MarkdownDescription: "Arms a fault in the simulator. Destroying it disarms the fault. Faults never strike the `crusoe_sim_*` types.",
		Attributes: map[string]schema.Attribute{
			"id":           constant("ID of the fault."),
			"kind":         kind,
			"node_pool_id": trigger(false, "The one pool that the fault strikes. Default: everything."),
			"times": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.AtLeast(1)}, PlanModifiers: []planmodifier.Int64{int64planmodifier.RequiresReplace()},
				MarkdownDescription: immutable.describe("How often the fault strikes. Default: until it is removed. One that is used up is not armed again by a later apply."),
			},
		},
	}
}
