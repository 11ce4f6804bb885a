#@ load("@ytt:data", "data")
#@ load("@pkg:release", "release")
#@ load("common.star", "database_name", "labels")

#@ ingress = data.values.ingress
---
apiVersion: v1
kind: Service
metadata:
  name: #@ release.name
  labels: #@ labels("web")
spec:
  selector: #@ labels("web")
  ports:
  - name: http
    port: 80
    targetPort: http

#@ if ingress.host:
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: #@ release.name
  labels: #@ labels("web")
  annotations: #@ ingress.annotations
spec:
  #@ if ingress.className:
  ingressClassName: #@ ingress.className
  #@ end
  #@ if ingress.tlsSecret:
  tls:
  - secretName: #@ ingress.tlsSecret
    hosts:
    - #@ ingress.host
  #@ end
  rules:
  - host: #@ ingress.host
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: #@ release.name
            port:
              name: http
#@ end

#@ if data.values.networkPolicy.enabled:
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: #@ release.name
  labels: #@ labels("web")
spec:
  podSelector:
    matchLabels: #@ labels("web")
  policyTypes: [Ingress]
  ingress:
  - ports:
    - port: http
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: #@ database_name
  labels: #@ labels("database")
spec:
  podSelector:
    matchLabels: #@ labels("database")
  policyTypes: [Ingress, Egress]
  ingress:
  - from:
    - podSelector:
        matchLabels: #@ labels("web")
    ports:
    - port: postgres
#@ end
