//! The fields that Kustomize changes unless told of more. The gaps in these tables are Kustomize's own.
//!
//! A kind is written `Kind`, `group/Kind` or `group/version/Kind`, and `*` is any kind. A path that starts with `+`
//! is created where it is missing.

use foldhash::HashMap;

use crate::config::{Config, Reference, Table};
use crate::field_spec::FieldSpec;
use crate::resource::Gvk;

/// Kinds, and paths in each of them. Both are separated by white space.
type Rows = &'static [(&'static str, &'static str)];

const TEMPLATE_LABELS: Rows = &[
    ("*", "+metadata/labels"),
    (
        "/v1/ReplicationController Deployment ReplicaSet DaemonSet apps/StatefulSet batch/Job",
        "+spec/template/metadata/labels",
    ),
    ("apps/StatefulSet", "+spec/volumeClaimTemplates[]/metadata/labels"),
    ("batch/CronJob", "+spec/jobTemplate/metadata/labels +spec/jobTemplate/spec/template/metadata/labels"),
];

const SELECTORS: Rows = &[
    ("/v1/Service /v1/ReplicationController", "+spec/selector"),
    ("Deployment ReplicaSet DaemonSet apps/StatefulSet", "+spec/selector/matchLabels"),
    ("batch/Job policy/PodDisruptionBudget", "spec/selector/matchLabels"),
    ("batch/CronJob", "spec/jobTemplate/spec/selector/matchLabels"),
    (
        "networking.k8s.io/NetworkPolicy",
        "spec/podSelector/matchLabels spec/ingress/from/podSelector/matchLabels spec/egress/to/podSelector/matchLabels",
    ),
];

const POD_SELECTORS: &str = "topologySpreadConstraints
    affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm
    affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution
    affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm
    affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution";

const ANNOTATIONS: Rows = &[
    ("*", "+metadata/annotations"),
    (
        "/v1/ReplicationController Deployment ReplicaSet DaemonSet StatefulSet batch/Job",
        "+spec/template/metadata/annotations",
    ),
    ("batch/CronJob", "+spec/jobTemplate/metadata/annotations +spec/jobTemplate/spec/template/metadata/annotations"),
];

const NAMESPACES: Rows = &[
    ("Namespace", "+metadata/name"),
    ("apiregistration.k8s.io/APIService", "+spec/service/namespace"),
    ("apiextensions.k8s.io/CustomResourceDefinition", "spec/conversion/webhook/clientConfig/service/namespace"),
];

const IMAGES: Rows = &[(
    "*",
    "+spec/containers[]/image +spec/initContainers[]/image +spec/volumes[]/image/reference
     +spec/template/spec/containers[]/image +spec/template/spec/initContainers[]/image
     +spec/template/spec/volumes[]/image/reference",
)];

const VARS: Rows = &[
    ("*", "metadata/labels metadata/annotations"),
    ("Deployment", "spec/template/metadata/annotations"),
    ("Ingress", "spec/rules/host spec/tls/hosts spec/tls/secretName"),
    ("Service", "spec/ports/port spec/ports/targetPort"),
    ("DaemonSet Deployment Job ReplicaSet", "spec/template/spec/volumes/nfs/server"),
    ("Pod", "spec/volumes/nfs/server"),
    ("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server"),
    ("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
    ("PersistentVolume", "spec/nfs/server"),
];

const POD_VARS: (&str, &str) = (
    "Pod Deployment ReplicaSet DaemonSet StatefulSet Job CronJob",
    "containers/args containers/command containers/env/value containers/volumeMounts/mountPath
     initContainers/args initContainers/command initContainers/env/value initContainers/volumeMounts/mountPath",
);

const CONFIG_USERS: &str = "/v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
const OTHER_USERS: &str = "Pod Deployment ReplicationController DaemonSet StatefulSet Job CronJob";

/// A kind that is referred to, the kinds whose Pods refer to it, and the paths below the Pod's spec.
const POD_REFERENCES: &[(&str, &str, &str)] = &[
    (
        "/v1/ConfigMap",
        CONFIG_USERS,
        "volumes/configMap/name volumes/projected/sources/configMap/name
         containers/env/valueFrom/configMapKeyRef/name initContainers/env/valueFrom/configMapKeyRef/name
         containers/envFrom/configMapRef/name initContainers/envFrom/configMapRef/name",
    ),
    (
        "/v1/Secret",
        CONFIG_USERS,
        "volumes/secret/secretName volumes/projected/sources/secret/name imagePullSecrets/name
         containers/env/valueFrom/secretKeyRef/name initContainers/env/valueFrom/secretKeyRef/name
         containers/envFrom/secretRef/name initContainers/envFrom/secretRef/name",
    ),
    ("/v1/ServiceAccount", OTHER_USERS, "serviceAccountName"),
    ("/v1/PersistentVolumeClaim", OTHER_USERS, "volumes/persistentVolumeClaim/claimName"),
    ("scheduling.k8s.io/v1/PriorityClass", OTHER_USERS, "priorityClassName"),
];

const BINDINGS: &str = "rbac.authorization.k8s.io/RoleBinding rbac.authorization.k8s.io/ClusterRoleBinding";

/// Kinds that are referred to, and from where.
const REFERENCES: &[(&str, Rows)] = &[
    (
        "Deployment ReplicationController ReplicaSet StatefulSet",
        &[("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")],
    ),
    ("/v1/ConfigMap /v1/Secret", &[("Role ClusterRole", "rules/resourceNames")]),
    (
        "/v1/ConfigMap",
        &[
            ("Node", "spec/configSource/configMap"),
            ("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"),
        ],
    ),
    (
        "/v1/Secret",
        &[
            (
                "Ingress",
                r"spec/tls/secretName metadata/annotations/ingress.kubernetes.io\/auth-secret
                  metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret
                  metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret",
            ),
            ("ServiceAccount", "imagePullSecrets/name"),
            (
                "StorageClass",
                "parameters/secretName parameters/adminSecretName parameters/userSecretName parameters/secretRef",
            ),
            ("serving.knative.dev/v1/Service", "spec/template/spec/containers/env/valueFrom/secretKeyRef/name"),
            ("PersistentVolume", "spec/azureFile/secretName"),
        ],
    ),
    (
        "/v1/Service",
        &[
            ("apps/StatefulSet", "spec/serviceName"),
            (
                "Ingress",
                "spec/rules/http/paths/backend/serviceName spec/backend/serviceName
                 spec/rules/http/paths/backend/service/name spec/defaultBackend/service/name",
            ),
            ("apiregistration.k8s.io/APIService", "spec/service/name"),
            ("admissionregistration.k8s.io/ValidatingWebhookConfiguration", "webhooks/clientConfig/service"),
            ("admissionregistration.k8s.io/MutatingWebhookConfiguration", "webhooks/clientConfig/service"),
        ],
    ),
    ("rbac.authorization.k8s.io/Role", &[("rbac.authorization.k8s.io/RoleBinding", "roleRef/name")]),
    ("rbac.authorization.k8s.io/ClusterRole", &[(BINDINGS, "roleRef/name")]),
    ("/v1/ServiceAccount", &[(BINDINGS, "subjects")]),
    ("/v1/PersistentVolume", &[("PersistentVolumeClaim", "spec/volumeName"), ("ClusterRole", "rules/resourceNames")]),
    (
        "storage.k8s.io/v1/StorageClass",
        &[
            ("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
            ("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName"),
        ],
    ),
    (
        "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
        &[("admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding", "spec/policyName")],
    ),
];

/// The kinds that come first in the output, in order.
pub(crate) const ORDER_FIRST: &str = "Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount
    PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints Service LimitRange
    PriorityClass PersistentVolume PersistentVolumeClaim Deployment StatefulSet CronJob PodDisruptionBudget";

pub(crate) const ORDER_LAST: &str = "MutatingWebhookConfiguration ValidatingWebhookConfiguration";

pub(crate) fn config() -> Config {
    let mut config = Config::default();
    let pod_selectors: Vec<String> =
        POD_SELECTORS.split_whitespace().map(|path| format!("{path}/labelSelector/matchLabels")).collect();
    let pod_selectors = in_pods("apps/Deployment apps/StatefulSet", &pod_selectors.join(" "));
    config[Table::NamePrefix] = specs(&[("*", "metadata/name")]);
    config[Table::NameSuffix] = specs(&[("*", "metadata/name")]);
    config[Table::Namespace] = specs(NAMESPACES);
    config[Table::CommonLabels] = [specs(SELECTORS), pod_selectors, specs(TEMPLATE_LABELS)].concat();
    config[Table::TemplateLabels] = specs(TEMPLATE_LABELS);
    config[Table::CommonAnnotations] = specs(ANNOTATIONS);
    config[Table::VarReference] = [in_pods(POD_VARS.0, POD_VARS.1), specs(VARS)].concat();
    config[Table::Images] = specs(IMAGES);
    config[Table::Replicas] = specs(&[("Deployment StatefulSet ReplicaSet ReplicationController", "+spec/replicas")]);

    let from_pods = POD_REFERENCES.iter().map(|(target, kinds, paths)| (*target, in_pods(kinds, paths)));
    let from_others = REFERENCES
        .iter()
        .flat_map(|(targets, rows)| targets.split_whitespace().map(move |target| (target, specs(rows))));
    for (target, referrers) in from_pods.chain(from_others) {
        let target = gvk(target);
        match config.references.iter_mut().find(|reference| reference.target == target) {
            Some(reference) => reference.referrers.extend(referrers),
            None => config.references.push(Reference { target, referrers }),
        }
    }
    config.sort_references();
    config
}

fn gvk(text: &str) -> Gvk {
    let (front, kind) = text.rsplit_once('/').unwrap_or(("", text));
    let (group, version) = front.split_once('/').unwrap_or((front, ""));
    Gvk::new(group, version, kind.trim_start_matches('*'))
}

fn specs(rows: &[(&str, &str)]) -> Vec<FieldSpec> {
    let mut specs = Vec::new();
    for (kinds, paths) in rows {
        let spec = |path: &str| FieldSpec::new(Gvk::default(), path.trim_start_matches('+'), path.starts_with('+'));
        let row: Vec<_> = paths.split_ascii_whitespace().map(spec).collect();
        for kind in kinds.split_ascii_whitespace().map(gvk) {
            specs.extend(row.iter().map(|spec| FieldSpec { gvk: kind.clone(), ..spec.clone() }));
        }
    }
    specs
}

/// Specs for `paths` below the Pod spec of each of `kinds`.
fn in_pods(kinds: &str, paths: &str) -> Vec<FieldSpec> {
    let (mut specs, mut rows) = (Vec::new(), HashMap::<&str, Vec<FieldSpec>>::default());
    for kind in kinds.split_ascii_whitespace().map(gvk) {
        let pod = match kind.kind.as_str() {
            "Pod" => "spec",
            "PodTemplate" => "template/spec",
            "CronJob" => "spec/jobTemplate/spec/template/spec",
            _ => "spec/template/spec",
        };
        let spec = |path: &str| FieldSpec::new(Gvk::default(), &[pod, path].join("/"), false);
        let row = rows.entry(pod).or_insert_with(|| paths.split_ascii_whitespace().map(spec).collect());
        specs.extend(row.iter().map(|spec| FieldSpec { gvk: kind.clone(), ..spec.clone() }));
    }
    specs
}
