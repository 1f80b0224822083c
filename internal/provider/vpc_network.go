package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

type networkModel struct {
	identity
	CIDR    types.String `tfsdk:"cidr"`
	Gateway types.String `tfsdk:"gateway"`
	Subnets types.List   `tfsdk:"subnets"`
}

func (m *networkModel) refresh(n api.Network, _ *memory) {
	m.CIDR, m.Gateway, m.Subnets = refreshString(m.CIDR, n.CIDR, equal), types.StringValue(n.Gateway), stringList(n.Subnets)
}

func newNetworkResource() resource.Resource {
	return &managed[networkModel, api.Network, *networkModel]{
		resourceBase: resourceBase{name: "vpc_network", schema: networkSchema}, collection: (*client.Client).Networks,
		create: func(ctx context.Context, w write, m *networkModel) (client.Created[api.Network], error) {
			return w.Networks(w.project).Create(ctx, m.Name.ValueString(), api.NetworkPost{Name: m.Name.ValueString(), CIDR: m.CIDR.ValueString()})
		},
		update: func(ctx context.Context, w write, m, _ *networkModel) (*api.Network, error) {
			patch := api.NetworkPatch{Name: m.Name.ValueString()}
			return patched(w.Networks(w.project).Update(ctx, m.ID.ValueString(), patch, func(n api.Network) bool { return n.Name == patch.Name }))
		},
	}
}

// The schema versions of the network resources are those of Crusoe's provider, so that its state loads.
func networkSchema(context.Context) schema.Schema {
	return schema.Schema{
		Version:             1,
		MarkdownDescription: "A VPC network. The simulator keeps it as a record, and carries no traffic.",
		Attributes: map[string]schema.Attribute{
			"id":         constant("ID of the network."),
			"name":       argument{}.required("Name of the network, unique in its project.", checked("name", api.CheckName)...),
			"project_id": projectIDAttribute(),
			"cidr":       immutable.required("Range of the network's addresses.", checked("CIDR range", parses(api.ParseCIDR))...),
			"gateway":    constant("ID of the network's gateway."),
			"subnets": schema.ListAttribute{
				Computed: true, ElementType: types.StringType, PlanModifiers: []planmodifier.List{listplanmodifier.UseStateForUnknown()},
				MarkdownDescription: "IDs of the network's subnets, as of the last refresh.",
			},
		},
	}
}
