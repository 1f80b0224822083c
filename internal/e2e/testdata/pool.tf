variable "count_" { default = 4 }
variable "type" { default = "h100-80gb-sxm-ib.8x" }
variable "key" { default = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA test" }
variable "down" { default = null }
variable "version_" { default = null }
variable "storage" { default = null }
variable "label" { default = "a" }
variable "effect" { default = "NoSchedule" }
variable "batch" { default = null }
variable "timeout" { default = null }

resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_kubernetes_node_pool" "gpu" {
  name                             = "gpu"
  cluster_id                       = crusoe_kubernetes_cluster.main.id
  type                             = var.type
  instance_count                   = var.count_
  transport_partition_id           = "66666666-6666-4666-8666-666666666666"
  ssh_key                          = var.key
  version                          = var.version_
  ephemeral_storage_for_containerd = var.storage
  requested_node_labels            = { team = var.label }
  update_settings                  = var.down == null ? null : { allow_scale_down = var.down }
  batch_size                       = var.batch

  node_taints {
    key    = "gpu"
    effect = var.effect
  }

  timeouts {
    create = var.timeout
  }
}
