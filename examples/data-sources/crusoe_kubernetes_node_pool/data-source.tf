resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_kubernetes_node_pool" "gpu" {
  name           = "gpu"
  cluster_id     = crusoe_kubernetes_cluster.main.id
  type           = "l40s-48gb.10x"
  instance_count = 2
  ssh_key        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"
}

data "crusoe_kubernetes_node_pool" "gpu" {
  id = crusoe_kubernetes_node_pool.gpu.id
}

output "ready_nodes" {
  value = data.crusoe_kubernetes_node_pool.gpu.current
}
