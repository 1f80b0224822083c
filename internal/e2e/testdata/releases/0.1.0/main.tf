terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

locals {
  key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA fixture\n"
}

resource "crusoe_vpc_network" "main" {
  name = "main"
  cidr = "10.0.0.0/8"
}

resource "crusoe_vpc_subnet" "main" {
  name                = "main"
  network             = crusoe_vpc_network.main.id
  location            = "us-east1-a"
  cidr                = "10.1.0.0/16"
  nat_gateway_enabled = true
}

resource "crusoe_vpc_firewall_rule" "main" {
  name              = "main"
  network           = crusoe_vpc_network.main.id
  action            = "allow"
  direction         = "ingress"
  protocols         = "tcp"
  source            = "0.0.0.0/0"
  source_ports      = "*"
  destination       = "10.1.0.0/16"
  destination_ports = "22"
}

resource "crusoe_ib_partition" "main" {
  name          = "main"
  ib_network_id = "11111111-1111-4111-8111-111111111111"
}

resource "crusoe_sim_settings" "main" {
  remediation_delay = "2m"
}

resource "crusoe_sim_quota" "main" {
  type  = "h100-80gb-sxm-ib.8x"
  nodes = 9
}

resource "crusoe_kubernetes_cluster" "main" {
  name                 = "main"
  version              = "1.35"
  location             = "us-east1-a"
  subnet_id            = crusoe_vpc_subnet.main.id
  apiserver_extra_args = { v = "2" }
}

resource "crusoe_kubernetes_node_pool" "train" {
  name                   = "train"
  cluster_id             = crusoe_kubernetes_cluster.main.id
  type                   = "h100-80gb-sxm-ib.8x"
  instance_count         = 3
  ssh_key                = local.key
  transport_partition_id = crusoe_ib_partition.main.id
  consent_mode           = "propose"
  requested_node_labels  = { team = "ml" }
  update_settings        = { allow_scale_down = true }

  node_taints {
    key    = "dedicated"
    effect = "NoSchedule"
  }
}

resource "crusoe_kubernetes_node_pool" "infer" {
  name           = "infer"
  cluster_id     = crusoe_kubernetes_cluster.main.id
  type           = "l40s-48gb.10x"
  instance_count = 1
  ssh_key        = local.key

  autoscaling_config {
    enabled       = true
    min_node_size = 1
    max_node_size = 3
  }

  lifecycle {
    ignore_changes = [instance_count]
  }
}

resource "crusoe_sim_fault" "leak" {
  kind = "gpu_leak"
}

resource "crusoe_sim_workload" "infer" {
  cluster_id = crusoe_kubernetes_node_pool.infer.cluster_id
  manifest   = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: infer}
    spec:
      replicas: 9
      selector: {matchLabels: {app: infer}}
      template:
        metadata: {labels: {app: infer}}
        spec:
          containers: [{name: main, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]
    ---
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: infer}
    spec:
      maxUnavailable: 1
      selector: {matchLabels: {app: infer}}
  YAML
}
