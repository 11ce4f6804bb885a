//! The table of what platforms and operators fill in. `docs/reference/clusters.md` lists the same rules for users.
//!
//! Server-side apply leaves alone any field that a package does not set. A rule is needed only where the package sets a
//! placeholder, or where the platform adds to a list or a map that the server treats as one value.

pub(super) struct Rule {
    /// API groups and kinds.
    pub(super) kinds: &'static [(&'static str, &'static str)],
    pub(super) path: &'static str,
    pub(super) keep: Keep,
    /// Where the behaviour is described.
    #[expect(dead_code, reason = "it is there for whoever checks or changes the rule")]
    pub(super) source: &'static str,
}

/// No rule keeps a field in a revision that gives it a new value, unless that value is a placeholder.
pub(super) enum Keep {
    /// The field is never sent if the object has the named one.
    OmittedBeside(&'static str),
    /// A placeholder is never sent, because servers refuse it. Whatever a controller sets is kept.
    InjectedCertificate,
    /// What a controller sets is kept where the package has a placeholder. For a map, that holds for each key.
    Placeholder,
    /// The same, and also what a tool sets while the package's placeholder stays: Jobs fill Secrets in with kubectl.
    SecretPlaceholder,
    /// What a controller sets is kept if the object has one of these annotations or labels.
    MarkedWith(&'static [&'static str]),
    /// The image that a controller sets is kept if a trigger in this annotation has the container as its `fieldPath`.
    TriggeredBy(&'static str),
    /// What the field manager of this name sets is kept.
    SetBy(&'static str),
    /// The key stays in its map, whoever holds the map.
    AddedKey,
    /// References stay in the list if a controller added them, or if their name holds this text.
    AddedReferences(&'static str),
    /// The `matchExpressions` of a selector keep the requirements on these labels.
    AddedRequirements(&'static [&'static str]),
    /// The `matchExpressions` of a selector keep a `NotIn` that lists a namespace with this prefix.
    ExcludedNamespaces(&'static str),
}

const WEBHOOKS: &[(&str, &str)] = &[
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
];
const WORKLOADS: &[(&str, &str)] = &[("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet")];

const KAPP: &str = "kapp's default rebase rules, in carvel-dev/kapp, pkg/kapp/config/default.go";
const IMAGE_TRIGGERS: &str = "OpenShift's image trigger annotation, as `oc set triggers` writes it";

pub(super) const RULES: &[Rule] = &[
    Rule {
        kinds: &[("rbac.authorization.k8s.io", "ClusterRole")],
        path: "rules",
        keep: Keep::OmittedBeside("aggregationRule"),
        source: KAPP,
    },
    Rule { kinds: WEBHOOKS, path: "webhooks[*].clientConfig.caBundle", keep: Keep::InjectedCertificate, source: KAPP },
    Rule {
        kinds: &[("apiregistration.k8s.io", "APIService")],
        path: "spec.caBundle",
        keep: Keep::InjectedCertificate,
        source: KAPP,
    },
    Rule {
        kinds: &[("apiextensions.k8s.io", "CustomResourceDefinition")],
        path: "spec.conversion.webhook.clientConfig.caBundle",
        keep: Keep::InjectedCertificate,
        source: KAPP,
    },
    Rule {
        kinds: &[("", "ServiceAccount")],
        path: "imagePullSecrets",
        keep: Keep::AddedReferences("-dockercfg-"),
        source: KAPP,
    },
    Rule {
        kinds: &[("", "Secret")],
        path: "data[.dockerconfigjson]",
        keep: Keep::MarkedWith(&["secretgen.carvel.dev/image-pull-secret"]),
        source: KAPP,
    },
    Rule {
        kinds: &[("", "Secret")],
        path: "data",
        keep: Keep::SecretPlaceholder,
        source: "the API server requires the keys of a TLS or pull Secret, so packages ship them empty",
    },
    Rule {
        kinds: &[("", "ConfigMap")],
        path: "data",
        keep: Keep::Placeholder,
        source: "OpenShift's monitoring ships an empty `ca-bundle.crt` to be filled in",
    },
    Rule {
        kinds: &[("", "ConfigMap")],
        path: "data[service-ca.crt]",
        keep: Keep::MarkedWith(&["service.beta.openshift.io/inject-cabundle"]),
        source: "OpenShift's service CA operator",
    },
    Rule {
        kinds: &[("", "ConfigMap")],
        path: "data[ca-bundle.crt]",
        keep: Keep::MarkedWith(&["config.openshift.io/inject-trusted-cabundle"]),
        source: "OpenShift's cluster network operator",
    },
    Rule {
        kinds: WORKLOADS,
        path: "spec.template.spec.containers[*].image",
        keep: Keep::TriggeredBy("image.openshift.io/triggers"),
        source: IMAGE_TRIGGERS,
    },
    Rule {
        kinds: WORKLOADS,
        path: "spec.template.spec.initContainers[*].image",
        keep: Keep::TriggeredBy("image.openshift.io/triggers"),
        source: IMAGE_TRIGGERS,
    },
    Rule { kinds: &[("", "PersistentVolumeClaim")], path: "spec.volumeName", keep: Keep::Placeholder, source: KAPP },
    Rule {
        kinds: WEBHOOKS,
        path: "webhooks[*].namespaceSelector",
        keep: Keep::AddedRequirements(&["control-plane", "kubernetes.azure.com/managedby"]),
        source: "AKS's admissions enforcer: https://github.com/Azure/AKS/issues/4002",
    },
    Rule {
        kinds: WEBHOOKS,
        path: "webhooks[*].namespaceSelector",
        keep: Keep::ExcludedNamespaces("gke-"),
        source: "GKE Autopilot: https://github.com/Dynatrace/dynatrace-operator/issues/2194",
    },
    Rule {
        kinds: WEBHOOKS,
        path: "webhooks[*].namespaceSelector",
        keep: Keep::AddedRequirements(&["webhooks.knative.dev/exclude"]),
        source: "the webhook reconcilers of knative/pkg, which Tekton and Sigstore use too",
    },
    Rule {
        kinds: WEBHOOKS,
        path: "webhooks[*].failurePolicy",
        keep: Keep::SetBy("pilot-discovery"),
        source: "istiod switches to Fail once it is ready: https://github.com/istio/istio/issues/45204",
    },
    Rule {
        kinds: &[("", "Service")],
        path: "spec.selector.rollouts-pod-template-hash",
        keep: Keep::AddedKey,
        source: "Argo Rollouts points a canary's or a blue-green release's Services at one ReplicaSet with it",
    },
];
