//! What Kustomize knows of kinds: which are cluster-scoped, and which lists merge by which keys.
//!
//! Its built-in knowledge stopped at Kubernetes 1.21, and its output depends on that, so these tables are not the
//! current ones of `pkg_resource`. An `openapi` file takes their place.

use foldhash::{HashMap, HashSet};
use pkg_document::{Diagnostic, Node};

use crate::Result;
use crate::context::Context;
use crate::directory::Directory;
use crate::resource::Gvk;
use crate::shape::given;

const BUILT_IN_VERSION: &str = "v1.21.2";

/// How many `$ref`s in a row are followed.
const MAX_REFS: usize = 32;

/// The part of a built-in type that matters to a merge. For a list, `fields` are those of its items.
pub(crate) struct Layout {
    /// `None` if a patch replaces the list, and empty for a set of scalars.
    keys: Option<&'static [&'static str]>,
    fields: &'static [(&'static str, Layout)],
}

const fn map(fields: &'static [(&'static str, Layout)]) -> Layout {
    Layout { keys: None, fields }
}

const fn list(keys: &'static [&'static str]) -> Layout {
    Layout { keys: Some(keys), fields: &[] }
}

type Field = (&'static str, Layout);

const NAMED: Layout = list(&["name"]);
const METADATA: Field = ("metadata", map(&[("finalizers", list(&[])), ("ownerReferences", list(&["uid"]))]));
const CONDITIONS: Field = ("conditions", list(&["type"]));
const STATUS: Field = ("status", map(&[CONDITIONS]));
const MOUNTS: Field = ("volumeMounts", list(&["mountPath"]));
const DEVICES: Field = ("volumeDevices", list(&["devicePath"]));
const CONTAINERS: Layout = Layout {
    keys: Some(&["name"]),
    fields: &[("env", NAMED), ("ports", list(&["containerPort", "protocol"])), MOUNTS, DEVICES],
};
const POD_SPEC: Layout = map(&[
    ("containers", CONTAINERS),
    ("initContainers", CONTAINERS),
    ("ephemeralContainers", Layout { keys: Some(&["name"]), fields: &[("env", NAMED), MOUNTS, DEVICES] }),
    ("hostAliases", list(&["ip"])),
    ("imagePullSecrets", NAMED),
    ("topologySpreadConstraints", list(&["topologyKey", "whenUnsatisfiable"])),
    ("volumes", Layout { keys: Some(&["name"]), fields: &[("ephemeral", map(&[("volumeClaimTemplate", OBJECT)]))] }),
]);
const TEMPLATE: Field = ("template", map(&[METADATA, ("spec", POD_SPEC)]));

const OBJECT: Layout = map(&[METADATA]);
const WITH_STATUS: Layout = map(&[METADATA, STATUS]);
const WORKLOAD: Layout = map(&[METADATA, ("spec", map(&[TEMPLATE])), STATUS]);
const CRON_JOB: Layout = map(&[METADATA, ("spec", map(&[("jobTemplate", WORKLOAD)]))]);
const POD: Layout = map(&[METADATA, ("spec", POD_SPEC), ("status", map(&[CONDITIONS, ("podIPs", list(&["ip"]))]))]);
const POD_TEMPLATE: Layout = map(&[METADATA, TEMPLATE]);
const SERVICE: Layout = map(&[METADATA, ("spec", map(&[("ports", list(&["port", "protocol"]))])), STATUS]);
const SERVICE_ACCOUNT: Layout = map(&[METADATA, ("secrets", NAMED)]);
const WEBHOOKS: Layout = map(&[METADATA, ("webhooks", NAMED)]);
const CSI_NODE: Layout = map(&[METADATA, ("spec", map(&[("drivers", NAMED)]))]);
const NODE: Layout = map(&[
    METADATA,
    ("spec", map(&[("podCIDRs", list(&[]))])),
    ("status", map(&[CONDITIONS, ("addresses", list(&["type"]))])),
]);

/// The layout of a built-in kind, and whether it is cluster-scoped.
fn built_in(gvk: &Gvk) -> Option<(&'static Layout, bool)> {
    let group = gvk.group.strip_suffix(".k8s.io").unwrap_or(gvk.group.as_str());
    let unsuffixed = matches!(group, "" | "apps" | "batch" | "policy" | "autoscaling" | "extensions");
    if unsuffixed != (group == gvk.group.as_str()) {
        return None;
    }
    let found: (&'static Layout, bool) = match (group, gvk.version.as_str(), gvk.kind.as_str()) {
        ("apps", "v1", "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet")
        | ("batch", "v1", "Job")
        | ("", "v1", "ReplicationController") => (&WORKLOAD, false),
        ("batch", "v1" | "v1beta1", "CronJob") => (&CRON_JOB, false),
        ("", "v1", "Pod") => (&POD, false),
        ("", "v1", "PodTemplate") => (&POD_TEMPLATE, false),
        ("", "v1", "Service") => (&SERVICE, false),
        ("", "v1", "ServiceAccount") => (&SERVICE_ACCOUNT, false),
        ("", "v1", "Node") => (&NODE, true),
        ("storage", "v1" | "v1beta1", "CSINode") => (&CSI_NODE, true),
        (
            "admissionregistration",
            "v1" | "v1beta1",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => (&WEBHOOKS, true),
        ("", "v1", "PersistentVolumeClaim") | ("policy", "v1" | "v1beta1", "PodDisruptionBudget") => {
            (&WITH_STATUS, false)
        }
        ("", "v1", "Namespace") | ("apiregistration", "v1" | "v1beta1", "APIService") => (&WITH_STATUS, true),
        ("", "v1", "PersistentVolume" | "ComponentStatus")
        | ("apiextensions", "v1" | "v1beta1", "CustomResourceDefinition")
        | ("certificates", "v1" | "v1beta1", "CertificateSigningRequest")
        | ("flowcontrol.apiserver", "v1beta1", "FlowSchema" | "PriorityLevelConfiguration")
        | ("networking", "v1" | "v1beta1", "IngressClass")
        | ("node", "v1" | "v1beta1", "RuntimeClass")
        | ("policy", "v1beta1", "PodSecurityPolicy")
        | ("rbac.authorization", "v1" | "v1beta1", "ClusterRole" | "ClusterRoleBinding")
        | ("scheduling", "v1" | "v1beta1", "PriorityClass")
        | ("storage", "v1" | "v1beta1", "CSIDriver" | "StorageClass" | "VolumeAttachment") => (&OBJECT, true),
        ("", "v1", "ConfigMap" | "Secret" | "Endpoints" | "LimitRange" | "ResourceQuota" | "Binding" | "Event")
        | ("apps", "v1", "ControllerRevision")
        | ("autoscaling", "v1" | "v2beta1" | "v2beta2", "HorizontalPodAutoscaler")
        | ("coordination", "v1" | "v1beta1", "Lease")
        | ("discovery", "v1" | "v1beta1", "EndpointSlice")
        | ("extensions", "v1beta1", "Ingress")
        | ("networking", "v1" | "v1beta1", "Ingress")
        | ("networking", "v1", "NetworkPolicy")
        | ("rbac.authorization", "v1" | "v1beta1", "Role" | "RoleBinding")
        | ("storage", "v1beta1", "CSIStorageCapacity") => (&OBJECT, false),
        _ => return None,
    };
    Some(found)
}

pub(crate) fn is_cluster_scoped(cx: &Context, gvk: &Gvk) -> bool {
    match built_in(gvk) {
        Some((_, cluster_scoped)) => cluster_scoped,
        None => cx.openapi.get().is_some_and(|openapi| openapi.cluster_scoped.contains(gvk)),
    }
}

/// The content of an `openapi` file.
#[derive(Default)]
pub(crate) struct OpenApi {
    definitions: Node,
    kinds: HashMap<Gvk, Node>,
    cluster_scoped: HashSet<Gvk>,
    hides_built_in: bool,
}

impl OpenApi {
    /// Acts on a kustomization's `openapi` field. The first in a build holds for all of it.
    pub(crate) fn choose(cx: &Context, directory: &Directory, settings: &Node) -> Result<()> {
        let fail = |message: String| Err(Diagnostic::error(message).at(settings.origin));
        if cx.openapi.get().is_some() {
            return Ok(());
        }
        let chosen = match (settings.get("path"), given(&settings["version"])) {
            (None, None) => return Ok(()),
            (Some(_), Some(_)) => return fail("`openapi` takes a `path` or a `version`, not both".to_owned()),
            (None, Some(BUILT_IN_VERSION)) => Self::default(),
            (None, Some(version)) => return fail(format!("the built-in schema is {BUILT_IN_VERSION}, not {version}")),
            // Kustomize loads its own schema on first need, and never unloads it.
            (Some(path), None) => {
                Self { hides_built_in: !cx.has_objects(), ..Self::read(&directory.settings(cx, path)?) }
            }
        };
        cx.openapi.get_or_init(|| chosen);
        Ok(())
    }

    fn read(document: &Node) -> Self {
        const GVK: &str = "x-kubernetes-group-version-kind";
        let mut openapi = Self { definitions: document["definitions"].clone(), ..Self::default() };
        for (_, definition) in document["definitions"].fields() {
            openapi.kinds.extend(definition[GVK].items().iter().map(|gvk| (Gvk::read(gvk), definition.clone())));
        }
        let paths = || document["paths"].fields().filter_map(|(path, item)| Some((path, item["get"].get(GVK)?)));
        openapi.cluster_scoped.extend(paths().map(|(_, gvk)| Gvk::read(gvk)));
        for (_, gvk) in paths().filter(|(path, _)| path.contains("namespaces/{namespace}")) {
            openapi.cluster_scoped.remove(&Gvk::read(gvk));
        }
        openapi
    }

    fn follow<'a>(&'a self, mut schema: &'a Node) -> Schema<'a> {
        for _ in 0..MAX_REFS {
            let Some(reference) = given(&schema["$ref"]) else { return Schema::File(self, schema) };
            let name = reference.trim_start_matches("#/definitions/");
            match self.definitions.get(name) {
                Some(definition) => schema = definition,
                None if self.hides_built_in => break,
                None => return Schema::of_built_in_type(name),
            }
        }
        Schema::Unknown
    }
}

/// A place in an object's schema.
#[derive(Clone, Copy)]
pub(crate) enum Schema<'a> {
    /// Kustomize has no schema here, so a list that it replaces may be one that should merge.
    Unknown,
    BuiltIn(&'static Layout),
    File(&'a OpenApi, &'a Node),
}

const PLAIN: Layout = map(&[]);

impl<'a> Schema<'a> {
    pub(crate) fn of(cx: &'a Context, gvk: &Gvk) -> Self {
        let openapi = cx.openapi.get();
        match openapi.and_then(|openapi| Some((openapi, openapi.kinds.get(gvk)?))) {
            Some((openapi, schema)) => Self::File(openapi, schema),
            None if openapi.is_some_and(|openapi| openapi.hides_built_in) => Self::Unknown,
            None => built_in(gvk).map_or(Self::Unknown, |(layout, _)| Self::BuiltIn(layout)),
        }
    }

    /// A place with nothing to merge by key in it.
    pub(crate) fn plain() -> Self {
        Self::BuiltIn(&PLAIN)
    }

    fn of_built_in_type(name: &str) -> Self {
        match name.strip_prefix("io.k8s.api.core.v1.") {
            Some("PodTemplateSpec") => Self::BuiltIn(&POD),
            Some("PodSpec") => Self::BuiltIn(&POD_SPEC),
            Some("Container") => Self::BuiltIn(&CONTAINERS),
            _ => Self::Unknown,
        }
    }

    pub(crate) fn field(self, key: &str) -> Self {
        match self {
            Self::Unknown => self,
            Self::BuiltIn(layout) => {
                Self::BuiltIn(layout.fields.iter().find(|field| field.0 == key).map_or(&PLAIN, |field| &field.1))
            }
            Self::File(openapi, schema) => {
                let field = schema["properties"].get(key).or_else(|| schema.get("additionalProperties"));
                field.map_or(Self::Unknown, |field| openapi.follow(field))
            }
        }
    }

    pub(crate) fn item(self) -> Self {
        match self {
            Self::File(openapi, schema) if schema["type"].text() == "array" => openapi.follow(&schema["items"]),
            Self::File(..) => Self::Unknown,
            _ => self,
        }
    }

    /// The keys by which a list merges: none for a set of scalars, and `None` if a patch replaces it.
    pub(crate) fn keys(self) -> Option<Vec<&'a str>> {
        match self {
            Self::Unknown => None,
            Self::BuiltIn(layout) => layout.keys.map(|keys| keys.to_vec()),
            Self::File(_, schema) => {
                let merges = schema["x-kubernetes-patch-strategy"].text().split(',').any(|word| word == "merge");
                merges.then(|| match schema["x-kubernetes-list-map-keys"].as_seq() {
                    Some(keys) => keys.iter().map(Node::text).collect(),
                    None => schema["x-kubernetes-patch-merge-key"].as_str().into_iter().collect(),
                })
            }
        }
    }
}
