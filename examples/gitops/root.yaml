# The one Release that is applied by hand. It deploys the others.
apiVersion: packaging.pkg/v1
kind: Release
metadata:
  name: root
  namespace: shop-root
spec:
  package: git+https://git.example.com/shop.git//releases?ref=main
  serviceAccountName: deployer
  interval: 1m
