apiVersion: packaging.pkg/v1
kind: Release
metadata:
  name: admin
  labels: {tier: apps}
spec:
  package: ../packages/app
  dependsOn:
  - name: operator
  - name: db
  values:
    image: adminer:5.4.1
    port: 8080
