#@ load("@ytt:data", "data")
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ldap
  labels:
    app: ldap
spec:
  replicas: #@ data.values.replicas
  selector:
    matchLabels:
      app: ldap
  template:
    metadata:
      labels:
        app: ldap
    spec:
      containers:
      - name: ldap
        image: osixia/openldap:1.5.0
        ports:
        - name: ldap
          containerPort: 389
        volumeMounts:
        - name: data
          mountPath: /var/lib/ldap
      volumes:
      - name: data
        emptyDir: {}
