_env = option("env", default="dev")
assert _env in ["dev", "prod"], "env must be dev or prod"

_labels = {app = "ldap"}

items = [{
    apiVersion = "apps/v1"
    kind = "Deployment"
    metadata = {name = "ldap", labels = _labels}
    spec = {
        replicas = 6 if _env == "prod" else 1
        selector.matchLabels = _labels
        template.metadata.labels = _labels
        template.spec.containers = [{
            name = "ldap"
            image = "osixia/openldap:1.5.0"
            ports = [{name = "ldap", containerPort = 389}]
            volumeMounts = [{name = "data", mountPath = "/var/lib/ldap"}]
        }]
        template.spec.volumes = [{
            name = "data"
            if _env == "prod":
                gcePersistentDisk = {pdName = "ldap-data", readOnly = True}
            else:
                emptyDir = {}
        }]
    }
}]
