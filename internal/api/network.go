package api

import (
	"fmt"
	"net/netip"
)

// Network is a VPC network.
type Network struct {
	Ref
	CIDR    string   `json:"cidr"`
	Gateway string   `json:"gateway"`
	Subnets []string `json:"subnets"`
}

// NetworkPost asks for a new network.
type NetworkPost struct {
	Name string `json:"name"`
	CIDR string `json:"cidr"`
}

// NetworkPatch renames a network.
type NetworkPatch struct {
	Name string `json:"name"`
}

// NetworkCreated is the answer to a NetworkPost.
type NetworkCreated struct {
	Network Network `json:"network"`
}

// Subnet is a range of a network in one location.
type Subnet struct {
	Ref
	CIDR        string       `json:"cidr"`
	Location    string       `json:"location"`
	NetworkID   string       `json:"vpc_network_id"`
	NATGateways []NATGateway `json:"nat_gateways"`
}

// HasNAT reports whether the subnet has a NAT gateway.
func (s Subnet) HasNAT() bool { return len(s.NATGateways) > 0 }

// NATGateway lets a subnet's VMs reach the internet without public addresses.
type NATGateway struct {
	ID        string `json:"id"`
	Address   string `json:"public_ipv4_address"`
	AddressID string `json:"public_ipv4_id"`
}

// SubnetPost asks for a new subnet.
type SubnetPost struct {
	Name       string `json:"name"`
	CIDR       string `json:"cidr"`
	Location   string `json:"location"`
	NetworkID  string `json:"vpc_network_id"`
	NATGateway bool   `json:"nat_gateway_enabled"`
}

// SubnetPatch renames a subnet, and may turn its NAT gateway on or off.
type SubnetPatch struct {
	Name      string `json:"name"`
	NATAction string `json:"nat_gateway_action,omitempty"`
}

const (
	NATEnable  = "enable"
	NATDisable = "disable"
)

// SubnetCreated is the answer to a SubnetPost.
type SubnetCreated struct {
	Subnet Subnet `json:"subnet"`
}

// FirewallRule allows or denies traffic in a network.
type FirewallRule struct {
	Ref
	FirewallMatch
	NetworkID string `json:"vpc_network_id"`
	Action    string `json:"action"`
	Direction string `json:"direction"`
	State     string `json:"state"`
}

// FirewallMatch says which traffic a rule applies to. In a patch, a nil field is left unchanged.
type FirewallMatch struct {
	Protocols        []string           `json:"protocols,omitzero"`
	Sources          []FirewallEndpoint `json:"sources,omitzero"`
	SourcePorts      []string           `json:"source_ports,omitzero"`
	Destinations     []FirewallEndpoint `json:"destinations,omitzero"`
	DestinationPorts []string           `json:"destination_ports,omitzero"`
}

// FirewallEndpoint is a range of addresses, or the ID of something that has one.
type FirewallEndpoint struct {
	CIDR       string `json:"cidr,omitempty"`
	ResourceID string `json:"resource_id,omitempty"`
}

// FirewallRulePost asks for a new rule.
type FirewallRulePost struct {
	FirewallRulePatch
	NetworkID string `json:"vpc_network_id"`
	Action    string `json:"action"`
	Direction string `json:"direction"`
}

// FirewallRulePatch changes what a rule is called and what it matches.
type FirewallRulePatch struct {
	Name string `json:"name,omitempty"`
	FirewallMatch
}

// Partition is an isolated part of an InfiniBand network.
type Partition struct {
	Ref
	IBNetworkID string `json:"ib_network_id"`
}

// PartitionPost asks for a new partition.
type PartitionPost struct {
	Name        string `json:"name"`
	IBNetworkID string `json:"ib_network_id"`
}

// ParseCIDR reads a range of addresses.
func ParseCIDR(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%q is not a CIDR range such as 10.0.0.0/16", text)
	}
	return prefix, nil
}

// CheckLocation refuses a subnet for a cluster, or for a cluster's pool, in another location.
func (s Subnet) CheckLocation(clusterLocation string) error {
	if s.Location != clusterLocation {
		return fmt.Errorf("subnet %q is in %s, and the cluster is in %s", s.Name, s.Location, clusterLocation)
	}
	return nil
}

// CheckRange refuses a range outside the subnet's network, or one that overlaps another subnet of that network.
// network is nil if it is not known.
func (p SubnetPost) CheckRange(network *Network, others []Subnet) error {
	return checkRange("subnet range", p.CIDR, p.NetworkID, network, others)
}

func checkRange(what, cidr, networkID string, network *Network, subnets []Subnet) error {
	inner, err := ParseCIDR(cidr)
	if err != nil {
		return err
	}
	if network != nil {
		if outer, _ := ParseCIDR(network.CIDR); !outer.Contains(inner.Addr()) || inner.Bits() < outer.Bits() {
			return fmt.Errorf("%s %s is not inside %s, the range of network %q", what, cidr, network.CIDR, network.Name)
		}
	}
	for _, s := range subnets {
		if other, _ := ParseCIDR(s.CIDR); s.NetworkID == networkID && other.Overlaps(inner) {
			return fmt.Errorf("%s %s overlaps %s, the range of subnet %q", what, cidr, s.CIDR, s.Name)
		}
	}
	return nil
}
