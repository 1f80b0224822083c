terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "at_a_time" {
  description = "How many pods a rollout ends at once."
  default     = 4
}

variable "restart_kubelet" {
  description = "The cure."
  default     = false
}

resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_kubernetes_node_pool" "gpu" {
  name           = "gpu"
  cluster_id     = crusoe_kubernetes_cluster.main.id
  type           = "l40s-48gb.10x"
  instance_count = 1
  ssh_key        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"
}

resource "crusoe_sim_fault" "leak" {
  kind         = "gpu_leak"
  node_pool_id = crusoe_kubernetes_node_pool.gpu.id
}

resource "crusoe_sim_workload" "infer" {
  cluster_id = crusoe_kubernetes_node_pool.gpu.cluster_id
  manifest   = templatefile("${path.module}/workload.yaml", { at_a_time = var.at_a_time })
}

resource "crusoe_sim_event" "rollout" {
  kind     = "rollout_restart"
  workload = "deployment/infer"
  advance  = "10m"

  depends_on = [crusoe_sim_fault.leak, crusoe_sim_workload.infer]
}

# The cure, in four steps.

resource "crusoe_sim_event" "cordon" {
  count        = var.restart_kubelet ? 1 : 0
  kind         = "cordon"
  node_pool_id = crusoe_kubernetes_node_pool.gpu.id

  depends_on = [crusoe_sim_event.rollout]
}

resource "crusoe_sim_event" "delete_failed_pods" {
  count = var.restart_kubelet ? 1 : 0
  kind  = "delete_failed_pods"
  node  = crusoe_sim_event.cordon[0].subject
}

resource "crusoe_sim_event" "restart_kubelet" {
  count = var.restart_kubelet ? 1 : 0
  kind  = "restart_kubelet"
  node  = crusoe_sim_event.delete_failed_pods[0].subject
}

resource "crusoe_sim_event" "uncordon" {
  count   = var.restart_kubelet ? 1 : 0
  kind    = "uncordon"
  node    = crusoe_sim_event.restart_kubelet[0].subject
  advance = "20m"
}

data "crusoe_kubernetes_node_pool" "gpu" {
  id         = crusoe_kubernetes_node_pool.gpu.id
  depends_on = [crusoe_sim_event.rollout, crusoe_sim_event.uncordon]
}

data "crusoe_sim_cluster" "main" {
  cluster_id = crusoe_kubernetes_cluster.main.id
  depends_on = [crusoe_sim_event.rollout, crusoe_sim_event.uncordon]
}

output "pods" {
  value = data.crusoe_sim_cluster.main.pods[*].status
}

output "findings" {
  value = data.crusoe_sim_cluster.main.findings[*].code
}
