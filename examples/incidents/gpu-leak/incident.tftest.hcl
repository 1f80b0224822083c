run "rollout_ends_four_pods_at_once" {
  assert {
    condition     = contains(output.pods, "UnexpectedAdmissionError")
    error_message = "New pods should fail admission."
  }

  assert {
    condition     = data.crusoe_kubernetes_node_pool.gpu.state == "STATE_RUNNING" && length(data.crusoe_kubernetes_node_pool.gpu.health.issues) == 0
    error_message = "The pool should look healthy all the same."
  }

  assert {
    condition     = output.findings == tolist(["GPU_ALLOCATION_LEAK"])
    error_message = "The finding should be GPU_ALLOCATION_LEAK."
  }
}

run "restarting_the_kubelet_cures_it" {
  variables {
    restart_kubelet = true
    at_a_time       = 1 # or the rest of the rollout would leak again
  }

  assert {
    condition     = length(output.pods) == 8 && toset(output.pods) == toset(["Running"]) && length(output.findings) == 0
    error_message = "Every pod should run, with no finding."
  }
}
