# A configuration as written for Crusoe's own provider. Run it with: crusoe sim exec -- terraform ...

terraform {
  required_providers {
    crusoe = {
      source  = "crusoecloud/crusoe"
      version = "~> 1.1"
    }
  }
}

locals {
  location = "us-east1-a"
  pools = {
    system    = { type = "c1a.8x", count = 2 }
    inference = { type = "l40s-48gb.10x", count = 2 }
    training  = { type = "h100-80gb-sxm-ib.8x", count = 4 }
  }
}

resource "crusoe_vpc_network" "main" {
  name = "main"
  cidr = "10.0.0.0/8"
}

resource "crusoe_vpc_subnet" "nodes" {
  name     = "nodes"
  network  = crusoe_vpc_network.main.id
  location = local.location
  cidr     = "10.1.0.0/16"
}

resource "crusoe_vpc_firewall_rule" "internal" {
  name              = "internal"
  network           = crusoe_vpc_network.main.id
  action            = "allow"
  direction         = "ingress"
  protocols         = "tcp,udp"
  source            = crusoe_vpc_subnet.nodes.cidr
  source_ports      = "*"
  destination       = crusoe_vpc_subnet.nodes.cidr
  destination_ports = "1-65535"
}

resource "crusoe_ib_partition" "training" {
  name          = "training"
  ib_network_id = "11111111-1111-4111-8111-111111111111"
}

resource "crusoe_kubernetes_cluster" "main" {
  name      = "fleet"
  version   = "1.35"
  location  = local.location
  subnet_id = crusoe_vpc_subnet.nodes.id
  add_ons   = ["nvidia_gpu_operator", "nvidia_network_operator"]
}

resource "crusoe_kubernetes_node_pool" "pool" {
  for_each = local.pools

  name                   = each.key
  cluster_id             = crusoe_kubernetes_cluster.main.id
  type                   = each.value.type
  instance_count         = each.value.count
  transport_partition_id = each.key == "training" ? crusoe_ib_partition.training.id : null
  ssh_key                = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"
}

resource "crusoe_kubeconfig" "admin" {
  cluster_id = crusoe_kubernetes_cluster.main.id
}
