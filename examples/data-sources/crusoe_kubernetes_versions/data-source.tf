data "crusoe_kubernetes_versions" "all" {}

output "node_pool_versions" {
  value = data.crusoe_kubernetes_versions.all.node_pool_versions
}
