# A partial object is an overlay too. The story keeps this one in a Secret.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logging
spec:
  minReadySeconds: 1
