run "every_pool_is_full" {
  assert {
    condition     = alltrue([for name, pool in crusoe_kubernetes_node_pool.pool : pool.current == local.pools[name].count])
    error_message = "Each pool should have all of its nodes Ready."
  }

  assert {
    condition     = alltrue([for pool in crusoe_kubernetes_node_pool.pool : pool.subnet_id == crusoe_vpc_subnet.nodes.id])
    error_message = "Each pool should be in the cluster's subnet."
  }
}
