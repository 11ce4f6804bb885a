# Each service is five objects.
services: 2
image:
  repository: registry.example.com/web
  tag: ""
address: "{{ .name }}.{{ .Release.Name }}.example.com"
environment:
  logLevel: info
  cacheSize: 512
  tracing: true
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 256Mi}
