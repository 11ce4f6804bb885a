#@ load("@ytt:data", "data")
#@ load("@pkg:release", "release")

#@ labels = {"app.kubernetes.io/instance": release.name}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: #@ release.name
spec:
  replicas: #@ data.values.replicas
  selector:
    matchLabels: #@ labels
  template:
    metadata:
      labels: #@ labels
    spec:
      containers:
      - name: app
        image: #@ data.values.image.repository + ":" + data.values.image.tag
        ports:
        - name: http
          containerPort: #@ data.values.port
        readinessProbe:
          httpGet: {path: /, port: http}
---
apiVersion: v1
kind: Service
metadata:
  name: #@ release.name
spec:
  selector: #@ labels
  ports:
  - {name: http, port: 80, targetPort: http}
