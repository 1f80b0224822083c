apiVersion: batch.example.com/v1alpha1
kind: Job
metadata: {name: train}
spec:
  limits: {anything: goes}
  tasks:
  - template:
      spec:
        containers: [{name: main, image: "train:1"}]
