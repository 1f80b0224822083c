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
