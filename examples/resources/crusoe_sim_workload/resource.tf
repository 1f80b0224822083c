resource "crusoe_kubernetes_cluster" "main" {
  name     = "demo"
  version  = "1.35"
  location = "us-east1-a"
}

resource "crusoe_sim_workload" "infer" {
  cluster_id = crusoe_kubernetes_cluster.main.id
  manifest   = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: infer}
    spec:
      replicas: 4
      selector: {matchLabels: {app: infer}}
      template:
        metadata: {labels: {app: infer}}
        spec:
          containers:
            - name: server
              image: example.invalid/infer:1
              resources: {limits: {nvidia.com/gpu: 1}}
  YAML
}
