//! How a release is doing: its objects, their Pods, what is wrong, and what its overlays change.

use async_recursion::async_recursion as boxed;
use pkg_deploy::{Health, ObjectStatus};
use pkg_document::Diagnostic;
use pkg_render::{Action, OverlayEffect};
use pkg_report::{ObjectName, Result};
use pkg_spec::{CONFIG_MAP, Request};
use serde::Serialize;

use crate::current::load_by_name;
use crate::inspect::{RevisionInfo, live_holder};
use crate::managed::{Managed, managing};
use crate::session::Session;
use crate::unattached::point_out_unattached;

/// How a release is doing in the cluster.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// Its latest revision, whether or not that succeeded.
    #[serde(flatten)]
    pub latest: RevisionInfo,
    /// The reference that an upgrade resolves.
    pub source: String,
    /// Whom a diff would contact, in the form that `Pkg::only_from` takes. `None` if the record holds the package.
    #[serde(skip)]
    pub fetches_from: Option<String>,
    /// Who is changing the release now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locked_by: Option<String>,
    /// How the controller manages the release, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed: Option<Managed>,
    /// Why a hook of the latest revision failed, as its run said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook_failure: Option<String>,
    /// Whether every object is ready.
    pub healthy: bool,
    /// The health of each of its objects.
    pub objects: Vec<ObjectStatus>,
    /// What each overlay changed in the render.
    pub overlays: Vec<OverlayStatus>,
    /// Secrets that hold an overlay for the release's objects, and are not attached.
    pub unattached_secrets: Vec<String>,
}

/// What one overlay does to a release.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OverlayStatus {
    /// The Secret's name, or the file's path.
    pub name: String,
    /// `secret`, `configMap`, `file` or `package`.
    pub source: String,
    /// One for each object that it affects.
    pub changes: Vec<OverlayChange>,
}

/// What an overlay does to one object.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OverlayChange {
    /// The object that it affects.
    #[serde(flatten)]
    pub object: ObjectName,
    /// `added`, `changed` or `removed`.
    pub action: String,
    /// The fields that it changes.
    pub paths: Vec<String>,
}

pub(crate) fn overlay_status(effect: &OverlayEffect, request: &Request) -> OverlayStatus {
    let name = &effect.overlay;
    let source = match () {
        () if request.overlay_secrets.contains(name) => {
            if name.starts_with(CONFIG_MAP) {
                "configMap"
            } else {
                "secret"
            }
        }
        () if request.overlay_files.iter().any(|file| file.name == *name) => "file",
        () if request.carvel.is_some() => "secret",
        () => "package",
    };
    let change = |change: &pkg_render::ObjectChange| {
        let action = match change.action {
            Action::Added => "added",
            Action::Changed => "changed",
            Action::Removed => "removed",
        };
        OverlayChange { object: ObjectName::of(&change.id), action: action.into(), paths: change.paths.clone() }
    };
    OverlayStatus { name: name.clone(), source: source.into(), changes: effect.changes.iter().map(change).collect() }
}

#[boxed]
pub async fn status(session: &Session, name: &str) -> Result<Status> {
    let (current, cluster) = (load_by_name(session, name).await?, &session.cluster);
    let (record, details) = (&current.record, &current.details);
    cluster.discover().await?;
    let managed = managing(&session.cluster, &record.release).await?.map(|managing| managing.describe());
    let latest = current.latest().map_err(|error| match &managed {
        Some(it) => Diagnostic::error(format!("the controller has not installed {}", record.release))
            .note(format!("{}: {}", it.state, it.message)),
        None => error,
    })?;
    let objects = pkg_deploy::health(cluster, record, &current.content, &current.secrets).await?;
    let locked_by = live_holder(&session.cluster, &record.release).await;
    Ok(Status {
        latest: RevisionInfo::of(&record.release, latest, locked_by.is_some()),
        source: pkg_bundle::without_secrets(&details.request.package),
        fetches_from: current.source(&session.fetcher),
        locked_by,
        managed,
        hook_failure: latest.hook_diagnosis.clone().filter(|text| !text.is_empty()),
        healthy: objects.iter().all(|object| object.health == Health::Ready),
        objects,
        overlays: details.effects.iter().map(|effect| overlay_status(effect, &details.request)).collect(),
        unattached_secrets: point_out_unattached(session, &record.release, &current.content, details).await,
    })
}
