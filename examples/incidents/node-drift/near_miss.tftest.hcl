run "node_is_only_not_ready" {
  variables {
    mishap = "node_not_ready"
  }

  assert {
    condition     = data.crusoe_kubernetes_node_pool.gpu.instance_count == 3 && length(output.findings) == 0
    error_message = "The autoscaler should add a node for the evicted pod, with no finding."
  }
}
