#@ load("@ytt:data", "data")
#@ load("@ytt:json", "json")
#@ load("@ytt:sha256", "sha256")
#@ load("@ytt:yaml", "yaml")
#@ load("@pkg:release", "release")
#@ load("common.star", "labels", "lease_namespace")

#@ values = data.values

#! What /etc/pkg holds: the files of text, and the others in base64.
#@ def files():
#@   texts, binaries, rules = {}, {}, []
#@   for index, rule in enumerate(values.trust):
#@     field = "key" if hasattr(rule, "key") else "keyring"
#@     name = "{}-{}".format(field, index)
#@     (texts if field == "key" else binaries)[name] = rule[field]
#@     rules.append({"prefix": rule.prefix, field: name})
#@   end
#@   texts["config.yaml"] = yaml.encode({"trust": rules})
#@   if values.caBundle:
#@     texts["ca.crt"] = values.caBundle
#@   end
#@   return texts, binaries
#@ end
#@ texts, binaries = files()

#@ def variables():
#@   all = {"XDG_CONFIG_HOME": "/etc", "XDG_CACHE_HOME": "/var/cache"}
#@   proxies = {name: url for name, url in [("https_proxy", values.proxy.https), ("http_proxy", values.proxy.http)] if url}
#@   if proxies:
#@     all.update(proxies, no_proxy=",".join(["$(KUBERNETES_SERVICE_HOST)"] + list(values.proxy["except"])))
#@   end
#@   listed = [{"name": name, "value": value} for name, value in all.items()]
#@   if values.notify.secret:
#@     listed.append({"name": "PKG_WEBHOOK_URL", "valueFrom": {"secretKeyRef": {"name": values.notify.secret, "key": "url"}}})
#@   end
#@   return listed
#@ end

---
apiVersion: v1
kind: ConfigMap
metadata:
  name: #@ release.name
  labels: #@ labels
data: #@ texts
#@ if binaries:
binaryData: #@ binaries
#@ end
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: #@ release.name
  labels: #@ labels
spec:
  replicas: #@ values.replicas
  selector:
    matchLabels: #@ labels
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels: #@ labels
      annotations:
        #! The files are read once, at the start.
        checksum/config: #@ sha256.sum(json.encode([texts, binaries]))
    spec:
      serviceAccountName: #@ release.name
      #@ if values.imagePullSecrets:
      imagePullSecrets: #@ [{"name": name} for name in values.imagePullSecrets]
      #@ end
      enableServiceLinks: false
      #! A git that is ended at a limit leaves its helpers to process 1. The Pod's own process 1 reaps them.
      shareProcessNamespace: true
      #! Runs under way get 15 s, and then record where they are and give their locks back.
      terminationGracePeriodSeconds: 30
      securityContext:
        #! The image names its user, and OpenShift assigns another.
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        maxSkew: 1
        labelSelector:
          matchLabels: #@ labels
      containers:
      - name: controller
        image: #@ values.image
        args:
        - controller
        - #@ "--listen=" + ("[::]" if values.ipv6 else "0.0.0.0") + ":8080"
        - #@ "--lease-namespace=" + lease_namespace
        - #@ "--concurrency={}".format(values.concurrency)
        - #@ "--renders={}".format(values.renders.count)
        - #@ "--render-memory=" + values.renders.memory
        - #@ "--render-time=" + values.renders.time
        #@ for/end host in values.allowedHosts:
        - #@ "--allowed-host=" + host
        #@ if values.notify.secret:
        - #@ "--webhook-format=" + values.notify.format
        #@ end
        #@ if values.namespace:
        - #@ "--namespace=" + values.namespace
        #@ end
        #@ if values.shard:
        - #@ "--shard=" + values.shard
        #@ end
        #@ if values.carvel.enabled:
        - --carvel
        - #@ "--carvel-global-namespace=" + values.carvel.globalNamespace
        #@ end
        #@ if values.allowKcl:
        - --allow-kcl
        #@ end
        #@ if values.caBundle:
        - --ca-file=/etc/pkg/ca.crt
        #@ end
        env: #@ variables()
        ports:
        - name: metrics
          containerPort: 8080
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
        resources: #@ values.resources
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: config
          mountPath: /etc/pkg
          readOnly: true
        - name: cache
          mountPath: /var/cache/pkg
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: config
        configMap:
          name: #@ release.name
      - name: cache
        emptyDir: {}
      - name: tmp
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: #@ release.name
  labels: #@ labels
spec:
  selector: #@ labels
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics

#@ if values.replicas > 1:
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: #@ release.name
  labels: #@ labels
spec:
  maxUnavailable: 1
  selector:
    matchLabels: #@ labels
#@ end
