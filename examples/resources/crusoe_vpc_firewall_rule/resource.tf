resource "crusoe_vpc_network" "main" {
  name = "main"
  cidr = "10.0.0.0/8"
}

resource "crusoe_vpc_firewall_rule" "https" {
  name      = "https"
  network   = crusoe_vpc_network.main.id
  action    = "allow"
  direction = "ingress"
  protocols = "tcp"

  sources                 = [{ cidr = "0.0.0.0/0" }]
  destinations            = [{ resource_id = crusoe_vpc_network.main.id }]
  destination_port_ranges = ["443", "8000-8080"]
}
