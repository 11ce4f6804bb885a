{{- range $i := until (int .Values.maps) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-map-{{ $i }}
data:
  word: {{ ternary $.Values.word "same" (eq $i 0) | quote }}
{{- end }}
{{- range $i := until (int .Values.deployments) }}
{{- $labels := dict "app" (printf "web-%d" $i) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-web-{{ $i }}
spec:
  selector:
    matchLabels: {{- toYaml $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml $labels | nindent 8 }}
    spec:
      containers:
        - name: app
          image: web:1
{{- end }}
