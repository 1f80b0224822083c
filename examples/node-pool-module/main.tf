terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "cluster_id" {
  description = "The cluster that the pool joins."
  type        = string
}

variable "ssh_key" {
  description = "SSH public key for the nodes."
  type        = string
}

variable "nodes" {
  description = "How many GPU nodes to run. A lower number drains and removes nodes."
  type        = number
}

variable "partition_id" {
  description = "The InfiniBand partition. In the simulator any ID serves."
  type        = string
  default     = "66666666-6666-4666-8666-666666666666"
}

resource "crusoe_kubernetes_node_pool" "gpu" {
  name           = "gpu"
  cluster_id     = var.cluster_id
  type           = "h100-80gb-sxm-ib.8x"
  instance_count = var.nodes
  ssh_key        = var.ssh_key

  transport_partition_id = var.partition_id
  update_settings        = { allow_scale_down = true }
}

output "ready_nodes" {
  description = "How many nodes have joined and are Ready."
  value       = crusoe_kubernetes_node_pool.gpu.current
}

output "issues" {
  description = "Codes of the pool's health issues."
  value       = [for issue in try(crusoe_kubernetes_node_pool.gpu.health.issues, []) : issue.code]
}
