data "crusoe_transport_networks" "fabrics" {}

locals {
  h100_networks = [
    for network in data.crusoe_transport_networks.fabrics.transport_networks : network.id
    if network.location == "us-east1-a" && contains(network.capacities[*].slice_type, "h100-80gb-sxm-ib.8x")
  ]
}

resource "crusoe_transport_partition" "training" {
  name                 = "training"
  transport_network_id = local.h100_networks[0]
}
