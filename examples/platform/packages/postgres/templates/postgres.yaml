#@ load("@ytt:assert", "assert")
#@ load("@ytt:data", "data")
#@ load("@pkg:release", "release")
---
apiVersion: v1
kind: Secret
metadata:
  name: #@ release.name
stringData:
  PGHOST: #@ release.name
  PGUSER: postgres
  PGPASSWORD: #@ data.values.password or assert.fail("give the value `password`")
---
apiVersion: v1
kind: Service
metadata:
  name: #@ release.name
spec:
  selector:
    app: #@ release.name
  ports:
  - port: 5432
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: #@ release.name
spec:
  serviceName: #@ release.name
  selector:
    matchLabels:
      app: #@ release.name
  template:
    metadata:
      labels:
        app: #@ release.name
    spec:
      containers:
      - name: postgres
        image: #@ data.values.image
        env:
        - name: POSTGRES_PASSWORD
          valueFrom:
            secretKeyRef:
              name: #@ release.name
              key: PGPASSWORD
        - {name: PGDATA, value: /data/postgres}
        readinessProbe:
          exec: {command: [pg_isready, -U, postgres]}
        volumeMounts:
        - {name: data, mountPath: /data}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: #@ data.values.storage
