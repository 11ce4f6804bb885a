apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    tier: front
  name: left-web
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
            name: left-settings-89g4tffbfk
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
---
apiVersion: v1
kind: Service
metadata:
  name: left-web
spec:
  ports:
  - port: 80
---
apiVersion: v1
data:
  A: "1"
kind: ConfigMap
metadata:
  name: left-settings-89g4tffbfk
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    tier: front
  name: right-web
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
            name: right-settings-89g4tffbfk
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
---
apiVersion: v1
kind: Service
metadata:
  name: right-web
spec:
  ports:
  - port: 80
---
apiVersion: v1
data:
  A: "1"
kind: ConfigMap
metadata:
  name: right-settings-89g4tffbfk
