terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "replicas" {
  default = 2
}

variable "request" {
  description = "The memory that each pod asks for. It uses 40Gi, of a node's 64."
  default     = "8Gi"
}

resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_kubernetes_node_pool" "cpu" {
  name           = "cpu"
  cluster_id     = crusoe_kubernetes_cluster.main.id
  type           = "c1a.16x"
  instance_count = 2
  ssh_key        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"
}

resource "crusoe_sim_workload" "database" {
  cluster_id = crusoe_kubernetes_node_pool.cpu.cluster_id
  manifest   = templatefile("${path.module}/workload.yaml", { replicas = var.replicas, request = var.request })
}

resource "crusoe_sim_event" "node_is_lost" {
  kind         = "delete_vm"
  node_pool_id = crusoe_kubernetes_node_pool.cpu.id
  advance      = "15m"

  depends_on = [crusoe_sim_workload.database]
}

data "crusoe_sim_cluster" "main" {
  cluster_id = crusoe_kubernetes_cluster.main.id
  depends_on = [crusoe_sim_workload.database, crusoe_sim_event.node_is_lost]
}

output "pods" {
  value = data.crusoe_sim_cluster.main.pods[*].status
}

output "findings" {
  value = data.crusoe_sim_cluster.main.findings[*].code
}
