#@ load("@ytt:data", "data")
#@ load("@pkg:release", "release")

#@ for i in range(data.values.maps):
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: #@ "%s-map-%d" % (release.name, i)
data:
  word: #@ data.values.word if i == 0 else "same"
#@ end

#@ for i in range(data.values.deployments):
#@ labels = {"app": "web-%d" % i}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: #@ "%s-web-%d" % (release.name, i)
spec:
  selector:
    matchLabels: #@ labels
  template:
    metadata:
      labels: #@ labels
    spec:
      containers:
        - name: app
          image: web:1
#@ end
