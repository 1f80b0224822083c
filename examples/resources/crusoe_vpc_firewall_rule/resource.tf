resource "crusoe_vpc_network" "main" {
  name = "main"
  cidr = "10.0.0.0/8"
}

resource "crusoe_vpc_firewall_rule" "https" {
  name              = "https"
  network           = crusoe_vpc_network.main.id
  action            = "allow"
  direction         = "ingress"
  protocols         = "tcp"
  source            = "0.0.0.0/0"
  source_ports      = "*"
  destination       = crusoe_vpc_network.main.cidr
  destination_ports = "443"
}
