data "crusoe_ib_networks" "all" {}

output "networks_in_iceland" {
  value = [for network in data.crusoe_ib_networks.all.ib_networks : network.name if network.location == "eu-iceland1-a"]
}
