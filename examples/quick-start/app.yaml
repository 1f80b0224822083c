apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm
spec:
  replicas: 8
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
