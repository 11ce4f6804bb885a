#@ load("@ytt:data", "data")
#@ load("@ytt:struct", "struct")
#@ load("@pkg:release", "release")
#@ load("common.star", "container_security", "database_name", "labels", "password_secret", "pod_security")

#@ values = data.values
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: #@ release.name
  labels: #@ labels("web")
spec:
  #@ if not values.autoscaling.enabled:
  replicas: #@ values.replicas
  #@ end
  selector:
    matchLabels: #@ labels("web")
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels: #@ labels("web")
    spec:
      automountServiceAccountToken: false
      securityContext: #@ pod_security(values.runAsUser)
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        maxSkew: 1
        labelSelector:
          matchLabels: #@ labels("web")
      containers:
      - name: web
        image: #@ values.image.repository + ":" + values.image.tag
        imagePullPolicy: #@ values.image.pullPolicy
        ports:
        - name: http
          containerPort: #@ values.port
        env:
        - name: PGHOST
          value: #@ database_name
        - name: PGDATABASE
          value: #@ values.database.name
        - name: PGUSER
          value: #@ values.database.user
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              name: #@ password_secret
              key: password
        #@ for name, value in struct.decode(values.env).items():
        - name: #@ name
          value: #@ value
        #@ end
        startupProbe:
          tcpSocket:
            port: http
          periodSeconds: 2
          failureThreshold: 60
        #! Not the health path: restarting the application does not cure a database that is down.
        livenessProbe:
          tcpSocket:
            port: http
        readinessProbe:
          httpGet:
            path: #@ values.healthPath
            port: http
          periodSeconds: 5
        resources: #@ values.resources
        securityContext: #@ container_security()
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: #@ release.name
  labels: #@ labels("web")
spec:
  maxUnavailable: 1
  selector:
    matchLabels: #@ labels("web")

#@ if values.autoscaling.enabled:
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: #@ release.name
  labels: #@ labels("web")
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: #@ release.name
  minReplicas: #@ values.autoscaling.minReplicas
  maxReplicas: #@ values.autoscaling.maxReplicas
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: #@ values.autoscaling.cpuPercent
#@ end
