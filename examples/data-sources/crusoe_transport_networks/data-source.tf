data "crusoe_transport_networks" "all" {}

output "locations_with_64_free_h100s" {
  value = [
    for network in data.crusoe_transport_networks.all.transport_networks : network.location
    if anytrue([for c in network.capacities : c.slice_type == "h100-80gb-sxm-ib.8x" && c.quantity >= 64])
  ]
}
