terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

locals {
  key       = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA fixture\n"
  partition = "66666666-6666-4666-8666-666666666666"
  origins   = toset(["created", "imported", "vendor"])
}

resource "crusoe_kubernetes_cluster" "v1" {
  name     = "v1"
  version  = "1.34"
  location = "us-east1-a"
  add_ons  = ["nvidia_gpu_operator", "crusoe_csi"]
}

resource "crusoe_kubernetes_cluster" "v2" {
  name     = "v2"
  version  = "1.35.5-cmk.22"
  location = "us-east1-a"
}

resource "crusoe_kubernetes_node_pool" "v1" {
  for_each = local.origins

  name                             = each.key
  cluster_id                       = crusoe_kubernetes_cluster.v1.id
  type                             = "h100-80gb-sxm-ib.8x"
  instance_count                   = 2
  version                          = "1.34.5-cmk.3"
  ssh_key                          = local.key
  ib_partition_id                  = local.partition
  requested_node_labels            = { team = "ml" }
  ephemeral_storage_for_containerd = true
  batch_size                       = each.key == "imported" ? null : 1

  node_taints {
    key    = "dedicated"
    effect = "NoSchedule"
  }
}

resource "crusoe_kubernetes_node_pool" "v2" {
  for_each = local.origins

  name                   = each.key
  cluster_id             = crusoe_kubernetes_cluster.v2.id
  type                   = "h100-80gb-sxm-ib.8x"
  instance_count         = 2
  ssh_key                = local.key
  subnet_id              = ""
  transport_partition_id = local.partition
  requested_node_labels  = { team = "ml" }
  consent_mode           = "propose"
  update_settings        = {}

  node_taints {
    key    = "dedicated"
    value  = ""
    effect = "NoSchedule"
  }

  autoscaling_config {
    enabled       = true
    min_node_size = 2
    max_node_size = 4
  }
}
