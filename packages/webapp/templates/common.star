load("@ytt:data", "data")
load("@pkg:release", "api_versions", "release")

database_name = release.name + "-db"
password_secret = data.values.database.existingSecret or database_name

def labels(component):
  return {
    "app.kubernetes.io/name": "webapp",
    "app.kubernetes.io/instance": release.name,
    "app.kubernetes.io/component": component,
  }
end

# OpenShift gives each namespace its own user IDs, and refuses a Pod that asks for another.
def pod_security(user):
  context = {"runAsNonRoot": True, "fsGroupChangePolicy": "OnRootMismatch", "seccompProfile": {"type": "RuntimeDefault"}}
  if user and "security.openshift.io/v1" not in api_versions:
    context.update(runAsUser=user, runAsGroup=user, fsGroup=user)
  end
  return context
end

def container_security():
  return {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
end
