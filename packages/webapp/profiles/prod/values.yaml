autoscaling:
  enabled: true
  minReplicas: 3

resources:
  requests:
    cpu: 500m
    memory: 512Mi
  limits:
    memory: 512Mi

database:
  storage: 100Gi
  resources:
    requests:
      cpu: "1"
      memory: 2Gi
    limits:
      memory: 2Gi
