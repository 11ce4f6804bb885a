# Each namespace has an account that may edit it. The root's may also write the Releases of the other two.
apiVersion: v1
kind: Namespace
metadata:
  name: shop-root
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: shop-root
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: shop-root
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
- {kind: ServiceAccount, name: deployer, namespace: shop-root}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop-dev
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: shop-dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: shop-dev
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
- {kind: ServiceAccount, name: deployer, namespace: shop-dev}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: releases
  namespace: shop-dev
rules:
- apiGroups: [packaging.pkg]
  resources: [releases]
  verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: releases
  namespace: shop-dev
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: releases}
subjects:
- {kind: ServiceAccount, name: deployer, namespace: shop-root}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop-prod
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: shop-prod
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: shop-prod
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
- {kind: ServiceAccount, name: deployer, namespace: shop-prod}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: releases
  namespace: shop-prod
rules:
- apiGroups: [packaging.pkg]
  resources: [releases]
  verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: releases
  namespace: shop-prod
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: releases}
subjects:
- {kind: ServiceAccount, name: deployer, namespace: shop-root}
