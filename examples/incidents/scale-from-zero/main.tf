terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "template_has_labels" {
  description = "Whether the autoscaler knows the labels of a pool that has no nodes."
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
  type           = "h100-80gb-sxm-ib.8x"
  instance_count = 0
  ssh_key        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"

  transport_partition_id = "66666666-6666-4666-8666-666666666666" # in the simulator any ID serves

  requested_node_labels = { workload = "training" }

  node_taints {
    key    = "dedicated"
    value  = "gpu"
    effect = "NoSchedule"
  }

  autoscaling_config {
    enabled       = true
    min_node_size = 0
    max_node_size = 4
  }

  lifecycle {
    ignore_changes = [instance_count]
  }
}

resource "crusoe_sim_fault" "blind" {
  count        = var.template_has_labels ? 0 : 1
  kind         = "template_without_labels"
  node_pool_id = crusoe_kubernetes_node_pool.gpu.id
}

resource "crusoe_sim_workload" "train" {
  cluster_id = crusoe_kubernetes_node_pool.gpu.cluster_id
  manifest   = file("${path.module}/workload.yaml")

  depends_on = [crusoe_sim_fault.blind]
}

resource "crusoe_sim_event" "time_passes" {
  kind     = "advance"
  advance  = "10m"
  triggers = { again = var.template_has_labels }

  depends_on = [crusoe_sim_fault.blind, crusoe_sim_workload.train]
}

data "crusoe_sim_cluster" "main" {
  cluster_id = crusoe_kubernetes_cluster.main.id
  depends_on = [crusoe_sim_event.time_passes]
}

output "pods" {
  value = data.crusoe_sim_cluster.main.pods[*].status
}

output "findings" {
  value = data.crusoe_sim_cluster.main.findings[*].code
}
