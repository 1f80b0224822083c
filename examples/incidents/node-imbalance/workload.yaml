apiVersion: apps/v1
kind: Deployment
metadata:
  name: database
spec:
  replicas: ${replicas}
  selector:
    matchLabels: {app: database}
  template:
    metadata:
      labels: {app: database}
      annotations:
        crusoe-sim/memory-usage: 40Gi
    spec:
      containers:
        - name: main
          image: example.invalid/database:1
          resources:
            requests: {cpu: 2, memory: "${request}"}
