run "honest_requests_wait_for_the_new_node" {
  variables {
    request = "40Gi"
  }

  assert {
    condition     = length(output.pods) == 2 && toset(output.pods) == toset(["Running"]) && length(output.findings) == 0
    error_message = "Every pod should run, with no finding."
  }
}
