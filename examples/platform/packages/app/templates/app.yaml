#@ load("@ytt:data", "data")
#@ load("@pkg:release", "release")
---
apiVersion: platform.example.com/v1
kind: Database
metadata:
  name: #@ release.name
---
apiVersion: v1
kind: Service
metadata:
  name: #@ release.name
spec:
  selector:
    app: #@ release.name
  ports:
  - port: 80
    targetPort: #@ data.values.port
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: #@ release.name
spec:
  replicas: #@ data.values.replicas
  selector:
    matchLabels:
      app: #@ release.name
  template:
    metadata:
      labels:
        app: #@ release.name
    spec:
      containers:
      - name: app
        image: #@ data.values.image
        envFrom:
        - secretRef:
            name: #@ data.values.login
        env:
        - name: PGDATABASE
          value: #@ release.name
