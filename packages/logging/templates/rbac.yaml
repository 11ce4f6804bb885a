#@ load("@pkg:release", "release")
#@ load("common.star", "labels")

#! The namespace keeps apart the cluster-wide objects of two releases with one name.
#@ cluster_name = release.namespace + "-" + release.name
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: #@ release.name
  labels: #@ labels()
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: #@ cluster_name
  labels: #@ labels()
rules:
- apiGroups: [""]
  resources: [namespaces, pods]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: #@ cluster_name
  labels: #@ labels()
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: #@ cluster_name
subjects:
- kind: ServiceAccount
  name: #@ release.name
  namespace: #@ release.namespace
