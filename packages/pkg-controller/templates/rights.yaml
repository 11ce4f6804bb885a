#@ load("@ytt:data", "data")
#@ load("@pkg:release", "release")
#@ load("common.star", "labels", "lease_namespace")

#@ values = data.values
#! Roles outside the release's namespace need names that no other installation has.
#@ prefix = "pkg-controller:{}:{}:".format(release.namespace, release.name)

#@ def reconciling():
#! It patches a resource for its finalizer, and to take an answered request to sync away.
- apiGroups: [packaging.pkg]
  resources: [releases]
  verbs: [get, list, watch, patch]
- apiGroups: [packaging.pkg]
  resources: [releases/status]
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
#! All that concerns a release itself is done as its service account.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, impersonate]
  #@ if values.serviceAccounts:
  resourceNames: #@ values.serviceAccounts
  #@ end
#@ if values.carvel.enabled:
- apiGroups: [packaging.carvel.dev]
  resources: [packageinstalls, packagerepositories]
  verbs: [list, watch, patch]
- apiGroups: [packaging.carvel.dev]
  resources: [packageinstalls/status, packagerepositories/status]
  verbs: [patch]
#! Each PackageInstall gets an App that shows its progress.
- apiGroups: [kappctrl.k14s.io]
  resources: [apps]
  verbs: [get, list, watch, create, patch]
- apiGroups: [kappctrl.k14s.io]
  resources: [apps/status]
  verbs: [patch]
- apiGroups: [data.packaging.carvel.dev]
  resources: [packages]
  verbs: [list, watch, create, update, delete]
- apiGroups: [data.packaging.carvel.dev]
  resources: [packagemetadatas]
  verbs: [list, create, update, delete]
#@ end
#@ if values.watchAll:
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list, watch]
#@ end
#@ end

#@ def leading():
#! The right to create cannot be limited to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames:
  - #@ "pkg-controller-" + values.shard if values.shard else "pkg-controller"
  verbs: [get, update, delete]
#@ end

---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: #@ release.name
  labels: #@ labels

#@ for name, namespace, rules in [("reconcile", values.namespace, reconciling()), ("lead", lease_namespace, leading())]:
#@ kind = "Role" if namespace else "ClusterRole"
#@ metadata = {"name": prefix + name, "labels": labels}
#@ if namespace:
#@   metadata["namespace"] = namespace
#@ end
---
apiVersion: rbac.authorization.k8s.io/v1
kind: #@ kind
metadata: #@ metadata
rules: #@ rules
---
apiVersion: rbac.authorization.k8s.io/v1
kind: #@ kind + "Binding"
metadata: #@ metadata
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: #@ kind
  name: #@ prefix + name
subjects:
- kind: ServiceAccount
  name: #@ release.name
  namespace: #@ release.namespace
#@ end

#! Kubernetes gathers view into edit, and edit into admin. Whoever writes a Release acts as any service account of its
#! namespace, which those two roles allow already.
#@ if values.aggregateRoles:
#@ for role, verbs in [("view", ["get", "list", "watch"]), ("edit", ["create", "update", "patch", "delete", "deletecollection"])]:
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: #@ prefix + role
  labels: #@ dict(labels, **{"rbac.authorization.k8s.io/aggregate-to-" + role: "true"})
rules:
- apiGroups: [packaging.pkg]
  resources: [releases]
  verbs: #@ verbs
#@ end
#@ end
