package provider

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

type firewallRuleModel struct {
	identity
	Network          types.String `tfsdk:"network"`
	Action           types.String `tfsdk:"action"`
	Direction        types.String `tfsdk:"direction"`
	Protocols        types.String `tfsdk:"protocols"`
	Source           types.String `tfsdk:"source"`
	SourcePorts      types.String `tfsdk:"source_ports"`
	Destination      types.String `tfsdk:"destination"`
	DestinationPorts types.String `tfsdk:"destination_ports"`
}

func expandPorts(text string) string { return strings.ReplaceAll(text, "*", "1-65535") }

func samePorts(a, b string) bool { return sameItems(expandPorts(a), expandPorts(b)) }

func endpoints(list string) []api.FirewallEndpoint {
	return convert(splitItems(list), func(item string) api.FirewallEndpoint {
		if uuid.Validate(item) == nil {
			return api.FirewallEndpoint{ResourceID: item}
		}
		return api.FirewallEndpoint{CIDR: item}
	})
}

func (m *firewallRuleModel) refresh(r api.FirewallRule, _ *memory) {
	m.Network = refreshString(m.Network, r.NetworkID, strings.EqualFold)
	m.Action, m.Direction = types.StringValue(r.Action), types.StringValue(r.Direction)
	refresh := func(held *types.String, items []string) {
		if reported := strings.Join(items, ","); !known(*held) || !samePorts(held.ValueString(), reported) {
			*held = types.StringValue(reported)
		}
	}
	name := func(e api.FirewallEndpoint) string { return cmp.Or(e.ResourceID, e.CIDR) }
	refresh(&m.Protocols, r.Protocols)
	refresh(&m.Source, convert(r.Sources, name))
	refresh(&m.SourcePorts, r.SourcePorts)
	refresh(&m.Destination, convert(r.Destinations, name))
	refresh(&m.DestinationPorts, r.DestinationPorts)
}

func (m *firewallRuleModel) patch() api.FirewallRulePatch {
	return api.FirewallRulePatch{Name: m.Name.ValueString(), FirewallMatch: api.FirewallMatch{
		Protocols: splitItems(m.Protocols.ValueString()),
		Sources:   endpoints(m.Source.ValueString()), SourcePorts: splitItems(expandPorts(m.SourcePorts.ValueString())),
		Destinations: endpoints(m.Destination.ValueString()), DestinationPorts: splitItems(expandPorts(m.DestinationPorts.ValueString())),
	}}
}

func newFirewallRuleResource() resource.Resource {
	return &managed[firewallRuleModel, api.FirewallRule, *firewallRuleModel]{
		resourceBase: resourceBase{name: "vpc_firewall_rule", schema: firewallRuleSchema}, collection: (*client.Client).FirewallRules,
		create: func(ctx context.Context, w write, m *firewallRuleModel) (client.Created[api.FirewallRule], error) {
			return w.FirewallRules(w.project).Create(ctx, m.Name.ValueString(), api.FirewallRulePost{
				FirewallRulePatch: m.patch(), NetworkID: m.Network.ValueString(), Action: m.Action.ValueString(), Direction: m.Direction.ValueString(),
			})
		},
		update: func(ctx context.Context, w write, m, _ *firewallRuleModel) (*api.FirewallRule, error) {
			return patched(w.FirewallRules(w.project).Update(ctx, m.ID.ValueString(), m.patch(), func(r api.FirewallRule) bool {
				seen := *m
				seen.refresh(r, w.memory)
				return r.Name == m.Name.ValueString() && seen == *m
			}))
		},
	}
}

func firewallRuleSchema(context.Context) schema.Schema {
	list := argument{same: samePorts}
	ports := checked("ports", func(text string) error { return api.CheckPorts(splitItems(expandPorts(text))) })
	addresses := checked("address", func(text string) error { return api.CheckEndpoints(endpoints(text)) })
	return schema.Schema{
		Version:             1,
		MarkdownDescription: "A firewall rule of a VPC network. The simulator keeps it as a record, and filters no traffic.",
		Attributes: map[string]schema.Attribute{
			"id":                constant("ID of the rule."),
			"name":              argument{}.required("Name of the rule, unique in its project.", checked("name", api.CheckName)...),
			"project_id":        projectIDAttribute(),
			"network":           immutableID.required("ID of the network."),
			"action":            immutable.required("`allow` or `deny`.", checked("action", api.CheckFirewallAction)...),
			"direction":         immutable.required("`ingress` or `egress`.", checked("direction", api.CheckFirewallDirection)...),
			"protocols":         list.required("Protocols, separated by commas, such as `tcp,udp`.", checked("protocols", notEmpty)...),
			"source":            list.required("CIDR ranges or resource IDs that traffic comes from, separated by commas.", addresses...),
			"source_ports":      list.required("Ports and ranges that traffic comes from, such as `80,3000-8080`, or `*`.", ports...),
			"destination":       list.required("CIDR ranges or resource IDs that traffic goes to, separated by commas.", addresses...),
			"destination_ports": list.required("Ports and ranges that traffic goes to, or `*`.", ports...),
		},
	}
}
