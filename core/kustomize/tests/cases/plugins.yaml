apiVersion: v1
data:
  A: "1"
kind: ConfigMap
metadata:
  name: a-settings-z-89g4tffbfk
  namespace: live
---
apiVersion: v1
kind: Service
metadata:
  name: a-web-z
  namespace: live
spec:
  externalName: part
  ports:
  - port: 80
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    tier: front
  name: a-web-z
  namespace: live
spec:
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
            name: a-settings-z-89g4tffbfk
        - secretRef:
            name: keys
        image: example.com:5000/app:1
        name: app
        ports:
        - containerPort: 80
        - containerPort: 53
          protocol: UDP
      - image: proxy:3
        name: proxy
      serviceAccountName: web
