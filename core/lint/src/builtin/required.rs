//! Which fields a built-in object must have.
//!
//! The server does not enforce its schema's `required`. It validates Go values, in which an absent field is zero,
//! empty or defaulted. So it takes some objects that lack a required field, and refuses some that lack an optional one.

use pkg_document::Node;
use pkg_resource::Segment;

use super::fields_of;
use crate::finding::{Rule, Site};

pub(super) fn check(site: &mut Site<'_>, node: &Node, of: &str) {
    let (package, name) = of.rsplit_once('.').unwrap_or(("", of));
    let version = site.version;
    let declared =
        fields_of(of).iter().filter(|field| field.required && field.is_in(version.0)).map(|field| field.name);
    let depending = if package == "apiextensions.v1" { in_crd(site, name, node) } else { depending(site, name, node) };
    let undeclared = always(name).iter().chain(depending).copied();
    for need in declared.filter(|field| !may_be_absent(name, field)).chain(undeclared) {
        expect(site, node, need);
    }
}

/// `need` is a path of keys, in which `*` is each item of a list. Its last step may be a choice, as in `url|service`.
fn expect(site: &mut Site<'_>, node: &Node, need: &str) {
    let is_absent =
        |node: &Node| node.is_null() || node.as_str() == Some("") || node.as_seq().is_some_and(<[_]>::is_empty);
    match need.split_once('.') {
        Some(("*", rest)) => {
            for (index, item) in node.items().iter().enumerate() {
                site.within(Segment::Index(index), |site| expect(site, item, rest));
            }
        }
        Some((key, rest)) if !node[key].is_null() => site.within_key(key, |site| expect(site, &node[key], rest)),
        _ if node.as_map().is_none() => {}
        _ if need.split('|').all(|key| is_absent(&node[key])) => {
            site.refuse(Rule::MissingField, node, &format!("needs `{}`", need.replace('|', "` or `")));
        }
        _ => {}
    }
}

/// Required by the schema, yet valid when zero or filled in by a default.
fn may_be_absent(of: &str, field: &str) -> bool {
    matches!(
        (of, field),
        ("CSIDriver" | "CSINode", "spec")
            | ("CSINodeSpec", "drivers")
            | ("ControllerRevision", "revision")
            | ("CustomResourceDefinitionVersion", "served" | "storage")
            | ("EndpointSlice", "endpoints")
            | ("Event", "involvedObject")
            | ("HTTPHeader" | "PriorityClass" | "Sysctl", "value")
            | ("ISCSIVolumeSource" | "ISCSIPersistentVolumeSource", "lun")
            | ("LimitRangeSpec", "limits")
            | ("PodFailurePolicy", "rules")
            | ("PreferredSchedulingTerm", "preference")
            | ("RoleRef", "apiGroup")
            | ("SleepAction", "seconds")
            | ("TokenRequest", "audience")
    )
}

/// Optional in the schema, yet refused when absent.
fn always(of: &str) -> &'static [&'static str] {
    match of {
        "APIService"
        | "CronJob"
        | "DaemonSet"
        | "Deployment"
        | "HorizontalPodAutoscaler"
        | "Ingress"
        | "IngressClass"
        | "Job"
        | "JobTemplateSpec"
        | "PersistentVolume"
        | "PersistentVolumeClaim"
        | "Pod"
        | "PodTemplateSpec"
        | "ReplicaSet"
        | "ReplicationController"
        | "Service"
        | "StatefulSet" => &["spec"],
        "ConfigMapEnvSource"
        | "ConfigMapKeySelector"
        | "ConfigMapProjection"
        | "ConfigMapVolumeSource"
        | "PodDNSConfigOption"
        | "SecretEnvSource"
        | "SecretKeySelector"
        | "SecretProjection" => &["name"],
        "APIServiceSpec" => &["version"],
        "AggregationRule" => &["clusterRoleSelectors"],
        "Container" => &["image"],
        "DownwardAPIVolumeFile" => &["fieldRef|resourceFieldRef"],
        "EnvFromSource" => &["configMapRef|secretRef"],
        "EnvVarSource" => &["fieldRef|resourceFieldRef|configMapKeyRef|secretKeyRef|fileKeyRef"],
        "ExecAction" => &["command"],
        "IngressClassSpec" => &["controller"],
        "IngressServiceBackend" => &["port"],
        "JobSpec" => &["template.spec.restartPolicy"],
        "LifecycleHandler" => &["exec|httpGet|tcpSocket|sleep"],
        "MetricSpec" => &["resource|containerResource|pods|object|external"],
        "MetricTarget" => &["value|averageValue|averageUtilization"],
        "NetworkPolicyPeer" => &["podSelector|namespaceSelector|ipBlock"],
        "PersistentVolumeClaimSpec" => &["accessModes", "resources.requests.storage"],
        "PersistentVolumeSpec" => &["accessModes", "capacity.storage"],
        "Probe" => &["exec|httpGet|tcpSocket|grpc"],
        "RuleWithOperations" => &["apiGroups", "apiVersions", "operations", "resources"],
        "SecretVolumeSource" => &["secretName"],
        "ServiceBackendPort" => &["name|number"],
        "WebhookClientConfig" => &["url|service"],
        _ => &[],
    }
}

/// Refused when absent, given what else the structure holds.
fn depending(site: &Site<'_>, of: &str, node: &Node) -> &'static [&'static str] {
    let is = |key: &str, values: &[&str]| values.contains(&node[key].text());
    let (id, is_v1) = (site.object.id(), site.object.api_version().ends_with("/v1"));
    match of {
        "APIServiceSpec" if !is("version", &["v1"]) => &["group"],
        "HTTPIngressPath" if is("pathType", &["Exact", "Prefix"]) => &["path"],
        "IngressBackend" if is_v1 => &["service|resource"],
        "IngressSpec" if is_v1 => &["rules|defaultBackend"],
        "LabelSelectorRequirement" | "NodeSelectorRequirement" | "ScopedResourceSelectorRequirement"
            if is("operator", &["In", "NotIn", "Gt", "Lt"]) =>
        {
            &["values"]
        }
        "PolicyRule" if node["nonResourceURLs"].items().is_empty() => &["apiGroups", "resources"],
        "ServiceReference" if id.kind == "APIService" => &["name", "namespace"],
        "ServiceSpec" if is("type", &["ExternalName"]) => &["externalName"],
        "ServiceSpec" if node["ports"].items().len() > 1 => &["ports.*.name"],
        "ServiceSpec" if !is("clusterIP", &["None"]) && node["clusterIPs"][0].text() != "None" => &["ports"],
        "Subject" if id.kind == "ClusterRoleBinding" && is("kind", &["ServiceAccount"]) => &["namespace"],
        "Toleration" if !is("operator", &["Exists"]) => &["key"],
        _ => &[],
    }
}

fn in_crd(site: &Site<'_>, of: &str, node: &Node) -> &'static [&'static str] {
    let is_set = |key: &str| node[key].as_bool() == Some(true);
    // Inside these, a schema only adds conditions.
    let is_logical = |step: &Segment| matches!(step, Segment::Key(key) if matches!(key.as_str(), "allOf" | "anyOf" | "oneOf" | "not"));
    match of {
        "CustomResourceConversion" if node["strategy"].text() == "Webhook" => &["webhook.clientConfig"],
        "CustomResourceDefinitionVersion" => &["schema.openAPIV3Schema"],
        "JSONSchemaProps" if site.path.0.iter().any(is_logical) => &[],
        "JSONSchemaProps" if node["type"].text() == "array" => &["items"],
        "JSONSchemaProps"
            if !is_set("x-kubernetes-int-or-string") && !is_set("x-kubernetes-preserve-unknown-fields") =>
        {
            &["type"]
        }
        _ => &[],
    }
}
