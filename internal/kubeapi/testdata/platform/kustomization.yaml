namespace: team
resources: [0-definitions.yaml, 1-objects.yaml]
configMapGenerator:
- {name: generated, literals: [mode=fast]}
