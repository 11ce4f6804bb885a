load("@pkg:release", "release")

def selector():
  return {"app.kubernetes.io/name": "fluent-bit", "app.kubernetes.io/instance": release.name}
end

def labels():
  result = selector()
  result["app.kubernetes.io/component"] = "log-collector"
  return result
end
