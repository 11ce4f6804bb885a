load("@ytt:data", "data")
load("@pkg:release", "release")

database_name = release.name + "-db"
password_secret = data.values.database.existingSecret or database_name

def labels(component):
  return {
    "app.kubernetes.io/name": "webapp",
    "app.kubernetes.io/instance": release.name,
    "app.kubernetes.io/component": component,
  }
end

def pod_security(user):
  return {
    "runAsNonRoot": True,
    "runAsUser": user,
    "runAsGroup": user,
    "fsGroup": user,
    "fsGroupChangePolicy": "OnRootMismatch",
    "seccompProfile": {"type": "RuntimeDefault"},
  }
end

def container_security():
  return {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
end
