#@ load("@ytt:data", "data")
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  index.html: #@ data.values.greeting
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: #@ data.values.replicas
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
      - name: web
        image: nginxinc/nginx-unprivileged:1.28.0-alpine
        volumeMounts:
        - name: page
          mountPath: /usr/share/nginx/html
      volumes:
      - name: page
        configMap:
          name: shop
