resource "crusoe_vpc_network" "main" {
  name = "main"
  cidr = "10.0.0.0/8"
}
