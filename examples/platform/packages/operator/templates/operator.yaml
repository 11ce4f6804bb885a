apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
rules:
- {apiGroups: [platform.example.com], resources: [databases], verbs: [list]}
- {apiGroups: [""], resources: [pods, pods/exec], resourceNames: [{{ .Values.server }}], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects:
- {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
      - name: operator
        image: {{ .Values.image }}
        command: [sh, -c]
        args:
        - |
          while sleep 10; do
            for name in $(kubectl get databases -o jsonpath='{.items[*].metadata.name}'); do
              kubectl exec {{ .Values.server }} -- createdb -U postgres "$name" 2>/dev/null && echo "created $name"
            done
          done
