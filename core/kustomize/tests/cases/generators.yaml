apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    made: here
  name: prod-empty-6ct58987ht
---
apiVersion: v1
data:
  other: |
    A text that is long enough for its base64 form to be broken into two lines.
immutable: true
kind: ConfigMap
metadata:
  labels:
    made: here
  name: prod-fixed
---
apiVersion: v1
data:
  BARE: ""
  LEVEL: warn
  QUOTED: <a & b>
  URL: a=b
kind: ConfigMap
metadata:
  labels:
    made: here
  name: prod-settings-a-d4m86m678t
---
apiVersion: v1
data:
  notes.txt: |
    QSB0ZXh0IHRoYXQgaXMgbG9uZyBlbm91Z2ggZm9yIGl0cyBiYXNlNjQgZm9ybSB0byBiZS
    Bicm9rZW4gaW50byB0d28gbGluZXMuCg==
kind: Secret
metadata:
  labels:
    made: here
  name: prod-keys-a-962k6chgf7
type: example.com/key
---
apiVersion: v1
kind: Service
metadata:
  name: prod-web-a
spec:
  ports:
  - port: 80
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    tier: front
  name: prod-web-a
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
            name: prod-settings-a-d4m86m678t
        - secretRef:
            name: prod-keys-a-962k6chgf7
        image: example.com:5000/app:1
        name: app
        ports:
        - containerPort: 80
        - containerPort: 53
          protocol: UDP
      - image: proxy
        name: proxy
      serviceAccountName: web
