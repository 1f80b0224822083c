package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// CheckFirewallAction checks what a rule does with its traffic.
func CheckFirewallAction(action string) error { return OneOf("action", action, "allow", "deny") }

// CheckFirewallDirection checks which way a rule's traffic goes.
func CheckFirewallDirection(direction string) error {
	return OneOf("direction", direction, "ingress", "egress")
}

// Check refuses a match that lacks a part, or has a malformed address or port.
func (m FirewallMatch) Check() error {
	if len(m.Protocols) == 0 || len(m.Sources) == 0 || len(m.Destinations) == 0 {
		return errors.New("a firewall rule needs a protocol, a source and a destination")
	}
	return cmp.Or(
		CheckEndpoints(slices.Concat(m.Sources, m.Destinations)),
		CheckPorts(slices.Concat(m.SourcePorts, m.DestinationPorts)),
	)
}

// AllPorts is how the API stores the port "*".
const AllPorts = "1-65535"

// Normalize returns the match as the API stores it: protocols in lower case, a single address as a range, and "*" as
// a range of ports. Lists that are nil stay nil.
func (m FirewallMatch) Normalize() FirewallMatch {
	return FirewallMatch{
		Protocols:        mapItems(m.Protocols, strings.ToLower),
		Sources:          mapItems(m.Sources, FirewallEndpoint.Normalize),
		SourcePorts:      mapItems(m.SourcePorts, NormalizePorts),
		Destinations:     mapItems(m.Destinations, FirewallEndpoint.Normalize),
		DestinationPorts: mapItems(m.DestinationPorts, NormalizePorts),
	}
}

func mapItems[T any](items []T, change func(T) T) []T {
	changed := slices.Clone(items)
	for i, item := range changed {
		changed[i] = change(item)
	}
	return changed
}

// Normalize writes a single address as a range of one, such as 10.0.0.1/32.
func (e FirewallEndpoint) Normalize() FirewallEndpoint {
	if address, err := netip.ParseAddr(e.CIDR); err == nil {
		e.CIDR = netip.PrefixFrom(address, address.BitLen()).String()
	} else if prefix, err := netip.ParsePrefix(e.CIDR); err == nil {
		e.CIDR = prefix.String()
	}
	return e
}

// NormalizePorts writes "*" as a range.
func NormalizePorts(ports string) string {
	if ports == "*" {
		return AllPorts
	}
	return ports
}

// CheckEndpoints accepts ranges, single addresses and IDs.
func CheckEndpoints(endpoints []FirewallEndpoint) error {
	for _, e := range endpoints {
		if _, err := netip.ParseAddr(e.CIDR); err != nil && e.ResourceID == "" {
			if _, err := ParseCIDR(e.CIDR); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckPorts accepts ports and ranges of them.
func CheckPorts(list []string) error {
	for _, ports := range list {
		from, to, isRange := strings.Cut(ports, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil || first > last {
			return fmt.Errorf("%q is not a port such as 443, or a range such as 3000-8080", ports)
		}
	}
	return nil
}
