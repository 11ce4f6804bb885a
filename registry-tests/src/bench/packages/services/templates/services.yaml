{{- range $i := until (int .Values.services) }}
{{- with dict "name" (printf "web-%d" $i) "Values" $.Values "Release" $.Release "Chart" $.Chart "Template" $.Template }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "metadata" . | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "metadata" . | nindent 2 }}
data: {{- include "settings" . | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  selector: {{- include "selector" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "selector" . | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "selector" . | nindent 8 }}
      annotations:
        checksum/settings: {{ include "settings" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ include "name" . }}
      containers:
        - name: app
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          ports:
            - {name: http, containerPort: 8080}
          env:
            {{- range $key, $value := .Values.environment }}
            - name: {{ $key | snakecase | upper }}
              value: {{ $value | quote }}
            {{- end }}
          envFrom:
            - configMapRef:
                name: {{ include "name" . }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
{{- end }}
{{- end }}
