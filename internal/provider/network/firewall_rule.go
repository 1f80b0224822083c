package network

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/modifier"
	"terraform-provider-crusoe/internal/provider/private"
	"terraform-provider-crusoe/internal/provider/tfvalue"
	"terraform-provider-crusoe/internal/provider/validate"
)

type firewallRuleModel struct {
	managed.Object
	Network          types.String `tfsdk:"network"`
	Action           types.String `tfsdk:"action"`
	Direction        types.String `tfsdk:"direction"`
	Protocols        types.String `tfsdk:"protocols"`
	Source           types.String `tfsdk:"source"`
	SourcePorts      types.String `tfsdk:"source_ports"`
	Destination      types.String `tfsdk:"destination"`
	DestinationPorts types.String `tfsdk:"destination_ports"`
}

// NewFirewallRuleResource returns crusoe_vpc_firewall_rule.
func NewFirewallRuleResource() resource.Resource {
	return managed.NewResource(managed.Kind[firewallRuleModel, api.FirewallRule]{
		TypeName:   "crusoe_vpc_firewall_rule",
		Schema:     firewallRuleSchema,
		Collection: (*client.Client).FirewallRules,
		Create:     createFirewallRule,
		Update:     updateFirewallRule,
	})
}

func firewallRuleSchema(context.Context) schema.Schema {
	validPorts := validate.With("ports", func(text string) error { return api.CheckPorts(ports(text)) })
	validEndpoints := validate.With("address", func(text string) error { return api.CheckEndpoints(endpoints(text)) })
	return schema.Schema{
		Version:             1,
		MarkdownDescription: "A firewall rule of a VPC network. The simulator keeps it as a record, and filters no traffic.",
		Attributes: map[string]schema.Attribute{
			"id":         attribute.ID("ID of the rule."),
			"name":       nameAttribute("rule"),
			"project_id": attribute.ProjectID(),
			"network":    attribute.ParentID("network ID", "ID of the network."),
			"action": attribute.RequiredReplacing("`allow` or `deny`.",
				validate.With("action", api.CheckFirewallAction)...),
			"direction": attribute.RequiredReplacing("`ingress` or `egress`.",
				validate.With("direction", api.CheckFirewallDirection)...),
			"protocols": commaList("Protocols, separated by commas, such as `tcp,udp`.",
				sameProtocols, validate.NotEmpty("protocols")),
			"source": commaList("CIDR ranges or resource IDs that traffic comes from, separated by commas.",
				sameEndpoints, validEndpoints),
			"source_ports": commaList("Ports and ranges that traffic comes from, such as `80,3000-8080`, or `*`.",
				samePorts, validPorts),
			"destination": commaList("CIDR ranges or resource IDs that traffic goes to, separated by commas.",
				sameEndpoints, validEndpoints),
			"destination_ports": commaList("Ports and ranges that traffic goes to, or `*`.", samePorts, validPorts),
		},
	}
}

func commaList(description string, same tfvalue.Same, validators []validator.String) schema.Attribute {
	return schema.StringAttribute{
		MarkdownDescription: description + attribute.InPlace,
		Required:            true,
		Validators:          validators,
		PlanModifiers:       []planmodifier.String{modifier.KeepAdoptedValue(same.OfValues)},
	}
}

// The API respells and reorders what it stores, so these lists are compared by what they mean.

func items(list string) []string {
	return append([]string{}, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })...)
}

func sameProtocols(a, b string) bool {
	return tfvalue.SameSet(items(strings.ToLower(a)), items(strings.ToLower(b)))
}

func ports(list string) []string { return tfvalue.Map(items(list), api.NormalizePorts) }

// samePorts takes no ports for all ports, as the API does.
func samePorts(a, b string) bool {
	return tfvalue.SameSet(ports(cmp.Or(a, api.AllPorts)), ports(cmp.Or(b, api.AllPorts)))
}

func endpoints(list string) []api.FirewallEndpoint {
	return tfvalue.Map(items(list), func(item string) api.FirewallEndpoint {
		if uuid.Validate(item) == nil {
			return api.FirewallEndpoint{ResourceID: item}
		}
		return api.FirewallEndpoint{CIDR: item}
	})
}

func endpointText(e api.FirewallEndpoint) string { return cmp.Or(e.ResourceID, e.CIDR) }

func sameEndpoints(a, b string) bool {
	normalized := func(e api.FirewallEndpoint) string { return strings.ToLower(endpointText(e.Normalize())) }
	return tfvalue.SameSet(tfvalue.Map(endpoints(a), normalized), tfvalue.Map(endpoints(b), normalized))
}

func (m *firewallRuleModel) Refresh(r api.FirewallRule, _ *private.State) {
	refresh := func(prior types.String, reported []string, same tfvalue.Same) types.String {
		if list := strings.Join(reported, ","); !tfvalue.Known(prior) || !same(prior.ValueString(), list) {
			return types.StringValue(list)
		}
		return prior
	}
	m.Network = tfvalue.RefreshString(m.Network, r.NetworkID, tfvalue.SameID)
	m.Action = types.StringValue(r.Action)
	m.Direction = types.StringValue(r.Direction)
	m.Protocols = refresh(m.Protocols, r.Protocols, sameProtocols)
	m.Source = refresh(m.Source, tfvalue.Map(r.Sources, endpointText), sameEndpoints)
	m.SourcePorts = refresh(m.SourcePorts, r.SourcePorts, samePorts)
	m.Destination = refresh(m.Destination, tfvalue.Map(r.Destinations, endpointText), sameEndpoints)
	m.DestinationPorts = refresh(m.DestinationPorts, r.DestinationPorts, samePorts)
}

func (m *firewallRuleModel) updateRequest() api.FirewallRulePatch {
	return api.FirewallRulePatch{Name: m.Name.ValueString(), FirewallMatch: api.FirewallMatch{
		Protocols:        items(m.Protocols.ValueString()),
		Sources:          endpoints(m.Source.ValueString()),
		SourcePorts:      ports(m.SourcePorts.ValueString()),
		Destinations:     endpoints(m.Destination.ValueString()),
		DestinationPorts: ports(m.DestinationPorts.ValueString()),
	}}
}

func createFirewallRule(
	ctx context.Context, w managed.Write, plan *firewallRuleModel,
) (client.Created[api.FirewallRule], error) {
	return w.Client.FirewallRules(w.Project).Create(ctx, plan.Name.ValueString(), api.FirewallRulePost{
		FirewallRulePatch: plan.updateRequest(),
		NetworkID:         plan.Network.ValueString(),
		Action:            plan.Action.ValueString(),
		Direction:         plan.Direction.ValueString(),
	})
}

func updateFirewallRule(
	ctx context.Context, w managed.Write, plan, _ *firewallRuleModel,
) (managed.Updated[api.FirewallRule], error) {
	// The patch has every field, and so does no harm if it is sent twice.
	return managed.Patched(w.Client.FirewallRules(w.Project).Update(ctx, plan.ID.ValueString(), plan.updateRequest(), nil))
}
