apiVersion: v1
kind: Namespace
metadata:
  annotations:
    note: "1"
  labels:
    owner: us
    pods: too
    top: only
  name: live
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    note: "1"
  labels:
    owner: us
    pods: too
    top: only
  name: p-web-s
  namespace: live
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    note: "1"
  labels:
    owner: us
    pods: too
    top: only
  name: p-write-s
  namespace: live
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    note: "1"
  labels:
    owner: us
    pods: too
    top: only
  name: p-read-s
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    note: "1"
  labels:
    owner: us
    pods: too
    top: only
  name: p-read-s
  namespace: live
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: p-read-s
subjects:
- kind: ServiceAccount
  name: p-web-s
  namespace: live
- kind: ServiceAccount
  name: web
  namespace: elsewhere
- kind: ServiceAccount
  name: default
  namespace: live
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    note: "1"
  labels:
    owner: us
    pods: too
    top: only
  name: p-web-s
  namespace: live
spec:
  ports:
  - port: 80
  selector:
    owner: us
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    note: "1"
  labels:
    owner: us
    pods: too
    tier: front
    top: only
  name: p-web-s
  namespace: live
spec:
  replicas: 4
  selector:
    matchLabels:
      app: web
      owner: us
  template:
    metadata:
      annotations:
        note: "1"
      labels:
        app: web
        owner: us
        pods: too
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
            name: settings
        - secretRef:
            name: keys
        image: app@sha256:00
        name: app
        ports:
        - containerPort: 80
        - containerPort: 53
          protocol: UDP
      - image: proxy:2-x-x
        name: proxy
      serviceAccountName: p-web-s
