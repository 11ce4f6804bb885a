apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    owner: us
  name: p-plan-6ct58987ht
---
apiVersion: v1
data:
  a: Yg==
kind: Secret
metadata:
  labels:
    owner: us
  name: p-honey-k695gkmbtk
type: Opaque
---
apiVersion: example.com/v1
kind: Hive
metadata:
  labels:
    owner: us
  name: p-hive
spec:
  bees:
    job: worker
    owner: us
  plans:
  - p-plan-6ct58987ht
  - other
  store:
    name: p-honey-k695gkmbtk
