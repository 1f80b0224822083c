run "pods_crowd_onto_the_survivor" {
  assert {
    condition     = contains(output.pods, "CrashLoopBackOff")
    error_message = "A pod should run out of memory."
  }

  assert {
    condition     = length(data.crusoe_sim_cluster.main.nodes) == 2 && length(toset(data.crusoe_sim_cluster.main.pods[*].node)) == 1
    error_message = "The new node should stay empty."
  }

  assert {
    condition     = output.findings == tolist(["NODE_IMBALANCE"])
    error_message = "The finding should be NODE_IMBALANCE."
  }
}

run "scale_to_zero" {
  variables {
    replicas = 0
  }

  assert {
    condition     = length(output.pods) == 0
    error_message = "No pod should be left."
  }
}

run "and_back_cures_it" {
  assert {
    condition     = length(output.pods) == 2 && toset(output.pods) == toset(["Running"]) && length(output.findings) == 0
    error_message = "Every pod should run, with no finding."
  }

  assert {
    condition     = length(toset(data.crusoe_sim_cluster.main.pods[*].node)) == 2
    error_message = "Each node should have one pod."
  }
}
