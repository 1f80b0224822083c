apiVersion: v1
kind: Namespace
metadata: {name: team}
---
# A custom kind may have the name of a built-in one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: jobs.batch.example.com}
spec:
  group: batch.example.com
  scope: Namespaced
  names: {kind: Job, plural: jobs, shortNames: [gang]}
  versions:
  - {name: v1alpha1, served: true, storage: false}
  - {name: v1, served: true, storage: true}
  - {name: v2, served: false, storage: false}
