apiVersion: apps/v1
kind: Deployment
metadata:
  name: train
spec:
  replicas: 2
  selector:
    matchLabels: {app: train}
  template:
    metadata:
      labels: {app: train}
    spec:
      containers:
        - name: main
          image: example.invalid/train:1
          resources:
            limits: {nvidia.com/gpu: 8}
