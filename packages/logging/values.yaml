image:
  # Where the Fluent Bit image comes from.
  repository: fluent/fluent-bit
  # The version of Fluent Bit.
  tag: "4.0.3"
  # When a node pulls the image.
  pullPolicy: IfNotPresent

# How much Fluent Bit logs about itself.
level: info

# Seconds between deliveries.
flushSeconds: 5

# Where the logs go: Fluent Bit's outputs, as its YAML configuration writes them.
outputs:
- name: stdout
  match: "*"
  format: json_lines

# A Secret whose keys become environment variables, which an output reads as ${NAME}.
credentialsSecret: ""

# Requests and limits of each Pod.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi

# The taints that the Pods tolerate. The default runs one on every node.
tolerations:
- operator: Exists

# The labels of the nodes to run on.
nodeSelector:
  kubernetes.io/os: linux

# The Pods' priority class.
priorityClassName: ""
