apiVersion: packaging.pkg/v1
kind: Release
metadata:
  name: db
spec:
  package: ../packages/postgres
  valuesFiles:
  - path: db.sops.yaml
