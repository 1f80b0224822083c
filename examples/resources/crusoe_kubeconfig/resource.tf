resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_kubeconfig" "admin" {
  cluster_id = crusoe_kubernetes_cluster.main.id
}

output "kubeconfig" {
  value     = crusoe_kubeconfig.admin.kubeconfig_yaml
  sensitive = true
}
