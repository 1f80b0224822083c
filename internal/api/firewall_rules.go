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
	return cmp.Or(CheckEndpoints(slices.Concat(m.Sources, m.Destinations)), CheckPorts(slices.Concat(m.SourcePorts, m.DestinationPorts)))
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
