#@ load("@ytt:assert", "assert")
#@ load("@ytt:base64", "base64")
#@ load("@ytt:data", "data")
#@ load("common.star", "container_security", "database_name", "labels", "password_secret", "pod_security")

#@ database = data.values.database
#@ if bool(database.password) == bool(database.existingSecret):
#@   assert.fail("give either database.password or database.existingSecret")
#@ end

#@ if database.password:
---
apiVersion: v1
kind: Secret
metadata:
  name: #@ password_secret
  labels: #@ labels("database")
type: Opaque
data:
  password: #@ base64.encode(database.password)
#@ end
---
apiVersion: v1
kind: Service
metadata:
  name: #@ database_name
  labels: #@ labels("database")
spec:
  clusterIP: None
  selector: #@ labels("database")
  ports:
  - name: postgres
    port: 5432
    targetPort: postgres
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: #@ database_name
  labels: #@ labels("database")
spec:
  serviceName: #@ database_name
  replicas: 1
  selector:
    matchLabels: #@ labels("database")
  template:
    metadata:
      labels: #@ labels("database")
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      #! The official image starts as root unless it is given a user. 70 is its own `postgres`.
      securityContext: #@ pod_security(70)
      containers:
      - name: postgres
        image: #@ database.image.repository + ":" + database.image.tag
        ports:
        - name: postgres
          containerPort: 5432
        env:
        #! Below the mount point, where a new volume may have lost+found.
        - name: PGDATA
          value: /var/lib/postgresql/data/pgdata
        - name: POSTGRES_DB
          value: #@ database.name
        - name: POSTGRES_USER
          value: #@ database.user
        - name: POSTGRES_PASSWORD
          valueFrom:
            secretKeyRef:
              name: #@ password_secret
              key: password
        #! There is no liveness probe: recovery after a crash takes as long as it takes.
        readinessProbe:
          exec:
            command: #@ ["pg_isready", "--host=127.0.0.1", "--username=" + database.user, "--dbname=" + database.name]
          periodSeconds: 5
          timeoutSeconds: 5
        resources: #@ database.resources
        securityContext: #@ container_security()
        volumeMounts:
        - name: data
          mountPath: /var/lib/postgresql/data
        - name: run
          mountPath: /var/run/postgresql
        - name: shm
          mountPath: /dev/shm
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: run
        emptyDir: {}
      - name: shm
        emptyDir:
          medium: Memory
      - name: tmp
        emptyDir: {}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      #@ if database.storageClass:
      storageClassName: #@ database.storageClass
      #@ end
      resources:
        requests:
          storage: #@ database.storage
