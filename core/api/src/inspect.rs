//! Reads what releases have recorded, and whose an object is.

use std::collections::BTreeMap;

use pkg_deploy::{Content, Lock, Record, Revision, State};
use pkg_document::{Diagnostic, Node, Sources};
use pkg_plan::{ReleaseId, other_tool};
use pkg_resource::{LabelSelector, ObjectId, Resource};
use serde::Serialize;

use crate::error::{Located, Result};
use crate::goal::has_remains;
use crate::standing::{Details, Standing};
use crate::{Documents, ObjectName, PackageVersion, Pkg};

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
            package: PackageVersion::of(&revision.package),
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

impl Pkg {
    pub(crate) async fn live_holder(&self, release: &ReleaseId) -> Option<String> {
        Lock::holder(self.cluster().await.ok()?, release).await.and_then(|(holder, is_live)| is_live.then_some(holder))
    }

    async fn revision_info(&self, release: &ReleaseId, revision: &Revision) -> RevisionInfo {
        RevisionInfo::of(
            release,
            revision,
            revision.state == State::Applying && self.live_holder(release).await.is_some(),
        )
    }

    async fn info_in(&self, record: &Record, revision: &Revision) -> RevisionInfo {
        match record.past.last().is_some_and(|last| revision.number <= last.number) {
            true => RevisionInfo::of_past(&record.release, revision),
            false => self.revision_info(&record.release, revision).await,
        }
    }

    /// The latest revision of each release.
    pub async fn list(&self, all_namespaces: bool) -> Result<Vec<RevisionInfo>> {
        let cluster = self.cluster().await?;
        let namespace = if all_namespaces { String::new() } else { self.namespace().await };
        let mut releases = Vec::new();
        for (release, latest, is_whole) in Record::list(cluster, &namespace).await? {
            releases.push(self.revision_info(&release, &latest).await.unless_damaged(is_whole));
        }
        Ok(releases)
    }

    /// As [`Pkg::list`], for the releases that the options ask for.
    pub async fn list_with(&self, options: &ListOptions) -> Result<Vec<RevisionInfo>> {
        let selector = LabelSelector::parse(&serde_json::json!(options.selector).into())?;
        let mut releases = self.list(options.all_namespaces).await?;
        if options.uninstalled {
            let namespace = if options.all_namespaces { String::new() } else { self.namespace().await };
            let uninstalled = Record::list_uninstalled(self.cluster().await?, &namespace).await?;
            releases.extend(uninstalled.iter().map(|(release, last, _)| RevisionInfo::of_past(release, last)));
            releases.sort_by_key(|it| (it.namespace.clone(), it.name.clone()));
        }
        releases.retain(|it| it.is_selected_by(&selector));
        Ok(releases)
    }

    /// The revisions that a release keeps, the oldest first.
    pub async fn history(&self, name: &str) -> Result<Vec<RevisionInfo>> {
        let standing = self.standing_of_despite_damage(name).await?;
        let mut damaged = standing.record.incomplete_revisions(self.cluster().await?).await?;
        let latest = standing.newest()?.number;
        damaged.extend(standing.damage.as_ref().map(|_| latest));
        let mut revisions = Vec::new();
        for revision in standing.record.history() {
            let info = self.info_in(&standing.record, revision).await;
            revisions.push(info.unless_damaged(!damaged.contains(&revision.number)));
        }
        Ok(revisions)
    }

    /// Whether there is a release of this name, or anything left of one whose uninstall was cut short.
    pub async fn has_release(&self, name: &str) -> Result<bool> {
        let (cluster, release) = (self.cluster().await?, self.release_id(name).await?);
        Ok(Record::load(cluster, &release).await?.exists() || has_remains(cluster, &release, false).await?)
    }

    /// Whether a release of this name has kept data, which an uninstall with [`Allow::delete_data`](crate::Allow) finds.
    pub async fn has_kept_data(&self, name: &str) -> Result<bool> {
        let cluster = self.cluster().await?;
        Ok(pkg_deploy::has_left_data(cluster, &self.release_id(name).await?).await?)
    }

    /// One revision, by default the latest.
    pub async fn revision(&self, name: &str, revision: Option<u32>) -> Result<RevisionInfo> {
        let standing = self.standing_of_despite_damage(name).await?;
        let number = revision.unwrap_or(standing.newest()?.number);
        Ok(self.info_in(&standing.record, standing.revision(number)?).await)
    }

    async fn content_at(&self, standing: &Standing, revision: Option<u32>) -> Result<Content, Diagnostic> {
        let number = revision.unwrap_or(standing.newest()?.number);
        match Some(number).filter(|_| standing.record.latest().is_none_or(|latest| latest.number != number)) {
            Some(number) => Ok(standing.record.content(self.cluster().await?, standing.revision(number)?).await?),
            None => standing.check_whole().map(|()| standing.content.clone()),
        }
    }

    /// What a chart's `NOTES.txt` gave for a revision, by default for the latest. Secret values are not hidden.
    pub async fn notes(&self, name: &str, revision: Option<u32>) -> Result<Option<String>> {
        let standing = self.standing_of_despite_damage(name).await?;
        Ok(Details::of(&self.content_at(&standing, revision).await?)?.notes)
    }

    /// A part of a revision, by default of the latest. Secret values are not hidden.
    pub async fn get(&self, name: &str, revision: Option<u32>, part: Part) -> Result<Documents> {
        let standing = self.standing_of_despite_damage(name).await?;
        let (record, content) = (&standing.record, self.content_at(&standing, revision).await?);
        let (details, sources) = (Details::of(&content)?, Sources::new());
        let nodes = |objects: Vec<Resource>| objects.into_iter().map(Resource::into_node).collect();
        Ok(Documents(match part {
            Part::Values => vec![details.user_values],
            Part::AllValues => vec![details.values],
            Part::Manifest => nodes(content.manifest.objects),
            Part::Hooks => nodes(content.manifest.hooks),
            Part::Request => self.request_documents(&details.request, &record.release, &sources).located(&sources)?,
        }))
    }

    /// Walks from `KIND/NAME` through its owners to what produced it.
    pub async fn who(&self, object: &str) -> Result<Owner> {
        let cluster = self.cluster().await?;
        let (word, name) = object.split_once('/').filter(|(_, name)| !name.is_empty()).ok_or_else(|| {
            Diagnostic::error(format!("`{object}` does not name an object")).hint("write KIND/NAME, such as pod/web-0")
        })?;
        let catalog = cluster.discover().await?;
        let kind = catalog.find(word).ok_or_else(|| {
            Diagnostic::error(format!("the cluster has no kind `{word}`"))
                .suggest(word, catalog.kinds().map(|kind| &kind.kind))
        })?;
        let namespace = if kind.namespaced { self.namespace().await } else { String::new() };
        let id = ObjectId::new(&kind.group, &kind.kind, &namespace, name);
        let chain = pkg_deploy::owners(cluster, &id).await?;
        let top: &Node = chain.last().ok_or_else(|| Diagnostic::error(format!("there is no {}", id.seen_from(""))))?;

        let names = chain.iter().map(|object| ObjectName::of(&ObjectId::of(object))).collect();
        let mut owner = Owner { chain: names, release: None, template: None, other: other_tool(top) };
        let Some(release) = ReleaseId::owner_of(top) else { return Ok(owner) };
        let (standing, id) = (self.standing_despite_damage(&release).await?, ObjectId::of(top));
        owner.template = standing.content.places.of_object(&id).map(str::to_owned);
        match standing
            .record
            .latest()
            .filter(|_| standing.record.inventory.get(&id).is_some() || owner.template.is_some())
        {
            Some(latest) => (owner.release, owner.other) = (Some(self.revision_info(&release, latest).await), None),
            None if owner.other.as_deref() == Some(pkg_plan::FIELD_MANAGER) => {
                owner.other = Some(format!("{release}, which left it behind"))
            }
            None => {}
        }
        Ok(owner)
    }
}
