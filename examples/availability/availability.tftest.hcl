run "start" {
  assert {
    condition     = output.llm.ready == 8
    error_message = "All 8 replicas should be Ready."
  }
}

run "a_scale_down_keeps_the_budget" {
  variables {
    nodes = 2
  }

  assert {
    condition     = output.llm.lowest_ready >= 6
    error_message = "llm fell to ${output.llm.lowest_ready} Ready pods, and must never be under 6."
  }

  assert {
    condition     = output.llm.pods_evicted > 0 && output.llm.pods_killed == 0
    error_message = "Its pods should have been evicted, not killed."
  }
}

run "a_new_type_takes_every_pod_down" {
  variables {
    nodes = 2
    type  = "a100.4x"
  }

  # The end looks healthy. Only the history shows the outage.
  assert {
    condition     = output.llm.ready == 8 && length(data.crusoe_sim_cluster.main.workload_findings) == 0
    error_message = "llm should have come back."
  }

  assert {
    condition     = output.llm.lowest_ready == 0 && output.llm.pods_killed == 8
    error_message = "Replacing the pool should have killed all 8 pods."
  }
}
