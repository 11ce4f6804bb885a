image:
  # The application's image. It must run as any user, and write only to /tmp.
  repository: nginxinc/nginx-unprivileged
  # The application's version.
  tag: "1.28.0-alpine"
  # When a node pulls the image.
  pullPolicy: IfNotPresent

# The user ID to run the application as, if its image names none but root. With 0 the image or the platform chooses.
runAsUser: 0

# The port that the application listens on.
port: 8080

# The path that answers while the application can serve.
healthPath: /

# How many Pods run, unless autoscaling is on.
replicas: 2

# More environment variables for the application.
env: {}

# Requests and limits of each application Pod.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 256Mi

autoscaling:
  # Lets a HorizontalPodAutoscaler decide how many Pods run.
  enabled: false
  # The fewest Pods.
  minReplicas: 2
  # The most Pods.
  maxReplicas: 10
  # The use of CPU to aim for, in percent of the request.
  cpuPercent: 70

ingress:
  # The host name to serve. Without one there is no Ingress.
  host: ""
  # The Ingress class, if not the cluster's default.
  className: ""
  # The Secret that holds the host's certificate.
  tlsSecret: ""
  # Annotations for the Ingress controller.
  annotations: {}

networkPolicy:
  # Admits only the application to the database, and only HTTP to the application.
  enabled: true

database:
  image:
    # An image that works like the official PostgreSQL one.
    repository: postgres
    # A new major version cannot read the old one's files.
    tag: "17.5-alpine"
  # The database that the first start creates.
  name: app
  # Its owner.
  user: app
  # The owner's password. Give this or existingSecret.
  password: ""
  # A Secret of yours with the key `password`.
  existingSecret: ""
  # The size of the volume, which is fixed at installation.
  storage: 8Gi
  # Its storage class, if not the cluster's default.
  storageClass: ""
  # Requests and limits of the database's Pod.
  resources:
    requests:
      cpu: 250m
      memory: 256Mi
    limits:
      memory: 512Mi
