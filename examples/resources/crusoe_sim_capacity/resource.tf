resource "crusoe_sim_capacity" "h100" {
  type     = "h100-80gb-sxm-ib.8x"
  location = "us-east1-a"
  nodes    = 2
}
