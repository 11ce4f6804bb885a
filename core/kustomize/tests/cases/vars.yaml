apiVersion: v1
kind: Service
metadata:
  annotations:
    port: "80"
  name: p-web
spec:
  ports:
  - port: 80
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    port: "80"
  labels:
    tier: front
  name: p-web
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      annotations:
        port: 80
      labels:
        app: web
    spec:
      containers:
      - args:
        - --peer=p-web:80
        - $(PEER)
        - $(OTHER)
        env:
        - name: A
          value: "1"
        - name: B
          value: two
        envFrom:
        - configMapRef:
            name: settings
        - secretRef:
            name: keys
        image: example.com:5000/app:1
        name: app
        ports:
        - containerPort: 80
        - containerPort: 53
          protocol: UDP
      - image: proxy
        name: proxy
      serviceAccountName: web
