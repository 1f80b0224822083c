# The world around the module under test. Each run that uses it sets the scene, then lets time pass.

terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "capacity" {
  description = "How many H100 machines the cloud has."
  default     = 8
}

variable "faults" {
  description = "The faults that are armed."
  type        = set(string)
  default     = []
}

variable "advance" {
  description = "Simulated time to pass."
  default     = "0s"
}

resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_sim_capacity" "h100" {
  type  = "h100-80gb-sxm-ib.8x"
  nodes = var.capacity
}

resource "crusoe_sim_fault" "armed" {
  for_each = var.faults
  kind     = each.key
}

resource "crusoe_sim_event" "time_passes" {
  kind     = "advance"
  advance  = var.advance
  triggers = { scene = jsonencode([var.capacity, var.faults]) }

  depends_on = [crusoe_sim_capacity.h100, crusoe_sim_fault.armed]
}

output "cluster_id" {
  value = crusoe_kubernetes_cluster.main.id
}
