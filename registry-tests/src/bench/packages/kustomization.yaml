# The benchmark puts the objects of the chart `services` in base.yaml.
resources: [base.yaml]
namespace: prod
namePrefix: prod-
labels:
  - pairs: {tier: prod}
    includeSelectors: true
images:
  - {name: registry.example.com/web, newTag: "2.5"}
patches:
  - target: {kind: Deployment}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        replicas: 3
        template:
          spec:
            containers:
              - name: app
                env: [{name: LOG_LEVEL, value: warn}]
  - target: {kind: Service}
    patch: |
      - {op: replace, path: /spec/ports/0/port, value: 8080}
