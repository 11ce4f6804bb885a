#@ load("@ytt:data", "data")
#@ load("@ytt:sha256", "sha256")
#@ load("@pkg:release", "release")
#@ load("common.star", "labels", "selector")
#@ load("config.lib.yaml", "config")

#@ values = data.values
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: #@ release.name
  labels: #@ labels()
spec:
  selector:
    matchLabels: #@ selector()
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels: #@ labels()
      annotations:
        #! A new configuration replaces the Pods.
        checksum/config: #@ sha256.sum(config())
    spec:
      serviceAccountName: #@ release.name
      #@ if values.priorityClassName:
      priorityClassName: #@ values.priorityClassName
      #@ end
      nodeSelector: #@ values.nodeSelector
      tolerations: #@ values.tolerations
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: fluent-bit
        image: #@ values.image.repository + ":" + values.image.tag
        imagePullPolicy: #@ values.image.pullPolicy
        command: [/fluent-bit/bin/fluent-bit]
        args: [--config=/fluent-bit/etc/conf/fluent-bit.yaml]
        #@ if values.credentialsSecret:
        envFrom:
        - secretRef:
            name: #@ values.credentialsSecret
        #@ end
        ports:
        - name: http
          containerPort: 2020
        livenessProbe:
          httpGet:
            path: /
            port: http
        readinessProbe:
          httpGet:
            path: /api/v1/health
            port: http
        resources: #@ values.resources
        securityContext:
          #! The image runs as root, who owns the node's log files. Reading them takes no capability.
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: config
          mountPath: /fluent-bit/etc/conf
          readOnly: true
        - name: varlog
          mountPath: /var/log
          readOnly: true
        - name: positions
          mountPath: /var/lib/fluent-bit
      volumes:
      - name: config
        configMap:
          name: #@ release.name
      - name: varlog
        hostPath:
          path: /var/log
      #! Kept on the node, so that a new Pod carries on where the old one stopped.
      - name: positions
        hostPath:
          path: #@ "/var/lib/fluent-bit/" + release.namespace + "/" + release.name
          type: DirectoryOrCreate
