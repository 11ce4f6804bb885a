#@ load("@ytt:data", "data")
#@ load("@ytt:yaml", "yaml")
#@ load("@pkg:release", "release")

#@ def settings():
service:
  flush: #@ data.values.flushSeconds
  log_level: #@ data.values.level
  http_server: "on"
  http_listen: 0.0.0.0
  http_port: 2020
  health_check: "on"
pipeline:
  inputs:
  - name: tail
    tag: kube.*
    path: /var/log/containers/*.log
    #! Its own log is left out: with the stdout output, each line would come round for ever.
    exclude_path: #@ "/var/log/containers/*_" + release.namespace + "_fluent-bit-*.log"
    multiline.parser: docker, cri
    db: /var/lib/fluent-bit/positions.db
    mem_buf_limit: 32MB
    skip_long_lines: "on"
  filters:
  - name: kubernetes
    match: kube.*
    merge_log: "on"
    keep_log: "off"
    k8s-logging.exclude: "on"
  outputs: #@ data.values.outputs
#@ end

#@ def config():
#@   return yaml.encode(settings())
#@ end
