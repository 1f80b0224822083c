resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

data "crusoe_kubernetes_cluster" "main" {
  id = crusoe_kubernetes_cluster.main.id
}

output "running_version" {
  value = data.crusoe_kubernetes_cluster.main.version
}
