# Run it with: terraform query -generate-config-out=generated.tf
list "crusoe_kubernetes_cluster" "all" {
  provider = crusoe
}
