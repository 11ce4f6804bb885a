#! templates/crds.yaml is what `pkg controller --print-crds --carvel` prints, so what is added to it is added here.
#@ load("@ytt:data", "data")
#@ load("@ytt:overlay", "overlay")

#@ crds = overlay.subset({"kind": "CustomResourceDefinition"})
#@ carvels = overlay.and_op(crds, overlay.not_op(overlay.subset({"spec": {"group": "packaging.pkg"}})))

#! Every installation in a cluster uses the same CRDs, and deleting one would delete its resources.
#@overlay/match by=crds, expects="1+"
---
metadata:
  #@overlay/match missing_ok=True
  annotations:
    pkg/shared: pkg-controller@0.1.0

#@ if data.values.carvel.enabled:
#! They are created where they are missing. kapp-controller's own stay as they are.
#@overlay/match by=carvels, expects="1+"
---
metadata:
  annotations:
    #@overlay/match missing_ok=True
    pkg/ignore-fields: spec
#@ else:
#@overlay/match by=carvels, expects="1+"
#@overlay/remove
---
#@ end
