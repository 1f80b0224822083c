run "matching_template_wakes_the_pool" {
  variables {
    template_has_labels = true
  }

  assert {
    condition     = length(output.pods) == 1 && toset(output.pods) == toset(["Running"]) && length(output.findings) == 0
    error_message = "Every pod should run, with no finding."
  }
}
