terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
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
  type           = "l40s-48gb.10x"
  instance_count = 1 # only the size to start with
  ssh_key        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"

  autoscaling_config {
    enabled       = true
    min_node_size = 1
    max_node_size = 8
  }

  lifecycle {
    ignore_changes = [instance_count]
  }
}
