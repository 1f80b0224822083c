terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "mishap" {
  description = "What happens to the oldest node: delete_node, node_not_ready, or nothing."
  type        = string
  default     = null
}

variable "delete_its_vm" {
  description = "The cure."
  default     = false
}

resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
  add_ons  = ["cluster_autoscaler"]
}

resource "crusoe_kubernetes_node_pool" "gpu" {
  name           = "gpu"
  cluster_id     = crusoe_kubernetes_cluster.main.id
  type           = "a100-80gb.8x"
  instance_count = 2
  ssh_key        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"

  autoscaling_config {
    enabled       = true
    min_node_size = 2
    max_node_size = 4
  }

  lifecycle {
    ignore_changes = [instance_count]
  }
}

resource "crusoe_sim_workload" "train" {
  cluster_id = crusoe_kubernetes_node_pool.gpu.cluster_id
  manifest   = file("${path.module}/workload.yaml")
}

resource "crusoe_sim_event" "mishap" {
  count        = var.mishap == null ? 0 : 1
  kind         = var.mishap
  node_pool_id = crusoe_kubernetes_node_pool.gpu.id
  advance      = "15m"

  depends_on = [crusoe_sim_workload.train]
}

resource "crusoe_sim_event" "cure" {
  count   = var.delete_its_vm ? 1 : 0
  kind    = "delete_vm"
  node    = crusoe_sim_event.mishap[0].subject
  advance = "10m"
}

data "crusoe_kubernetes_node_pool" "gpu" {
  id         = crusoe_kubernetes_node_pool.gpu.id
  depends_on = [crusoe_sim_event.mishap, crusoe_sim_event.cure]
}

data "crusoe_sim_cluster" "main" {
  cluster_id = crusoe_sim_workload.train.cluster_id
  depends_on = [crusoe_sim_event.mishap, crusoe_sim_event.cure]
}

output "pods" {
  value = data.crusoe_sim_cluster.main.pods[*].status
}

output "findings" {
  value = data.crusoe_sim_cluster.main.findings[*].code
}
