resource "crusoe_sim_settings" "legacy" {
  generation = 1
  join_time  = "12m"
}

resource "crusoe_kubernetes_cluster" "v1" {
  name     = "legacy"
  version  = "1.33.4-cmk.43"
  location = "us-east1-a"

  depends_on = [crusoe_sim_settings.legacy]
}
