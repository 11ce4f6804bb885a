apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    alpha.config.kubernetes.io/transformations: |
      - configuredIn: scaled/kustomization.yaml
        configuredBy:
          apiVersion: builtin
          kind: ReplicaCountTransformer
    config.kubernetes.io/origin: |
      path: web.yaml
  labels:
    app.kubernetes.io/managed-by: kustomize-v5.8.1
    tier: front
  name: web
spec:
  replicas: 3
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
            name: settings-66h9cbh964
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
  annotations:
    alpha.config.kubernetes.io/transformations: |
      - configuredIn: scaled/kustomization.yaml
        configuredBy:
          apiVersion: builtin
          kind: ReplicaCountTransformer
    config.kubernetes.io/origin: |
      path: web.yaml
  labels:
    app.kubernetes.io/managed-by: kustomize-v5.8.1
  name: web
spec:
  ports:
  - port: 80
---
apiVersion: v1
data:
  A: "1"
  B: "2"
kind: ConfigMap
metadata:
  annotations:
    alpha.config.kubernetes.io/transformations: |
      - configuredIn: scaled/kustomization.yaml
        configuredBy:
          apiVersion: builtin
          kind: ReplicaCountTransformer
    config.kubernetes.io/origin: |
      configuredIn: kustomization.yaml
      configuredBy:
        apiVersion: builtin
        kind: ConfigMapGenerator
  labels:
    app.kubernetes.io/managed-by: kustomize-v5.8.1
  name: settings-66h9cbh964
