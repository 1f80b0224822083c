apiVersion: apps/v1
kind: Deployment
metadata:
  name: infer
spec:
  replicas: 8
  selector:
    matchLabels: {app: infer}
  strategy:
    rollingUpdate: {maxUnavailable: ${at_a_time}, maxSurge: 0}
  template:
    metadata:
      labels: {app: infer}
    spec:
      containers:
        - name: main
          image: example.invalid/infer:1
          resources:
            limits: {nvidia.com/gpu: 1}
