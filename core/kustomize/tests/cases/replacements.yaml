apiVersion: v1
data:
  app.json: '{"log":{"level":"changed"},"z":1}'
kind: ConfigMap
metadata:
  name: files
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    example.com/count: "5"
  name: web
spec:
  ports:
  - port: 80
  - name: new
    port: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    tier: front
  name: web
spec:
  replicas: 5
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - args:
        - --peer=$(PEER):$(PORT)
        - $$(PEER)
        - $(OTHER)
        env:
        - name: A
          value: "5"
        - name: B
          value: "5"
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
      - image: proxy:v2
        name: proxy
      serviceAccountName: web
