run "rollout_ends_one_pod_at_a_time" {
  variables {
    at_a_time = 1
  }

  assert {
    condition     = length(output.pods) == 8 && toset(output.pods) == toset(["Running"]) && length(output.findings) == 0
    error_message = "Every pod should run, with no finding."
  }
}
