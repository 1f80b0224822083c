apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm
spec:
  replicas: 64
  selector:
    matchLabels: { app: llm }
  template:
    metadata:
      labels: { app: llm }
    spec:
      containers:
        - name: server
          image: llm
          resources:
            limits: { nvidia.com/gpu: 1 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: llm
spec:
  minAvailable: 56
  selector:
    matchLabels: { app: llm }
