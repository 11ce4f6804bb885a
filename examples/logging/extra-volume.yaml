#@ load("@ytt:overlay", "overlay")

# The package has no value for further volumes, so this adds one.
#@overlay/match by=overlay.subset({"kind": "DaemonSet"})
---
spec:
  template:
    spec:
      containers:
      #@overlay/match by="name"
      - name: fluent-bit
        volumeMounts:
        #@overlay/append
        - {name: audit, mountPath: /audit, readOnly: true}
      volumes:
      #@overlay/append
      - name: audit
        hostPath: {path: /var/log/audit, type: DirectoryOrCreate}
