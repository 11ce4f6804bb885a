apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releases.packaging.pkg
spec:
  group: packaging.pkg
  scope: Namespaced
  names:
    kind: Release
    plural: releases
    singular: release
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      priority: 0
    - name: State
      type: string
      jsonPath: .status.state
      priority: 0
    - name: Version
      type: string
      jsonPath: .status.package.version
      priority: 0
    - name: Package
      type: string
      jsonPath: .spec.package
      priority: 1
    - name: Digest
      type: string
      jsonPath: .status.package.digest
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Synced")].message
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              package:
                type: string
                description: Such as oci://host/team/app@1.2, oci://host/app@sha256:..., git+https://host/repo//dir?ref=main or git+https://host/repo?version=1.2; with `repository`, NAME@RANGE.
              repository:
                type: string
                description: The URL of a chart repository that has the package.
              credentialsFrom:
                type: array
                items:
                  type: object
                  properties:
                    secret:
                      description: It has `username` and `password`, or `token`, or `.dockerconfigjson`, or `ssh-privatekey` and `known_hosts`.
                      type: string
                    host:
                      description: Where a password or token is sent. The default is the package's host.
                      type: string
                  required:
                  - secret
                description: Secrets with logins for fetching.
              sopsKeysFrom:
                type: array
                items:
                  type: object
                  properties:
                    secret:
                      description: Each of its keys holds an age key file or an SSH private key.
                      type: string
                  required:
                  - secret
                description: Secrets with the private keys for values and overlays that SOPS encrypted.
              profile:
                type: string
                description: One of the package's profiles.
              helmVersion:
                type: integer
                format: int64
                description: Whose behaviour a chart gets where Helm 3 and Helm 4 differ. The default is 4.
                minimum: 3
                maximum: 4
              mergeCrds:
                type: boolean
                description: Whether a kustomization's patches merge the lists of custom resources.
              skipCrds:
                type: boolean
                description: Whether a chart's crds/ are left out.
              skipSchemaValidation:
                type: boolean
                description: Whether a chart's values.schema.json is ignored.
              valuesFrom:
                type: array
                items:
                  type: object
                  properties:
                    secret:
                      description: A Secret's name.
                      type: string
                    configMap:
                      description: A ConfigMap's name.
                      type: string
                    name:
                      description: What messages call an inline file.
                      type: string
                    inline:
                      description: The content of an inline file.
                      type: string
                    path:
                      description: A file, from the directory of this document. It is read before the document reaches a cluster.
                      type: string
                description: Secrets and ConfigMaps whose keys are files of values. Later ones win.
              valuesFiles:
                type: array
                items:
                  type: object
                  properties:
                    secret:
                      description: A Secret's name.
                      type: string
                    configMap:
                      description: A ConfigMap's name.
                      type: string
                    name:
                      description: What messages call an inline file.
                      type: string
                    inline:
                      description: The content of an inline file.
                      type: string
                    path:
                      description: A file, from the directory of this document. It is read before the document reaches a cluster.
                      type: string
                description: Files of values, above `valuesFrom`.
              values:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: Values, above all others.
              overlays:
                type: array
                items:
                  type: object
                  properties:
                    secret:
                      description: A Secret's name.
                      type: string
                    configMap:
                      description: A ConfigMap's name.
                      type: string
                    name:
                      description: What messages call an inline file.
                      type: string
                    inline:
                      description: The content of an inline file.
                      type: string
                    path:
                      description: A file, from the directory of this document. It is read before the document reaches a cluster.
                      type: string
                description: 'Overlays: ytt overlays, strategic-merge patches or JSON patches. Those from Secrets and ConfigMaps run first, then the others, each in order.'
              serviceAccountName:
                type: string
                description: The service account with whose rights the release is read and written. A Release without one is refused.
              interval:
                type: string
                description: How often the source is looked at, such as 30s. The default is 5m.
              timeout:
                type: string
                description: How long to wait for objects to be ready. The default is 5m.
              sync:
                type: string
                enum:
                - automatic
                - manual
                description: With `manual`, a change waits for `pkg sync`. The default is `automatic`.
              drift:
                type: string
                enum:
                - correct
                - report
                description: With `report`, an object that was changed in the cluster stays so until `pkg sync`. The default is `correct`, or `report` if `sync` is manual.
              suspend:
                type: boolean
                description: Leaves the release alone, also when this resource is deleted, and lets the command line change it.
              dependsOn:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: A Release's name.
                      type: string
                    namespace:
                      description: If it is another than this one's, the service account must be allowed to get the Release.
                      type: string
                  required:
                  - name
                description: Releases that must be ready before this one is changed.
              allow:
                type: object
                properties:
                  adopt:
                    type: boolean
                    description: Take over objects that exist and are no release's.
                  recreate:
                    type: boolean
                    description: Delete and create anew what cannot be changed in place.
                  deleteData:
                    type: boolean
                    description: Delete the volumes, claims, Namespaces and CRDs that are no longer wanted.
                description: What a plan may do that it otherwise refuses.
              onDelete:
                type: string
                enum:
                - uninstall
                - keep
                description: With `keep`, the release stays installed when this resource is deleted. The default is `uninstall`.
              onFailure:
                type: string
                enum:
                - retry
                - rollback
                description: With `rollback`, a revision that fails is undone, and is not tried again until the source or this spec changes. The default is `retry`.
              notify:
                type: array
                items:
                  type: object
                  properties:
                    secret:
                      description: A Secret whose key `url` says where to post.
                      type: string
                    format:
                      description: The default is `json`.
                      type: string
                      enum:
                      - json
                      - slack
                  required:
                  - secret
                description: Webhooks that are told of failures, recoveries and pending syncs.
            required:
            - package
            description: What to install, when, and as whom. Secrets and ConfigMaps are in the Release's own namespace.
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
                format: int64
              state:
                type: string
                enum:
                - Waiting
                - Syncing
                - Synced
                - OutOfSync
                - Degraded
                - Failed
                - Suspended
                - Deleting
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                description: Ready and Synced; Reconciling and Stalled while they hold.
              failingSince:
                type: string
                description: When it was first Failed or Degraded, if it has not been Synced since.
              revision:
                type: integer
                format: int64
                description: The latest revision that the controller has seen deployed.
              package:
                type: object
                properties:
                  name:
                    type: string
                  version:
                    type: string
                  digest:
                    type: string
                    description: For a package from Git, its commit.
                required:
                - name
                - version
                - digest
                description: The package of that revision.
              attempted:
                type: object
                properties:
                  name:
                    type: string
                  version:
                    type: string
                  digest:
                    type: string
                    description: For a package from Git, its commit.
                required:
                - name
                - version
                - digest
                description: What the source resolves to, while that is not deployed.
              overlays:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    source:
                      description: '`secret`, `configMap`, `file` or `package`.'
                      type: string
                    changes:
                      type: array
                      items:
                        type: string
                  required:
                  - name
                  - source
                  - changes
                description: What each overlay changes.
              pending:
                type: object
                properties:
                  id:
                    type: string
                    description: Names this diff, so that a sync applies the one that was seen.
                  diff:
                    type: string
                required:
                - id
                - diff
                description: What `pkg sync` would apply.
              objectsElsewhere:
                type: array
                items:
                  type: string
                description: The release's objects that would stay if its namespace were deleted.
              warnings:
                type: array
                items:
                  type: string
            description: What the controller last found. It holds no secret value.
        required:
        - spec
        description: A package, with values and overlays, that the controller keeps installed.
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 63
          message: a Release's name has at most 63 characters
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packageinstalls.packaging.carvel.dev
spec:
  group: packaging.carvel.dev
  scope: Namespaced
  names:
    kind: PackageInstall
    plural: packageinstalls
    singular: packageinstall
    shortNames:
    - pkgi
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Package name
      type: string
      jsonPath: .spec.packageRef.refName
      priority: 0
    - name: Package version
      type: string
      jsonPath: .status.version
      priority: 0
    - name: Description
      type: string
      jsonPath: .status.friendlyDescription
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.kappctrl.k14s.io
spec:
  group: kappctrl.k14s.io
  scope: Namespaced
  names:
    kind: App
    plural: apps
    singular: app
    shortNames: []
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Description
      type: string
      jsonPath: .status.friendlyDescription
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packagerepositories.packaging.carvel.dev
spec:
  group: packaging.carvel.dev
  scope: Namespaced
  names:
    kind: PackageRepository
    plural: packagerepositories
    singular: packagerepository
    shortNames:
    - pkgr
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Description
      type: string
      jsonPath: .status.friendlyDescription
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packages.data.packaging.carvel.dev
spec:
  group: data.packaging.carvel.dev
  scope: Namespaced
  names:
    kind: Package
    plural: packages
    singular: package
    shortNames:
    - pkg
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Package name
      type: string
      jsonPath: .spec.refName
      priority: 0
    - name: Version
      type: string
      jsonPath: .spec.version
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              refName:
                type: string
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
    selectableFields:
    - jsonPath: .spec.refName
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packagemetadatas.data.packaging.carvel.dev
spec:
  group: data.packaging.carvel.dev
  scope: Namespaced
  names:
    kind: PackageMetadata
    plural: packagemetadatas
    singular: packagemetadata
    shortNames:
    - pkgm
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Description
      type: string
      jsonPath: .spec.shortDescription
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
