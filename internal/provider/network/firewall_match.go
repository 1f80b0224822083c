package network

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider/tfvalue"
)

// A rule's addresses and ports can each be written as a list, or as a string with commas, which is the older form.
// The API respells and reorders what it stores, so both are compared by what they mean.

func items(list string) []string {
	return append([]string{}, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })...)
}

func sameProtocols(a, b string) bool {
	return tfvalue.SameSet(items(strings.ToLower(a)), items(strings.ToLower(b)))
}

func hasICMP(protocols string) bool {
	return slices.Contains(items(strings.ToLower(protocols)), "icmp")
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

var endpointType = types.ObjectType{
	AttrTypes: map[string]attr.Type{"cidr": types.StringType, "resource_id": types.StringType},
}

func toEndpoints(list types.List) []api.FirewallEndpoint {
	return tfvalue.Map(list.Elements(), func(element attr.Value) api.FirewallEndpoint {
		return api.FirewallEndpoint{
			CIDR:       tfvalue.Attribute[types.String](element.(types.Object), "cidr").ValueString(),
			ResourceID: tfvalue.Attribute[types.String](element.(types.Object), "resource_id").ValueString(),
		}
	})
}

func fromEndpoints(endpoints []api.FirewallEndpoint) types.List {
	return types.ListValueMust(endpointType, tfvalue.Map(endpoints, func(e api.FirewallEndpoint) attr.Value {
		return types.ObjectValueMust(endpointType.AttrTypes, map[string]attr.Value{
			"cidr":        tfvalue.StringOrNull(e.CIDR),
			"resource_id": tfvalue.StringOrNull(e.ResourceID),
		})
	}))
}

// asText writes a list of ports or of endpoints in the older form.
func asText(list types.List) string {
	if list.ElementType(context.Background()).Equal(types.StringType) {
		return strings.Join(tfvalue.ToStrings(list), ",")
	}
	return strings.Join(tfvalue.Map(toEndpoints(list), endpointText), ",")
}

// field is one part of a rule in its two forms. State has both only after an import, so that either plans no change.
type field struct {
	textName, listName string
	text               *types.String
	list               *types.List
	same               tfvalue.Same
}

func (m *firewallRuleModel) parts() (source, destination, sourcePorts, destinationPorts field) {
	return field{"source", "sources", &m.Source, &m.Sources, sameEndpoints},
		field{"destination", "destinations", &m.Destination, &m.Destinations, sameEndpoints},
		field{"source_ports", "source_port_ranges", &m.SourcePorts, &m.SourcePortRanges, samePorts},
		field{"destination_ports", "destination_port_ranges", &m.DestinationPorts, &m.DestinationPortRanges, samePorts}
}

func (m *firewallRuleModel) fields() []field {
	source, destination, sourcePorts, destinationPorts := m.parts()
	return []field{source, destination, sourcePorts, destinationPorts}
}

// value is what the field says, in whichever form it is set.
func (f field) value() string { return cmp.Or(asText(*f.list), f.text.ValueString()) }

func (f field) endpoints() []api.FirewallEndpoint {
	if f.list.IsNull() {
		return endpoints(f.text.ValueString())
	}
	return toEndpoints(*f.list)
}

func (f field) hasBothForms() bool { return tfvalue.Known(*f.text) && tfvalue.Known(*f.list) }

// refresh keeps the user's form, and the user's spelling as long as it means what the API reports.
func (f field) refresh(reported types.List, importing bool) {
	text := asText(reported)
	if !importing && f.same(f.value(), text) {
		return
	}
	if importing || f.text.IsNull() || !f.list.IsNull() {
		*f.list = reported
		if text == "" { // a list of ports must not be empty
			*f.list = types.ListNull(types.StringType)
		}
	}
	if importing || !f.text.IsNull() {
		*f.text = types.StringValue(text)
	}
}
