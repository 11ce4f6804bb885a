apiVersion: packaging.pkg/v1
kind: Release
metadata:
  name: shop
  namespace: shop-dev
  annotations:
    # The root does not wait for it, so a broken dev cannot hold up a change to prod.
    pkg/wait: "false"
spec:
  package: git+https://git.example.com/shop.git//app?ref=main
  serviceAccountName: deployer
  interval: 1m
