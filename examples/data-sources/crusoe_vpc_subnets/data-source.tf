resource "crusoe_vpc_network" "main" {
  name = "main"
  cidr = "10.0.0.0/8"
}

resource "crusoe_vpc_subnet" "nodes" {
  name     = "nodes"
  network  = crusoe_vpc_network.main.id
  location = "us-east1-a"
  cidr     = "10.1.0.0/16"
}

data "crusoe_vpc_subnets" "all" {
  depends_on = [crusoe_vpc_subnet.nodes]
}

output "subnets_in_us_east" {
  value = [for subnet in data.crusoe_vpc_subnets.all.vpc_subnets : subnet.name if subnet.location == "us-east1-a"]
}
