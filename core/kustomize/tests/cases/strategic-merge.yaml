apiVersion: apps/v1
kind: Deployment
metadata:
  labels: {}
  name: web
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
      - image: first
        name: first
        resources: {}
      - args:
        - replaced
        env:
        - name: B
          value: three
        - name: A
          value: "1"
        envFrom:
        - configMapRef:
            name: settings
        - secretRef:
            name: keys
        image: example.com:5000/app:1
        name: app
        ports:
        - containerPort: 9
        - containerPort: 80
        - containerPort: 53
          name: dns
          protocol: UDP
      serviceAccountName: web
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    day: "2020-01-02"
    version: "1.10"
  creationTimestamp: null
  finalizers:
  - c
  - b
  - a
  labels:
    gone: "null"
  name: renamed
spec:
  containers:
  - image: a
    name: a
  - env:
    - name: X
      value: last
    - name: Z
    name: b
  hostname: "7"
  nodeSelector:
    new: "yes"
  priority: "3"
  volumes:
  - name: new
  weight: 2
