run "pool_sleeps" {
  assert {
    condition     = output.pods == tolist(["Pending"]) && length(data.crusoe_sim_cluster.main.nodes) == 0
    error_message = "The pod should wait, and the pool stay empty."
  }

  assert {
    condition     = anytrue([for event in data.crusoe_sim_cluster.main.events : strcontains(event.message, "pod didn't trigger scale-up")])
    error_message = "The autoscaler should say why it does nothing."
  }

  assert {
    condition     = output.findings == tolist(["SCALE_FROM_ZERO_BLOCKED"])
    error_message = "The finding should be SCALE_FROM_ZERO_BLOCKED."
  }
}

run "labels_on_the_template_cure_it" {
  variables {
    template_has_labels = true
  }

  assert {
    condition     = length(output.pods) == 1 && toset(output.pods) == toset(["Running"]) && length(output.findings) == 0
    error_message = "Every pod should run, with no finding."
  }
}
