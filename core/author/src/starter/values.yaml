# yaml-language-server: $schema=values.schema.json

image:
  # Where the image comes from.
  repository: nginxinc/nginx-unprivileged
  # Quote a tag, or YAML reads 1.20 as the number 1.2.
  tag: "1.29"

# How many Pods to run.
replicas: 1

# The port that the container listens on.
port: 8080
