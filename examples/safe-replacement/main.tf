terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

variable "type" {
  default = "h100-80gb-sxm-ib.8x"
}

resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_kubernetes_node_pool" "gpu" {
  name_prefix     = "gpu-"
  cluster_id      = crusoe_kubernetes_cluster.main.id
  type            = var.type
  instance_count  = 8
  min_ready_nodes = 8
  ssh_key         = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"

  transport_partition_id = "66666666-6666-4666-8666-666666666666" # in the simulator any ID serves

  drain = {}

  timeouts {
    create = "45m"
  }

  lifecycle {
    create_before_destroy = true
  }
}
