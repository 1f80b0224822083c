package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

type subnetModel struct {
	identity
	CIDR        types.String `tfsdk:"cidr"`
	Location    types.String `tfsdk:"location"`
	Network     types.String `tfsdk:"network"`
	NATEnabled  types.Bool   `tfsdk:"nat_gateway_enabled"`
	NATGateways types.List   `tfsdk:"nat_gateways"`
}

var natGatewayType = types.ObjectType{AttrTypes: map[string]attr.Type{"id": types.StringType, "public_ipv4_address": types.StringType, "public_ipv4_id": types.StringType}}

func (m *subnetModel) refresh(s api.Subnet, _ *memory) {
	m.CIDR, m.Location = refreshString(m.CIDR, s.CIDR, equal), refreshString(m.Location, s.Location, equal)
	m.Network, m.NATEnabled = refreshString(m.Network, s.NetworkID, strings.EqualFold), types.BoolValue(len(s.NATGateways) > 0)
	m.NATGateways = types.ListValueMust(natGatewayType, convert(s.NATGateways, func(g api.NATGateway) attr.Value {
		return types.ObjectValueMust(natGatewayType.AttrTypes, map[string]attr.Value{
			"id": types.StringValue(g.ID), "public_ipv4_address": types.StringValue(g.Address), "public_ipv4_id": types.StringValue(g.AddressID),
		})
	}))
}

type subnetResource struct {
	managed[subnetModel, api.Subnet, *subnetModel]
}

func newSubnetResource() resource.Resource {
	return &subnetResource{managed[subnetModel, api.Subnet, *subnetModel]{
		resourceBase: resourceBase{name: "vpc_subnet", schema: subnetSchema}, collection: func(c *client.Client, p string) client.Collection[api.Subnet] { return c.Subnets(p).Collection },
		create: func(ctx context.Context, w write, m *subnetModel) (client.Created[api.Subnet], error) {
			return w.Subnets(w.project).Create(ctx, m.Name.ValueString(), api.SubnetPost{
				Name: m.Name.ValueString(), CIDR: m.CIDR.ValueString(), Location: m.Location.ValueString(), NetworkID: m.Network.ValueString(), NATGateway: m.NATEnabled.ValueBool(),
			})
		},
		update: func(ctx context.Context, w write, m, prior *subnetModel) (*api.Subnet, error) {
			patch, nat := api.SubnetPatch{Name: m.Name.ValueString()}, m.NATEnabled.ValueBool()
			if nat != prior.NATEnabled.ValueBool() {
				patch.NATAction = map[bool]string{true: api.NATEnable, false: api.NATDisable}[nat]
			}
			return patched(w.Subnets(w.project).Update(ctx, m.ID.ValueString(), patch))
		},
	}}
}

// ModifyPlan keeps the gateways known unless they are turned on or off.
func (r *subnetResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() || req.State.Raw.IsNull() {
		return
	}
	m, _ := decode[subnetModel](ctx, tfsdk.State(req.Plan), &resp.Diagnostics)
	if prior, ok := decode[subnetModel](ctx, req.State, &resp.Diagnostics); ok {
		if m.NATGateways = prior.NATGateways; !m.NATEnabled.Equal(prior.NATEnabled) {
			m.NATGateways = types.ListUnknown(natGatewayType)
		}
		resp.Diagnostics.Append(resp.Plan.Set(ctx, m)...)
	}
}

func subnetSchema(context.Context) schema.Schema {
	nat := argument{fallback: types.BoolValue(false)}
	return schema.Schema{
		Version:             2,
		MarkdownDescription: "A range of a VPC network in one location. It cannot be deleted while a cluster or pool is in it.",
		Attributes: map[string]schema.Attribute{
			"id":         constant("ID of the subnet."),
			"name":       argument{}.required("Name of the subnet, unique in its project.", checked("name", api.CheckName)...),
			"project_id": projectIDAttribute(),
			"network":    immutableID.required("ID of the network."),
			"location":   immutable.required("Location, which clusters in the subnet must share.", checked("location", notEmpty)...),
			"cidr":       immutable.required("Range of addresses, inside the network's and apart from its other subnets.", checked("CIDR range", parses(api.ParseCIDR))...),
			"nat_gateway_enabled": schema.BoolAttribute{
				Optional: true, Computed: true, PlanModifiers: []planmodifier.Bool{nat}, MarkdownDescription: nat.describe("Whether the subnet has a NAT gateway. Default: `false`."),
			},
			"nat_gateways": schema.ListNestedAttribute{Computed: true, MarkdownDescription: "The subnet's NAT gateways.", NestedObject: schema.NestedAttributeObject{
				Attributes: map[string]schema.Attribute{
					"id":                  schema.StringAttribute{Computed: true, MarkdownDescription: "ID of the gateway."},
					"public_ipv4_address": schema.StringAttribute{Computed: true, MarkdownDescription: "Its public address."},
					"public_ipv4_id":      schema.StringAttribute{Computed: true, MarkdownDescription: "ID of that address."},
				},
			}},
		},
	}
}
