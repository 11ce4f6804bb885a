//! Reads what a release has recorded: its history, and the parts of each revision.

use std::collections::BTreeMap;

use async_recursion::async_recursion as boxed;
use pkg_deploy::{Cluster, Content, Lock, Monitor, Record, Revision, State};
use pkg_document::{Diagnostic, Sources};
use pkg_pipeline::{Comparison, Side, compare_sides};
use pkg_plan::{Redactor, ReleaseId};
use pkg_report::{Documents, Located, PackageVersion, Result};
use pkg_resource::Resource;
use pkg_spec::request_documents;
use serde::Serialize;

use crate::current::{CurrentRelease, Details, has_remains, load_by_name, load_by_name_despite_damage};
use crate::session::Session;

/// One entry in a release's history.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RevisionInfo {
    /// The release's name.
    pub name: String,
    /// The release's namespace.
    pub namespace: String,
    /// The revision's number, counted from 1.
    pub revision: u32,
    /// `deployed`, `superseded`, `failed`, `applying`, `uninstalling`, `uninstalled`, `interrupted` or `damaged`.
    pub status: String,
    /// `install`, `upgrade` or `rollback`.
    pub operation: String,
    /// In RFC 3339.
    pub updated: String,
    /// The package that the revision was rendered from.
    pub package: PackageVersion,
    /// A chart's `appVersion`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_version: Option<String>,
    /// What the user said of the revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The labels that the user gave the release.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// The revision that a rollback restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restores: Option<u32>,
    /// Why the revision failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What a revision keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// The values that the user gave, merged.
    Values,
    /// The values that the templates saw.
    AllValues,
    /// The rendered objects, without the hooks.
    Manifest,
    /// The objects of a chart's hooks.
    Hooks,
    /// The `Release` document that would install it again.
    Request,
}

impl RevisionInfo {
    /// `is_running` tells whether someone holds the release's lock.
    pub(crate) fn of(release: &ReleaseId, revision: &Revision, is_running: bool) -> Self {
        let status = match revision.state {
            State::Deployed => "deployed",
            State::Superseded => "superseded",
            State::Failed => "failed",
            State::Applying if is_running => "applying",
            State::Applying => "interrupted",
            State::Uninstalling => "uninstalling",
        };
        Self {
            name: release.name.clone(),
            namespace: release.namespace.clone(),
            revision: revision.number,
            status: status.into(),
            operation: revision.operation.to_string(),
            updated: revision.time.clone(),
            package: revision.package.clone(),
            app_version: revision.remarks.app_version.clone(),
            description: revision.remarks.description.clone(),
            labels: revision.remarks.labels.clone(),
            restores: revision.restores,
            error: revision.error.clone(),
        }
    }

    /// For a revision from before an uninstall that was completed.
    pub(crate) fn of_past(release: &ReleaseId, revision: &Revision) -> Self {
        let info = Self::of(release, revision, false);
        if revision.state == State::Uninstalling { Self { status: "uninstalled".into(), ..info } } else { info }
    }

    /// A revision of which a part is missing cannot be read or restored.
    pub(crate) fn unless_damaged(self, is_whole: bool) -> Self {
        if is_whole { self } else { Self { status: "damaged".into(), ..self } }
    }
}

pub(crate) async fn live_holder(cluster: &Cluster, release: &ReleaseId) -> Option<String> {
    Lock::holder(cluster, release).await.and_then(|(holder, is_live)| is_live.then_some(holder))
}

pub(crate) async fn revision_info(cluster: &Cluster, release: &ReleaseId, revision: &Revision) -> RevisionInfo {
    RevisionInfo::of(
        release,
        revision,
        revision.state == State::Applying && live_holder(cluster, release).await.is_some(),
    )
}

async fn info_in(cluster: &Cluster, record: &Record, revision: &Revision) -> RevisionInfo {
    match record.past.last().is_some_and(|last| revision.number <= last.number) {
        true => RevisionInfo::of_past(&record.release, revision),
        false => revision_info(cluster, &record.release, revision).await,
    }
}

#[boxed]
pub async fn history(session: &Session, name: &str) -> Result<Vec<RevisionInfo>> {
    let current = load_by_name_despite_damage(session, name).await?;
    let mut damaged = current.record.incomplete_revisions(&session.cluster).await?;
    let latest = current.newest()?.number;
    damaged.extend(current.damage.as_ref().map(|_| latest));
    let mut revisions = Vec::new();
    for revision in current.record.history() {
        let info = info_in(&session.cluster, &current.record, revision).await;
        revisions.push(info.unless_damaged(!damaged.contains(&revision.number)));
    }
    Ok(revisions)
}

#[boxed]
pub async fn has_release(session: &Session, name: &str) -> Result<bool> {
    let (cluster, release) = (&session.cluster, session.release_id(name)?);
    Ok(Record::load(cluster, &release).await?.exists() || has_remains(cluster, &release, false).await?)
}

#[boxed]
pub async fn has_kept_data(session: &Session, name: &str) -> Result<bool> {
    let cluster = &session.cluster;
    Ok(pkg_deploy::has_left_data(cluster, &session.release_id(name)?).await?)
}

#[boxed]
pub async fn revision(session: &Session, name: &str, revision: Option<u32>) -> Result<RevisionInfo> {
    let current = load_by_name_despite_damage(session, name).await?;
    let number = revision.unwrap_or(current.newest()?.number);
    Ok(info_in(&session.cluster, &current.record, current.revision(number)?).await)
}

async fn content_at(cluster: &Cluster, current: &CurrentRelease, revision: Option<u32>) -> Result<Content, Diagnostic> {
    let number = revision.unwrap_or(current.newest()?.number);
    match Some(number).filter(|_| current.record.latest().is_none_or(|latest| latest.number != number)) {
        Some(number) => Ok(current.record.content(cluster, current.revision(number)?).await?),
        None => current.check_whole().map(|()| current.content.clone()),
    }
}

#[boxed]
pub async fn compare_revisions(
    session: &Session,
    name: &str,
    from: u32,
    to: Option<u32>,
    show_secrets: bool,
) -> Result<Comparison> {
    let current = &load_by_name_despite_damage(session, name).await?;
    let side = async |number| {
        let content = content_at(&session.cluster, current, Some(number)).await?;
        let Details { values, secrets, .. } = Details::of(&content)?;
        let package = current.revision(number)?.package.clone();
        Ok::<_, Diagnostic>(Side { package, revision: Some(number), manifest: content.manifest, values, secrets })
    };
    let sides = futures::try_join!(side(from), side(to.unwrap_or(current.newest()?.number)))?;
    Ok(compare_sides(&Sources::new(), &current.record.release.namespace, sides.into(), show_secrets)?)
}

#[boxed]
pub async fn notes(session: &Session, name: &str, revision: Option<u32>) -> Result<Option<String>> {
    let current = load_by_name_despite_damage(session, name).await?;
    Ok(Details::of(&content_at(&session.cluster, &current, revision).await?)?.notes)
}

#[boxed]
pub async fn get(session: &Session, name: &str, revision: Option<u32>, part: Part) -> Result<Documents> {
    let current = load_by_name_despite_damage(session, name).await?;
    let (record, content) = (&current.record, content_at(&session.cluster, &current, revision).await?);
    let (details, sources) = (Details::of(&content)?, Sources::new());
    let nodes = |objects: Vec<Resource>| objects.into_iter().map(Resource::into_node).collect();
    Ok(Documents(match part {
        Part::Values => vec![details.user_values],
        Part::AllValues => vec![details.values],
        Part::Manifest => nodes(content.manifest.objects),
        Part::Hooks => nodes(content.manifest.hooks),
        Part::Request => {
            let mut warnings = Vec::new();
            let documents = request_documents(&details.request, &record.release, &sources, &mut warnings);
            session.warn(&warnings, &sources);
            documents.located(&sources)?
        }
    }))
}

#[boxed]
pub async fn monitor(session: &Session, all_namespaces: bool) -> Result<Monitor> {
    Ok(Monitor::new(&session.cluster, session.scope(all_namespaces)))
}

#[boxed]
pub async fn ping(session: &Session) -> Result<()> {
    Ok(pkg_deploy::ping(&session.cluster, session.namespace()).await?)
}

#[boxed]
pub async fn masked_notes(session: &Session, name: &str) -> Result<Option<String>> {
    let current = load_by_name(session, name).await?;
    current.latest()?;
    let redactor = Redactor::of_manifests(&[&current.content.manifest], &current.secrets)?;
    Ok(current.details.shown_notes(&redactor))
}
