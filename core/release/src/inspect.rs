//! Reads what releases have recorded, and whose an object is.

use std::collections::BTreeMap;

use async_recursion::async_recursion as boxed;
use pkg_deploy::{Cluster, Content, ListedHead, Lock, Monitor, Record, Revision, State};
use pkg_document::{Diagnostic, Node, Report, Sources};
use pkg_pipeline::{Comparison, Side, compare_sides};
use pkg_plan::{Redactor, ReleaseId, other_tool};
use pkg_report::{Documents, Located, ObjectName, PackageVersion, ReleaseName, Result};
use pkg_resource::{LabelSelector, ObjectId, Resource};
use pkg_spec::request_documents;
use serde::Serialize;

use crate::current::{
    CurrentRelease, Details, has_remains, load_by_name, load_by_name_despite_damage, load_despite_damage,
};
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

/// A release that has a record, whether or not that can be read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListedRelease {
    /// Which release it is.
    pub release: ReleaseName,
    /// Its latest revision, or why its record cannot be read.
    pub latest: Result<RevisionInfo, Report>,
    /// Its place in a named stack.
    pub stack: Option<StackPlace>,
}

/// A release's place in a named stack, as the stack's last run recorded it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StackPlace {
    /// The stack's name.
    pub name: String,
    /// The default namespace of that run. It tells stacks of one name apart.
    pub home: String,
    /// The releases that must be ready before this one is changed.
    pub depends_on: Vec<ReleaseName>,
}

/// Which releases to list. The default is those that are installed in the namespace.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ListOptions {
    /// Those of every namespace.
    pub all_namespaces: bool,
    /// Also those of which only the history is left.
    pub uninstalled: bool,
    /// Only those that this label selector matches. It also sees `name`, `status` and `version`, the revision.
    pub selector: Option<String>,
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

/// What produced an object in the cluster.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Owner {
    /// The object, and each of its owners in turn.
    pub chain: Vec<ObjectName>,
    /// The release that produced the last of them.
    pub release: Option<RevisionInfo>,
    /// The file and line of its template.
    pub template: Option<String>,
    /// What produced it, if no release that exists did.
    pub other: Option<String>,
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
    fn of_past(release: &ReleaseId, revision: &Revision) -> Self {
        let info = Self::of(release, revision, false);
        if revision.state == State::Uninstalling { Self { status: "uninstalled".into(), ..info } } else { info }
    }

    /// Whether a label selector matches its labels, with `name`, `status` and `version`, which is the revision.
    fn is_selected_by(&self, selector: &LabelSelector) -> bool {
        let mut labels = self.labels.clone();
        let own =
            [("name", self.name.clone()), ("status", self.status.clone()), ("version", self.revision.to_string())];
        labels.extend(own.map(|(key, value)| (key.to_owned(), value)));
        selector.matches(&serde_json::json!(labels).into())
    }

    /// A revision of which a part is missing cannot be read or restored.
    fn unless_damaged(self, is_whole: bool) -> Self {
        if is_whole { self } else { Self { status: "damaged".into(), ..self } }
    }
}

pub(crate) async fn live_holder(cluster: &Cluster, release: &ReleaseId) -> Option<String> {
    Lock::holder(cluster, release).await.and_then(|(holder, is_live)| is_live.then_some(holder))
}

async fn revision_info(cluster: &Cluster, release: &ReleaseId, revision: &Revision) -> RevisionInfo {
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
pub async fn list(session: &Session, all_namespaces: bool) -> Result<Vec<RevisionInfo>> {
    let cluster = &session.cluster;
    let namespace = session.scope(all_namespaces);
    let mut releases = Vec::new();
    for (release, latest, is_whole) in Record::list(cluster, namespace).await? {
        releases.push(revision_info(&session.cluster, &release, &latest).await.unless_damaged(is_whole));
    }
    Ok(releases)
}

#[boxed]
pub async fn list_records(session: &Session, all_namespaces: bool) -> Result<Vec<ListedRelease>> {
    let name_of = |id: &ReleaseId| ReleaseName { name: id.name.clone(), namespace: id.namespace.clone() };
    let (cluster, mut releases) = (&session.cluster, Vec::new());
    for ListedHead { release, record, is_whole } in Record::list_heads(cluster, session.scope(all_namespaces)).await? {
        let stack = record.as_ref().ok().and_then(|record| record.stack.clone()).map(|it| StackPlace {
            name: it.name,
            home: it.home,
            depends_on: it.depends_on.iter().map(name_of).collect(),
        });
        let latest = match record.as_ref().map(Record::latest) {
            Ok(None) => continue,
            Ok(Some(latest)) => Ok(revision_info(cluster, &release, latest).await.unless_damaged(is_whole)),
            Err(error) => Err(error.clone().into()),
        };
        releases.push(ListedRelease { release: name_of(&release), latest, stack });
    }
    Ok(releases)
}

#[boxed]
pub async fn list_with(session: &Session, options: &ListOptions) -> Result<Vec<RevisionInfo>> {
    let selector = LabelSelector::parse(&serde_json::json!(options.selector).into())?;
    let mut releases = list(session, options.all_namespaces).await?;
    if options.uninstalled {
        let namespace = session.scope(options.all_namespaces);
        let uninstalled = Record::list_uninstalled(&session.cluster, namespace).await?;
        releases.extend(uninstalled.iter().map(|(release, last, _)| RevisionInfo::of_past(release, last)));
        releases.sort_by_key(|it| (it.namespace.clone(), it.name.clone()));
    }
    releases.retain(|it| it.is_selected_by(&selector));
    Ok(releases)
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
pub async fn who(session: &Session, object: &str) -> Result<Owner> {
    let cluster = &session.cluster;
    let (word, name) = object.split_once('/').filter(|(_, name)| !name.is_empty()).ok_or_else(|| {
        Diagnostic::error(format!("`{object}` does not name an object")).hint("write KIND/NAME, such as pod/web-0")
    })?;
    let catalog = cluster.discover().await?;
    let kind = catalog.find(word).ok_or_else(|| {
        Diagnostic::error(format!("the cluster has no kind `{word}`"))
            .suggest(word, catalog.kinds().map(|kind| &kind.kind))
    })?;
    let namespace = if kind.namespaced { session.namespace().to_owned() } else { String::new() };
    let id = ObjectId::new(&kind.group, &kind.kind, &namespace, name);
    let chain = pkg_deploy::owners(cluster, &id).await?;
    let top: &Node = chain.last().ok_or_else(|| Diagnostic::error(format!("there is no {}", id.seen_from(""))))?;

    let names = chain.iter().map(|object| ObjectName::of(&ObjectId::of(object))).collect();
    let mut owner = Owner { chain: names, release: None, template: None, other: other_tool(top) };
    let Some(release) = ReleaseId::owner_of(top) else { return Ok(owner) };
    let (current, id) = (load_despite_damage(&session.cluster, &release).await?, ObjectId::of(top));
    owner.template = current.content.places.of_object(&id).map(str::to_owned);
    match current.record.latest().filter(|_| current.record.inventory.get(&id).is_some() || owner.template.is_some()) {
        Some(latest) => {
            (owner.release, owner.other) = (Some(revision_info(&session.cluster, &release, latest).await), None)
        }
        None if owner.other.as_deref() == Some(pkg_plan::FIELD_MANAGER) => {
            owner.other = Some(format!("{release}, which left it behind"))
        }
        None => {}
    }
    Ok(owner)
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
