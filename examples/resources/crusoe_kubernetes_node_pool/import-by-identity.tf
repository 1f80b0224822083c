variable "node_pool_id" {
  type = string
}

import {
  to       = crusoe_kubernetes_node_pool.imported
  identity = { id = var.node_pool_id }
}
