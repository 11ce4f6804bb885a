apiVersion: packaging.pkg/v1
kind: Release
metadata:
  name: operator
spec:
  package: ../packages/operator
