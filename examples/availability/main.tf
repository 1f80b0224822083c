terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "nodes" {
  default = 3
}

variable "type" {
  default = "l40s-48gb.4x"
}

resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_kubernetes_node_pool" "gpu" {
  name           = "gpu"
  cluster_id     = crusoe_kubernetes_cluster.main.id
  type           = var.type
  instance_count = var.nodes
  ssh_key        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"

  update_settings = { allow_scale_down = true }
}

resource "crusoe_sim_workload" "llm" {
  cluster_id = crusoe_kubernetes_cluster.main.id
  manifest   = file("${path.module}/workload.yaml")

  depends_on = [crusoe_kubernetes_node_pool.gpu]
}

# After each change of the pool, give its pods time to start again.
resource "crusoe_sim_event" "time_passes" {
  kind     = "advance"
  advance  = "5m"
  triggers = { nodes = var.nodes, type = var.type }

  depends_on = [crusoe_sim_workload.llm]
}

data "crusoe_sim_cluster" "main" {
  cluster_id = crusoe_kubernetes_cluster.main.id
  depends_on = [crusoe_sim_event.time_passes]
}

output "llm" {
  value = one([for workload in data.crusoe_sim_cluster.main.workloads : workload if workload.name == "llm"])
}
