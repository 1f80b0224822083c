resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_ib_partition" "main" {
  name          = "demo"
  ib_network_id = "11111111-1111-4111-8111-111111111111" # in the simulator any ID serves
}

resource "crusoe_kubernetes_node_pool" "gpu" {
  name           = "gpu"
  cluster_id     = crusoe_kubernetes_cluster.main.id
  type           = "h100-80gb-sxm-ib.8x"
  instance_count = 4
  ssh_key        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"

  transport_partition_id = crusoe_ib_partition.main.id

  requested_node_labels = { team = "ml" }
  update_settings       = { allow_scale_down = true }

  node_taints {
    key    = "dedicated"
    value  = "gpu"
    effect = "NoSchedule"
  }
}

# try() suits CMK v1 and Crusoe's own provider too, where health can be null.
output "issues" {
  value = try(crusoe_kubernetes_node_pool.gpu.health.issues, [])
}
