apiVersion: apps/v1
kind: Fleet
metadata:
  name: same-group
spec:
  template:
    spec:
      containers:
      - name: proxy
      - name: app
---
apiVersion: example.com/v1
kind: Fleet
metadata:
  name: other-group
spec:
  template:
    spec:
      containers:
      - name: proxy
