resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

data "crusoe_sim_cluster" "main" {
  cluster_id = crusoe_kubernetes_cluster.main.id
}

output "pending_pods" {
  value = [for pod in data.crusoe_sim_cluster.main.pods : pod.name if pod.status == "Pending"]
}
