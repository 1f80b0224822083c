terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "nodes" {
  default = 2
}

variable "type" {
  default = "h100-80gb-sxm-ib.8x"
}

# The simulated cloud has only three of these machines.
resource "crusoe_sim_capacity" "h100" {
  type  = "h100-80gb-sxm-ib.8x"
  nodes = 3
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

  transport_partition_id = "66666666-6666-4666-8666-666666666666" # in the simulator any ID serves

  depends_on = [crusoe_sim_capacity.h100]
}

output "current" {
  value = crusoe_kubernetes_node_pool.gpu.current
}

output "health" {
  value = crusoe_kubernetes_node_pool.gpu.health
}
