resource "crusoe_ib_partition" "training" {
  name          = "training"
  ib_network_id = "11111111-1111-4111-8111-111111111111"
}
