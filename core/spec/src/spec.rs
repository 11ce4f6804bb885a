//! The `spec` of a `Release`. This one type reads and writes the document, and its schema is that of the CRD, so its
//! comments are what `kubectl explain` prints. Variants have no comments, because those would make a schema that
//! Kubernetes does not take.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::request::Credentials;

/// What to install, when, and as whom. Secrets and ConfigMaps are in the Release's own namespace.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// Such as oci://host/team/app@1.2, oci://host/app@sha256:..., git+https://host/repo//dir?ref=main or
    /// git+https://host/repo?version=1.2; with `repository`, NAME@RANGE.
    pub(crate) package: String,
    /// The URL of a chart repository that has the package.
    pub(crate) repository: Option<String>,
    /// Secrets with logins for fetching.
    pub(crate) credentials_from: Option<Vec<Credentials>>,
    /// Secrets with the private keys for values and overlays that SOPS encrypted.
    pub(crate) sops_keys_from: Option<Vec<SopsKeys>>,
    /// One of the package's profiles.
    pub(crate) profile: Option<String>,
    /// Whose behaviour a chart gets where Helm 3 and Helm 4 differ. The default is 4.
    #[schemars(range(min = 3, max = 4))]
    pub(crate) helm_version: Option<i64>,
    /// Whether a kustomization's patches merge the lists of custom resources.
    pub(crate) merge_crds: Option<bool>,
    /// Whether a chart's crds/ are left out.
    pub(crate) skip_crds: Option<bool>,
    /// Whether a chart's values.schema.json is ignored.
    pub(crate) skip_schema_validation: Option<bool>,
    /// Secrets and ConfigMaps whose keys are files of values. Later ones win.
    pub(crate) values_from: Option<Vec<Input>>,
    /// Files of values, above `valuesFrom`.
    pub(crate) values_files: Option<Vec<Input>>,
    /// Values, above all others.
    #[serde(default)]
    #[schemars(schema_with = "any_map")]
    pub(crate) values: Option<serde_json::Value>,
    /// Overlays: ytt overlays, strategic-merge patches or JSON patches. Those from Secrets and ConfigMaps run first,
    /// then the others, each in order.
    pub(crate) overlays: Option<Vec<Input>>,
    /// The service account with whose rights the release is read and written. A Release without one is refused.
    pub(crate) service_account_name: Option<String>,
    /// How often the source is looked at, such as 30s. The default is 5m.
    pub(crate) interval: Option<String>,
    /// How long to wait for objects to be ready. The default is 5m.
    pub(crate) timeout: Option<String>,
    /// With `manual`, a change waits for `pkg sync`. The default is `automatic`.
    pub(crate) sync: Option<SyncMode>,
    /// With `report`, an object that was changed in the cluster stays so until `pkg sync`. The default is `correct`,
    /// or `report` if `sync` is manual.
    pub(crate) drift: Option<Drift>,
    /// Leaves the release alone, also when this resource is deleted, and lets the command line change it.
    pub(crate) suspend: Option<bool>,
    /// Releases that must be ready before this one is changed.
    pub(crate) depends_on: Option<Vec<Dependency>>,
    /// What a plan may do that it otherwise refuses.
    pub(crate) allow: Option<Permissions>,
    /// With `keep`, the release stays installed when this resource is deleted. The default is `uninstall`.
    pub(crate) on_delete: Option<OnDelete>,
    /// With `rollback`, a revision that fails is undone, and is not tried again until the source or this spec changes.
    /// The default is `retry`.
    pub(crate) on_failure: Option<OnFailure>,
    /// Webhooks that are told of failures, recoveries and pending syncs.
    pub(crate) notify: Option<Vec<Webhook>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SopsKeys {
    /// Each of its keys holds an age key file or an SSH private key.
    pub(crate) secret: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Webhook {
    /// A Secret whose key `url` says where to post.
    pub secret: String,
    /// The default is `json`.
    pub format: Option<WebhookFormat>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WebhookFormat {
    #[default]
    Json,
    Slack,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum OnFailure {
    Retry,
    Rollback,
}

fn any_map(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Input {
    /// A Secret's name.
    pub(crate) secret: Option<String>,
    /// A ConfigMap's name.
    pub(crate) config_map: Option<String>,
    /// What messages call an inline file.
    pub(crate) name: Option<String>,
    /// The content of an inline file.
    pub(crate) inline: Option<String>,
    /// A file, from the directory of this document. It is read before the document reaches a cluster.
    pub(crate) path: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum SyncMode {
    Automatic,
    Manual,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Drift {
    Correct,
    Report,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum OnDelete {
    Uninstall,
    Keep,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    /// A Release's name.
    pub name: String,
    /// If it is another than this one's, the service account must be allowed to get the Release.
    pub namespace: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Permissions {
    /// Take over objects that exist and are no release's.
    pub(crate) adopt: Option<bool>,
    /// Delete and create anew what cannot be changed in place.
    pub(crate) recreate: Option<bool>,
    /// Delete the volumes, claims, Namespaces and CRDs that are no longer wanted.
    pub(crate) delete_data: Option<bool>,
}
