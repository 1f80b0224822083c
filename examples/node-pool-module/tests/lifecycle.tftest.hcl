variables {
  ssh_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"
}

# Short capacity

run "capacity_for_two" {
  module {
    source = "./tests/simulator"
  }
  variables {
    capacity = 2
  }
}

run "pool_gets_two_of_four" {
  variables {
    cluster_id = run.capacity_for_two.cluster_id
    nodes      = 4
  }

  assert {
    condition     = output.ready_nodes == 2
    error_message = "The pool should have the two nodes that there is capacity for."
  }

  assert {
    condition     = output.issues == ["INSUFFICIENT_CAPACITY"]
    error_message = "Health should say why the rest are missing."
  }
}

run "capacity_returns" {
  module {
    source = "./tests/simulator"
  }
  variables {
    advance = "6m" # a minute until the next attempt, and five to join
  }
}

run "pool_fills_up_by_itself" {
  variables {
    cluster_id = run.capacity_returns.cluster_id
    nodes      = 4
  }

  assert {
    condition     = output.ready_nodes == 4 && length(output.issues) == 0
    error_message = "The pool should have kept trying."
  }
}

# A node that never joins

run "joins_fail" {
  module {
    source = "./tests/simulator"
  }
  variables {
    faults = ["join_failure"]
  }
}

run "fifth_node_never_joins" {
  variables {
    cluster_id = run.joins_fail.cluster_id
    nodes      = 5
  }

  assert {
    condition     = output.ready_nodes == 4
    error_message = "A VM that has not joined should not count."
  }

  assert {
    condition     = output.issues == ["INTERNAL_ERROR"]
    error_message = "After 20 minutes, health should report the failed join."
  }
}

run "joins_work_again" {
  module {
    source = "./tests/simulator"
  }
  variables {
    advance = "25m" # twenty until the doomed VM is deleted, and five for the next
  }
}

run "fifth_node_arrives" {
  variables {
    cluster_id = run.joins_work_again.cluster_id
    nodes      = 5
  }

  assert {
    condition     = output.ready_nodes == 5 && length(output.issues) == 0
    error_message = "The pool should have tried again."
  }
}

# Scale-down

run "scale_down_to_two" {
  variables {
    cluster_id = run.joins_work_again.cluster_id
    nodes      = 2
  }

  assert {
    condition     = output.ready_nodes == 2 && length(crusoe_kubernetes_node_pool.gpu.instance_ids) == 2
    error_message = "The lower count should have removed three VMs."
  }
}
