# By ID, in the provider's project. For another project, give "$ID,$PROJECT_ID".
terraform import crusoe_kubernetes_node_pool.gpu "$ID"
