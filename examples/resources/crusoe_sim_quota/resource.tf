resource "crusoe_sim_quota" "h100" {
  type  = "h100-80gb-sxm-ib.8x"
  nodes = 4
}
