//! Releases that the controller manages, as others see them: whose they are, and how they stand.

mod steer;

use async_recursion::async_recursion as boxed;
use pkg_deploy::Cluster;
use pkg_document::{Diagnostic, Node};
use pkg_fetch::Fetcher;
use pkg_plan::ReleaseId;
use pkg_report::{Event, Result};
use pkg_resource::ObjectId;
use pkg_spec::{FINALIZER, Manager};
use serde::Serialize;

use crate::current::CurrentRelease;
use crate::session::Session;
pub use steer::{refresh, resume, suspend, sync, sync_shown};

/// A resource that has the controller keep a release in sync, and what the controller last said of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Managed {
    /// Of the resource and of the release alike.
    pub name: String,
    /// Of the resource and of the release alike.
    pub namespace: String,
    /// `Release`, `PackageInstall` or `App`.
    pub kind: String,
    /// Where the package comes from.
    pub source: String,
    /// While it is suspended, the controller leaves the release alone and others may change it.
    pub suspended: bool,
    /// `Pending`, `Waiting`, `Syncing`, `Synced`, `OutOfSync`, `Degraded`, `Failed`, `Suspended` or `Deleting`.
    pub state: String,
    /// What was done, what is awaited, or the diagnosis.
    pub message: String,
    /// What a sync would change, without secret values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// Whether a change waits for a sync.
    #[serde(skip)]
    pub is_manual: bool,
    /// The controller's name for the plan that `diff` shows.
    #[serde(skip)]
    plan: Option<String>,
    /// The resource's UID and generation, which change with what it asks for.
    #[serde(skip)]
    spec_version: String,
}

impl Managed {
    fn of(manager: Manager, resource: &Node) -> Self {
        let (metadata, spec, status) = (&resource["metadata"], &resource["spec"], &resource["status"]);
        let (source, state, message) = match manager {
            Manager::Release => {
                let source =
                    [spec["repository"].text(), spec["package"].text()].map(pkg_bundle::without_secrets).join(" ");
                let ready = status["conditions"].items().iter().find(|it| it["type"].text() == "Ready");
                (source.trim().to_owned(), status["state"].text(), ready.map_or("", |it| it["message"].text()))
            }
            _ => (carvel_source(spec), carvel_state(status), carvel_message(status)),
        };
        let is_current = status["observedGeneration"] == metadata["generation"] && !state.is_empty();
        Self {
            name: metadata["name"].text().to_owned(),
            namespace: metadata["namespace"].text().to_owned(),
            kind: manager.kind().to_owned(),
            source,
            suspended: is_suspended(resource),
            state: if is_current { state } else { "Pending" }.to_owned(),
            message: if is_current { message } else { "no controller has acted on it yet" }.to_owned(),
            diff: status["pending"]["diff"].as_str().filter(|_| is_current).map(str::to_owned),
            is_manual: spec["sync"].text() == "manual",
            plan: status["pending"]["id"].as_str().filter(|_| is_current).map(str::to_owned),
            spec_version: format!("{} {}", metadata["uid"].text(), metadata["generation"].to_json()),
        }
    }
}

fn is_suspended(resource: &Node) -> bool {
    ["suspend", "paused", "canceled"].iter().any(|flag| resource["spec"][*flag].as_bool() == Some(true))
}

fn carvel_source(spec: &Node) -> String {
    let steps = spec["fetch"].items().iter().flat_map(Node::fields).map(|(_, step)| step);
    let mut places = steps.flat_map(|step| [&step["url"], &step["image"], &step["repository"]["url"]]);
    // A URL's user and query may grant access.
    let place = places.find_map(Node::as_str).filter(|url| !url.contains(['?', '@']) || url.contains("@sha256:"));
    spec["packageRef"]["refName"].as_str().or(place).unwrap_or("its `fetch`").to_owned()
}

fn carvel_state(status: &Node) -> &str {
    match status["conditions"].items().first().map_or("", |condition| condition["type"].text()) {
        _ if status["friendlyDescription"].text() == "Canceled/paused" => "Suspended",
        "ReconcileSucceeded" => "Synced",
        "Reconciling" => "Syncing",
        "ReconcileFailed" | "DeleteFailed" => "Failed",
        other => other,
    }
}

fn carvel_message(status: &Node) -> &str {
    status["usefulErrorMessage"].as_str().unwrap_or(status["friendlyDescription"].text())
}

/// Carvel's resources may be kapp-controller's. Those that ours has taken have its finalizer.
fn is_ours(manager: Manager, resource: &Node) -> bool {
    manager == Manager::Release || resource["metadata"]["finalizers"].items().iter().any(|it| it.text() == FINALIZER)
}

pub(crate) struct Managing {
    pub(crate) manager: Manager,
    pub(crate) resource: Node,
}

impl Managing {
    pub(crate) fn describe(&self) -> Managed {
        Managed::of(self.manager, &self.resource)
    }

    pub(crate) fn is_active(&self) -> bool {
        !is_suspended(&self.resource)
    }
}

#[boxed]
pub async fn managed(session: &Session, name: &str) -> Result<Option<Managed>> {
    session.cluster.discover().await?;
    Ok(managing(&session.cluster, &session.release_id(name)?).await?.as_ref().map(Managing::describe))
}

#[boxed]
pub async fn list_managed(session: &Session, all_namespaces: bool) -> Result<Vec<Managed>> {
    session.cluster.discover().await?;
    let namespace = session.scope(all_namespaces);
    let mut all = Vec::new();
    for manager in Manager::ALL {
        all.extend(resources(&session.cluster, manager, namespace, "").await?.iter().flatten().map(Managing::describe));
    }
    Ok(all)
}

/// `None` if this user may not read them. The cluster's APIs must have been discovered.
pub(crate) async fn resources(
    cluster: &Cluster,
    manager: Manager,
    namespace: &str,
    name: &str,
) -> Result<Option<Vec<Managing>>, Diagnostic> {
    let id = ObjectId::new(manager.group(), manager.kind(), namespace, name);
    let ours = |resource| is_ours(manager, &resource).then_some(Managing { manager, resource });
    Ok(cluster.readable(&id).await?.map(|found| found.into_iter().filter_map(ours).collect()))
}

pub(crate) async fn managing(cluster: &Cluster, release: &ReleaseId) -> Result<Option<Managing>, Diagnostic> {
    for manager in Manager::ALL {
        if let Some(found) =
            resources(cluster, manager, &release.namespace, &release.name).await?.and_then(|mut it| it.pop())
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// A release has one owner. Its record tells, for a user who may not read the resource.
pub(crate) async fn refuse_managed(session: &Session, current: &CurrentRelease) -> Result<(), Diagnostic> {
    let (release, request) = (&current.record.release, &current.details.request);
    if let Some(managing) = managing(&session.cluster, release).await? {
        return defer_to(&session.fetcher, &managing, release);
    }
    if let Some(manager) = request.managed_by
        && resources(&session.cluster, manager, &release.namespace, &release.name).await?.is_none()
    {
        let note = "its record says so, and you may not read that resource to see whether it still holds";
        return Err(refusal(release, manager.kind(), &request.package).note(note));
    }
    Ok(())
}

/// Refuses to change the release, or only warns if its resource is suspended.
pub(crate) fn defer_to(fetcher: &Fetcher, managing: &Managing, release: &ReleaseId) -> Result<(), Diagnostic> {
    let Managed { name, kind, source, suspended, .. } = managing.describe();
    if !suspended {
        return Err(refusal(release, &kind, &source));
    }
    let warning = format!(
        "the {kind} `{name}` is suspended; after `pkg resume {name}` the controller makes the release what that says"
    );
    fetcher.emit(Event::warning(warning));
    Ok(())
}

fn refusal(release: &ReleaseId, kind: &str, source: &str) -> Diagnostic {
    let ReleaseId { name, namespace } = release;
    Diagnostic::error(format!("the controller manages {release}"))
        .note(format!("its source is {source}, as the {kind} `{name}` says"))
        .hint(format!(
            "change it there: `kubectl -n {namespace} edit {} {name}`, or in Git if that is where it is kept",
            kind.to_lowercase()
        ))
        .hint(format!("`pkg sync {name} -n {namespace}` applies it now; after `pkg suspend {name} -n {namespace}` it can be changed from here"))
}
