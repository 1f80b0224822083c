apiVersion: apps/v1
kind: Deployment
metadata:
  name: train
spec:
  replicas: 1
  selector:
    matchLabels: {app: train}
  template:
    metadata:
      labels: {app: train}
    spec:
      nodeSelector: {workload: training}
      tolerations:
        - {key: dedicated, value: gpu, effect: NoSchedule}
      containers:
        - name: main
          image: example.invalid/train:1
          resources:
            limits: {nvidia.com/gpu: 8}
