#@ load("@pkg:release", "release")
#@ load("common.star", "labels")
#@ load("config.lib.yaml", "config")
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: #@ release.name
  labels: #@ labels()
data:
  fluent-bit.yaml: #@ config()
