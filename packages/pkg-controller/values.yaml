# No image is published. Build and push one with the project's dist/image, and name it here.
image: localhost/pkg:0.1.0

# Secrets with the login for the image's registry.
imagePullSecrets: []

# How many Pods run. One leads, and the others stand by.
replicas: 1

# The one namespace whose resources it reconciles. Without one it serves all.
namespace: ""

# Take only the resources with the label packaging.pkg/shard=NAME. Without a name it takes those that lack the label.
shard: ""

# How many releases are fetched, rendered or written at once.
concurrency: 8

# Each render runs in a process of its own. The limit in `resources` must hold `count` times `memory`, and the
# controller itself, which keeps the objects of each release that it is working on.
renders:
  # How many run at once.
  count: 3
  # The memory of one, in Mi or Gi.
  memory: 512Mi
  # The processor time of one.
  time: 1m

# The names of the only service accounts that it may act as. With an empty list it may act as every one, those of
# kube-system too.
serviceAccounts: [deployer]

# The only hosts that a Release may name as a source or a webhook: names with their subdomains, addresses, or networks.
# With an empty list, any that is not link-local.
allowedHosts: []

# A webhook that is told of every resource's failures, recoveries and pending syncs.
notify:
  # A Secret in the controller's namespace, whose key `url` says where to post. It is read when a Pod starts.
  secret: ""
  # `json` or `slack`.
  format: json

# Lets it list and watch every kind itself, Secrets included. One watch then serves all releases, and not one account's.
watchAll: false

# Adds Releases to the built-in roles view, edit and admin.
aggregateRoles: true

carvel:
  # Also reconcile PackageInstall, App and PackageRepository. kapp-controller must not be running.
  enabled: false
  # The namespace whose Packages all others see.
  globalNamespace: kapp-controller-packaging-global

# Evaluates KCL, which can read the controller's token. The image must have an evaluator added.
allowKcl: false

# Who must have signed what. Each rule has a `prefix`, and the text of a cosign `key` or the base64 of a GPG `keyring`.
trust: []

# Authorities in PEM that registries, chart repositories and Git servers may have their certificates from too.
caBundle: ""

proxy:
  # The proxy for sources that speak HTTPS.
  https: ""
  # The proxy for sources that speak plain HTTP.
  http: ""
  # Hosts and domains that are reached without it.
  except: [.svc, .cluster.local]

# Serves health and metrics on IPv6, for a cluster whose Pods have such addresses.
ipv6: false

# Requests and limits of each Pod.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 2Gi
