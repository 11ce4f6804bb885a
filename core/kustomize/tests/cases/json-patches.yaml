apiVersion: v1
kind: Service
metadata:
  name: p-web
spec:
  ports:
  - port: 80
  - port: 443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    a/b: "1"
  labels:
    tier: front
  name: p-web
spec:
  paused: true
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: proxy
        name: proxy
      - args:
        - --peer=$(PEER):$(PORT)
        - $$(PEER)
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
      serviceAccountName: web
