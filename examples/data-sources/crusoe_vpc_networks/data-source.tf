resource "crusoe_vpc_network" "shared" {
  name = "shared"
  cidr = "172.16.0.0/12"
}

data "crusoe_vpc_networks" "all" {
  depends_on = [crusoe_vpc_network.shared]
}

output "network_ranges" {
  value = { for network in data.crusoe_vpc_networks.all.vpc_networks : network.name => network.cidr }
}
