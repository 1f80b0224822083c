package engine

import (
	"cmp"
	"fmt"
	"slices"

	"terraform-provider-crusoe/internal/api"
)

// vpc is a project's network objects. They are records that refer to each other; no traffic is simulated.
type vpc struct {
	Networks   []*api.Network      `json:"networks,omitempty"`
	Subnets    []*api.Subnet       `json:"subnets,omitempty"`
	Rules      []*api.FirewallRule `json:"rules,omitempty"`
	Partitions []*api.Partition    `json:"partitions,omitempty"`
	// NATChanges is sorted by time.
	NATChanges []natChange `json:"nat_changes,omitempty"`
}

func (w *World) vpc(project string) *vpc { return findOr(w, kindVPC, project, vpc{}) }

// ByID finds a network object in a list.
func ByID[T api.Object](what string, list []T, id string) (T, error) {
	i := slices.IndexFunc(list, func(o T) bool { return o.Identity().ID == id })
	if i < 0 {
		var none T
		return none, missing(what, id)
	}
	return list[i], nil
}

func without[T api.Object](list []T, id string) []T {
	return slices.DeleteFunc(list, func(o T) bool { return o.Identity().ID == id })
}

// checkFreeName refuses a name that is malformed, or that an object other than id has.
func checkFreeName[T api.Object](what string, list []T, id, name string) error {
	if slices.ContainsFunc(list, func(o T) bool { return o.Identity().Name == name && o.Identity().ID != id }) {
		return api.Conflict("a %s named %q already exists in this project", what, name)
	}
	return invalid(api.CheckName(name))
}

// checkUnused refuses to delete a subnet or partition that a cluster or pool is in.
func (w *World) checkUnused(what string, ref api.Ref) error {
	for _, c := range w.clusters() {
		if c.SubnetID == ref.ID {
			return api.Conflict("%s %q is in use by cluster %q", what, ref.Name, c.Name)
		}
		for _, p := range c.Pools {
			if slices.Contains(p.Uses, ref.ID) {
				return api.Conflict("%s %q is in use by node pool %q", what, ref.Name, p.Name)
			}
		}
	}
	return nil
}

// checkSubnet refuses a subnet of another location. An ID with no record stands in for any subnet.
func (w *World) checkSubnet(project, id, location string) error {
	if s, err := ByID("subnet", w.Subnets(project), id); err == nil {
		return s.CheckLocation(location)
	}
	return nil
}

// checkRouting checks a new cluster's range for pods against the network of its subnet, if that has a record.
func (w *World) checkRouting(project string, req api.ClusterPost) error {
	var network *api.Network
	var subnets []api.Subnet
	for _, s := range w.Subnets(project) {
		subnets = append(subnets, *s)
		if s.ID == req.SubnetID {
			network, _ = ByID("network", w.Networks(project), s.NetworkID)
		}
	}
	req.NodeCIDRMaskSize = cmp.Or(req.NodeCIDRMaskSize, defaultNodeMask)
	return req.CheckNativeRouting(network, subnets)
}

// networkOrStandIn finds the network that a new subnet or rule names.
// It returns nil for a foreign ID, which stands in for any network.
func (w *World) networkOrStandIn(project, id string) (*api.Network, error) {
	n, err := ByID("network", w.Networks(project), id)
	if api.IsForeignID(err) && isUUID(id) {
		return nil, nil
	}
	return n, err
}

func (w *World) Networks(project string) []*api.Network           { return w.vpc(project).Networks }
func (w *World) Subnets(project string) []*api.Subnet             { return w.vpc(project).Subnets }
func (w *World) FirewallRules(project string) []*api.FirewallRule { return w.vpc(project).Rules }
func (w *World) Partitions(project string) []*api.Partition       { return w.vpc(project).Partitions }

// CreateNetwork records a network.
func (w *World) CreateNetwork(project string, req api.NetworkPost) (api.NetworkCreated, error) {
	v := w.vpc(project)
	_, err := api.ParseCIDR(req.CIDR)
	if err := cmp.Or(invalid(err), checkFreeName("network", v.Networks, "", req.Name)); err != nil {
		return api.NetworkCreated{}, err
	}
	id := w.issueID("network", project, req.Name)
	n := api.Network{
		Ref:     api.Ref{ID: id, Name: req.Name},
		CIDR:    req.CIDR,
		Gateway: deriveID("gateway", id),
		Subnets: []string{},
	}
	v.Networks = append(v.Networks, &n)
	return api.NetworkCreated{Network: n}, nil
}

// UpdateNetwork renames a network.
func (w *World) UpdateNetwork(project, id string, patch api.NetworkPatch) (api.Accepted, error) {
	n, err := ByID("network", w.Networks(project), id)
	if err := cmp.Or(err, checkFreeName("network", w.Networks(project), id, patch.Name)); err != nil {
		return api.Accepted{}, err
	}
	n.Name = patch.Name
	return instantOperation(w, project, Networks, id, verbUpdate, n)
}

// DeleteNetwork deletes a network that holds nothing.
func (w *World) DeleteNetwork(project, id string) (api.Accepted, error) {
	v := w.vpc(project)
	n, err := ByID("network", v.Networks, id)
	if err != nil {
		return api.Accepted{}, err
	}
	if i := slices.IndexFunc(v.Subnets, func(s *api.Subnet) bool { return s.NetworkID == id }); i >= 0 {
		return api.Accepted{}, api.Conflict("network %q is in use by subnet %q", n.Name, v.Subnets[i].Name)
	}
	if i := slices.IndexFunc(v.Rules, func(r *api.FirewallRule) bool { return r.NetworkID == id }); i >= 0 {
		return api.Accepted{}, api.Conflict("network %q is in use by firewall rule %q", n.Name, v.Rules[i].Name)
	}
	v.Networks = without(v.Networks, id)
	return instantOperation(w, project, Networks, id, verbDelete, n)
}

// CreateSubnet records a subnet that lies inside its network and overlaps no other.
func (w *World) CreateSubnet(project string, req api.SubnetPost) (api.SubnetCreated, error) {
	v := w.vpc(project)
	n, err := w.networkOrStandIn(project, req.NetworkID)
	nameErr := checkFreeName("subnet", v.Subnets, "", req.Name)
	if err := cmp.Or(err, nameErr, invalid(checkSubnetPost(req, n, v.Subnets))); err != nil {
		return api.SubnetCreated{}, err
	}
	s := api.Subnet{
		Ref:       api.Ref{ID: w.issueID("subnet", project, req.Name), Name: req.Name},
		CIDR:      req.CIDR,
		Location:  req.Location,
		NetworkID: req.NetworkID,
	}
	setNAT(&s, req.NATGateway)
	v.Subnets = append(v.Subnets, &s)
	if n != nil {
		n.Subnets = append(n.Subnets, s.ID)
	}
	return api.SubnetCreated{Subnet: s}, nil
}

func checkSubnetPost(req api.SubnetPost, network *api.Network, subnets []*api.Subnet) error {
	if req.Location == "" {
		return fmt.Errorf("a subnet needs a location, such as %s", standInLocation)
	}
	var others []api.Subnet
	for _, s := range subnets {
		others = append(others, *s)
	}
	return req.CheckRange(network, others)
}

// UpdateSubnet renames a subnet, and turns its NAT gateway on or off.
func (w *World) UpdateSubnet(project, id string, patch api.SubnetPatch) (api.Accepted, error) {
	s, err := ByID("subnet", w.Subnets(project), id)
	if err := cmp.Or(err, checkFreeName("subnet", w.Subnets(project), id, patch.Name),
		invalid(api.OneOf("nat_gateway_action", cmp.Or(patch.NATAction, api.NATEnable), api.NATEnable, api.NATDisable)),
	); err != nil {
		return api.Accepted{}, err
	}
	s.Name = patch.Name
	if patch.NATAction != "" {
		w.startNATChange(project, id, patch.NATAction == api.NATEnable)
	}
	return instantOperation(w, project, Subnets, id, verbUpdate, s)
}

// DeleteSubnet deletes a subnet that nothing is in.
func (w *World) DeleteSubnet(project, id string) (api.Accepted, error) {
	v := w.vpc(project)
	s, err := ByID("subnet", v.Subnets, id)
	if err == nil {
		err = w.checkUnused("subnet", s.Ref)
	}
	if err != nil {
		return api.Accepted{}, err
	}
	v.Subnets = without(v.Subnets, id)
	for _, n := range v.Networks {
		n.Subnets = slices.DeleteFunc(n.Subnets, func(subnet string) bool { return subnet == id })
	}
	return instantOperation(w, project, Subnets, id, verbDelete, s)
}

// CreatePartition records a partition. Any ID stands in for its InfiniBand network.
func (w *World) CreatePartition(project string, req api.PartitionPost) (api.Partition, error) {
	v := w.vpc(project)
	if req.IBNetworkID == "" {
		return api.Partition{}, api.Invalid("a partition needs an ib_network_id")
	}
	if err := checkFreeName("partition", v.Partitions, "", req.Name); err != nil {
		return api.Partition{}, err
	}
	p := api.Partition{
		Ref:         api.Ref{ID: w.issueID("partition", project, req.Name), Name: req.Name},
		IBNetworkID: req.IBNetworkID,
	}
	v.Partitions = append(v.Partitions, &p)
	return p, nil
}

// DeletePartition deletes a partition that no pool is in. Crusoe answers this without an operation.
func (w *World) DeletePartition(project, id string) (struct{}, error) {
	v := w.vpc(project)
	p, err := ByID("partition", v.Partitions, id)
	if err == nil {
		err = w.checkUnused("partition", p.Ref)
	}
	v.Partitions = without(v.Partitions, id)
	w.retireID(id)
	return struct{}{}, err
}
