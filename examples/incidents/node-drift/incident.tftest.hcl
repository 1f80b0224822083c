run "node_is_deleted" {
  variables {
    mishap = "delete_node"
  }

  assert {
    condition     = contains(output.pods, "Pending") && data.crusoe_kubernetes_node_pool.gpu.instance_count == 2
    error_message = "A pod should wait, while the autoscaler adds no node."
  }

  assert {
    condition     = data.crusoe_kubernetes_node_pool.gpu.state == "STATE_RUNNING" && length(data.crusoe_kubernetes_node_pool.gpu.health.issues) == 0
    error_message = "The pool should look healthy all the same."
  }

  assert {
    condition     = anytrue([for event in data.crusoe_sim_cluster.main.events : strcontains(event.message, "Failed to find readiness information for ${crusoe_kubernetes_node_pool.gpu.id}")])
    error_message = "The autoscaler should say why it does nothing."
  }

  assert {
    condition     = output.findings == tolist(["NODE_DRIFT"])
    error_message = "The finding should be NODE_DRIFT."
  }
}

run "deleting_the_vm_cures_it" {
  variables {
    mishap        = "delete_node"
    delete_its_vm = true
  }

  assert {
    condition     = length(output.pods) == 2 && toset(output.pods) == toset(["Running"]) && length(output.findings) == 0
    error_message = "Every pod should run, with no finding."
  }
}
