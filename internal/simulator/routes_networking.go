package simulator

import (
	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/engine"
)

// routeNetworking serves the network objects that a pool sits in.
func (s *Simulator) routeNetworking() {
	type world = *engine.World
	s.routeCollection(engine.Networks, withReads("network", world.Networks, collection{
		create: creating(world.CreateNetwork),
		update: updating(world.UpdateNetwork),
		remove: byID(world.DeleteNetwork),
	}))
	s.routeCollection(engine.Subnets, withReads("subnet", world.Subnets, collection{
		create: creating(world.CreateSubnet),
		update: updating(world.UpdateSubnet),
		remove: byID(world.DeleteSubnet),
	}))
	s.routeCollection(engine.FirewallRules, withReads("firewall rule", world.FirewallRules, collection{
		create: creating(world.CreateFirewallRule),
		update: updating(world.UpdateFirewallRule),
		remove: byID(world.DeleteFirewallRule),
	}))
	s.routeCollection(engine.Fabrics, withReads("transport network", world.Fabrics, collection{}))
	s.routeCollection(engine.Partitions, withReads("partition", world.Partitions, collection{
		create: creating(world.CreatePartition),
		remove: byID(world.DeletePartition),
	}))
}

// withReads adds list and get to a collection whose objects are one short list.
func withReads[T api.Object](what string, all func(*engine.World, string) []T, routes collection) collection {
	routes.list = func(c call) (any, error) { return list(all(c.World, c.project())) }
	routes.get = func(c call) (any, error) { return engine.ByID(what, all(c.World, c.project()), c.id()) }
	return routes
}
