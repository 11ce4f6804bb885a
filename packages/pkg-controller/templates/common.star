load("@ytt:data", "data")
load("@pkg:release", "release")

labels = {"app.kubernetes.io/name": "pkg-controller", "app.kubernetes.io/instance": release.name}

# Controllers of different namespaces must not wait for one Lease, wherever they are installed.
lease_namespace = data.values.namespace or release.namespace
