apiVersion: packaging.pkg/v1
kind: Release
metadata:
  name: shop
  namespace: shop-prod
  annotations:
    pkg/wait: "false"
spec:
  package: git+https://git.example.com/shop.git//app?ref=v1.0.0
  profile: prod
  serviceAccountName: deployer
  # Should this file be deleted by mistake, the shop stays up.
  onDelete: keep
