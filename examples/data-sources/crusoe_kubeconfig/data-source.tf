resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

data "crusoe_kubeconfig" "admin" {
  cluster_id = crusoe_kubernetes_cluster.main.id
}

output "address" {
  value = data.crusoe_kubeconfig.admin.cluster_address
}
