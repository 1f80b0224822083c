resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
  add_ons  = ["nvidia_gpu_operator", "crusoe_csi"]

  apiserver_extra_args = { audit-log-maxage = "30" }
}
