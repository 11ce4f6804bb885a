apiVersion: packaging.pkg/v1
kind: Release
metadata:
  name: api
  labels: {tier: apps}
spec:
  package: ../packages/app
  dependsOn:
  - name: operator
  - name: db
  values:
    replicas: 1
