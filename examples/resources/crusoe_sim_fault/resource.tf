# The next VM to be created never joins its cluster.
resource "crusoe_sim_fault" "no_join" {
  kind  = "join_failure"
  times = 1
}
