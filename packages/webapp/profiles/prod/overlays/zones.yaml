#@ load("@pkg:release", "release")
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: #@ release.name
spec:
  template:
    spec:
      topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
        maxSkew: 1
        labelSelector:
          matchLabels:
            app.kubernetes.io/instance: #@ release.name
            app.kubernetes.io/component: web
