variable "cluster_id" {
  type = string
}

import {
  to       = crusoe_kubernetes_cluster.imported
  identity = { id = var.cluster_id }
}
