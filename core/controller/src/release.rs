//! The `Release` resource. Its CRD is generated from these types, so their comments are what `kubectl explain` prints.
//!
//! The fields that say what to deploy are read by `pkg-core`, as they are for `pkg apply`. Variants have no comments of
//! their own, because those would make a schema that Kubernetes does not take.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A package, with values and overlays, that the controller keeps installed.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the schema its root")]
pub(crate) struct Release {
    spec: Spec,
    status: Option<Status>,
}

/// What to install, when, and as whom. Secrets and ConfigMaps are in the Release's own namespace.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "`pkg-core` reads what to deploy")]
pub(crate) struct Spec {
    /// Such as oci://host/team/app@1.2, oci://host/app@sha256:..., git+https://host/repo//dir?ref=main or
    /// git+https://host/repo?version=1.2; with `repository`, NAME@RANGE.
    package: String,
    /// The URL of a chart repository that has the package.
    repository: Option<String>,
    /// Secrets with logins for fetching.
    pub(crate) credentials_from: Option<Vec<Credentials>>,
    /// One of the package's profiles.
    profile: Option<String>,
    /// Whose behaviour a chart gets where Helm 3 and Helm 4 differ. The default is 4.
    #[schemars(range(min = 3, max = 4))]
    helm_version: Option<i32>,
    /// Whether a kustomization's patches merge the lists of custom resources.
    merge_crds: Option<bool>,
    /// Whether a chart's crds/ are left out.
    skip_crds: Option<bool>,
    /// Whether a chart's values.schema.json is ignored.
    skip_schema_validation: Option<bool>,
    /// Secrets and ConfigMaps whose keys are files of values. Later ones win.
    pub(crate) values_from: Option<Vec<Attached>>,
    /// Files of values, above `valuesFrom`.
    values_files: Option<Vec<Inline>>,
    /// Values, above all others.
    #[serde(default)]
    #[schemars(schema_with = "any_map")]
    values: Option<serde::de::IgnoredAny>,
    /// Overlays. Those from Secrets and ConfigMaps run first, then the inline ones, each in order.
    pub(crate) overlays: Option<Vec<Overlay>>,
    /// The service account with whose rights the release is read and written. A Release without one is refused.
    pub(crate) service_account_name: Option<String>,
    /// How often the source is looked at, such as 30s. The default is 5m.
    pub(crate) interval: Option<String>,
    /// How long to wait for objects to be ready. The default is 5m.
    pub(crate) timeout: Option<String>,
    /// With `manual`, a change waits for `pkg sync`. The default is `automatic`.
    pub(crate) sync: Option<Mode>,
    /// With `report`, an object that was changed in the cluster stays so until `pkg sync`. The default is `correct`,
    /// or `report` if `sync` is manual.
    pub(crate) drift: Option<Drift>,
    /// Leaves the release alone, also when this resource is deleted, and lets the command line change it.
    pub(crate) suspend: Option<bool>,
    /// Releases that must be ready before this one is changed.
    pub(crate) depends_on: Option<Vec<Dependency>>,
    /// What a plan may do that it otherwise refuses.
    pub(crate) allow: Option<Allow>,
    /// With `keep`, the release stays installed when this resource is deleted. The default is `uninstall`.
    pub(crate) on_delete: Option<OnDelete>,
}

fn any_map(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "`pkg-core` reads what to deploy")]
pub(crate) struct Credentials {
    /// It has `username` and `password`, or `token`, or `.dockerconfigjson`, or `ssh-privatekey` and `known_hosts`.
    pub(crate) secret: String,
    /// Where a password or token is sent. The default is the package's host.
    host: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attached {
    /// A Secret's name.
    pub(crate) secret: Option<String>,
    /// A ConfigMap's name.
    pub(crate) config_map: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "`pkg-core` reads what to deploy")]
struct Inline {
    /// What messages call it.
    name: String,
    /// The file's content.
    inline: String,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "`pkg-core` reads what to deploy")]
pub(crate) struct Overlay {
    #[serde(flatten)]
    pub(crate) attached: Attached,
    /// What messages call an inline overlay.
    name: Option<String>,
    /// A ytt overlay, a strategic-merge patch or a JSON patch.
    inline: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Mode {
    Automatic,
    Manual,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Drift {
    Correct,
    Report,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum OnDelete {
    Uninstall,
    Keep,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Dependency {
    /// A Release's name.
    pub(crate) name: String,
    /// If it is another than this one's, the service account must be allowed to get the Release.
    pub(crate) namespace: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Allow {
    /// Take over objects that exist and are no release's.
    pub(crate) adopt: Option<bool>,
    /// Delete and create anew what cannot be changed in place.
    pub(crate) recreate: Option<bool>,
    /// Delete the volumes, claims, Namespaces and CRDs that are no longer wanted.
    pub(crate) delete_data: Option<bool>,
}

/// What the controller last found. It holds no secret value.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) observed_generation: Option<i64>,
    pub(crate) state: Option<State>,
    /// Ready and Synced; Reconciling and Stalled while they hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) conditions: Vec<Condition>,
    /// The latest revision that the controller has seen deployed.
    pub(crate) revision: Option<i64>,
    /// The package of that revision.
    pub(crate) package: Option<Package>,
    /// What the source resolves to, while that is not deployed.
    pub(crate) attempted: Option<Package>,
    /// What each overlay changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) overlays: Vec<Effect>,
    /// What `pkg sync` would apply.
    pub(crate) pending: Option<Pending>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum State {
    Waiting,
    Syncing,
    Synced,
    OutOfSync,
    Degraded,
    Failed,
    Suspended,
    Deleting,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) status: String,
    pub(crate) reason: String,
    pub(crate) message: String,
    pub(crate) observed_generation: Option<i64>,
    pub(crate) last_transition_time: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    /// For a package from Git, its commit.
    pub(crate) digest: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Effect {
    pub(crate) name: String,
    /// `secret`, `configMap`, `file` or `package`.
    pub(crate) source: String,
    pub(crate) changes: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Pending {
    /// Names this diff, so that a sync applies the one that was seen.
    pub(crate) id: String,
    pub(crate) diff: String,
}

impl Status {
    pub(crate) fn ready(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == "Ready")
    }

    pub(crate) fn message(&self) -> &str {
        self.ready().map_or("", |ready| &ready.message)
    }

    /// Sets the state, and the conditions that follow from it.
    pub(crate) fn enter(&mut self, state: State, reason: &str, message: &str) {
        let was_ready = self.ready().map_or("Unknown", |ready| &ready.status);
        let (ready, synced) = match state {
            State::Synced => ("True", "True"),
            State::Degraded => ("False", "True"),
            State::OutOfSync => ("False", "False"),
            State::Waiting | State::Failed | State::Deleting => ("False", "Unknown"),
            State::Syncing => ("Unknown", "False"),
            // What depends on it need not stop too.
            State::Suspended => (was_ready, "Unknown"),
        };
        let passing = match state {
            State::Waiting | State::Syncing | State::Deleting => Some(("Reconciling", "True")),
            State::Failed => Some(("Stalled", "True")),
            _ => None,
        };
        let condition = |(kind, status): (&str, &str)| {
            let before = self.conditions.iter().find(|it| it.kind == kind && it.status == status);
            Condition {
                kind: kind.into(),
                status: status.into(),
                reason: reason.into(),
                message: if kind == "Ready" { message } else { message.lines().next().unwrap_or_default() }.into(),
                observed_generation: self.observed_generation,
                last_transition_time: before.map_or_else(now, |it| it.last_transition_time.clone()),
            }
        };
        self.conditions = [("Ready", ready), ("Synced", synced)].into_iter().chain(passing).map(condition).collect();
        self.state = Some(state);
        self.pending.take_if(|_| state != State::OutOfSync);
    }
}

pub(crate) fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
