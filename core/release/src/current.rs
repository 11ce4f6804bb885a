//! The current state of a release: its record, and what its latest revision holds.

use std::collections::BTreeSet;
use std::sync::Arc;

use pkg_deploy::{Cluster, Content, Lock, ReadError, Record, Revision, State};
use pkg_document::{Diagnostic, Node};
use pkg_fetch::{Fetcher, Installed};
use pkg_plan::{Manifest, Operation, Redactor, ReleaseId};
use pkg_render::{HelmVersion, OverlayEffect};
use pkg_resource::ObjectId;
use pkg_spec::Request;
use serde::{Deserialize, Serialize};

use crate::known_sources::source_of;
use crate::render_state::RenderState;
use crate::session::Session;

/// What a revision keeps besides its objects. It is stored in release records: fields may be added, never renamed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Details {
    pub(crate) request: Request,
    /// What messages call the package's directory.
    pub(crate) label: String,
    pub(crate) user_values: Node,
    pub(crate) values: Node,
    pub(crate) effects: Vec<OverlayEffect>,
    pub(crate) notes: Option<String>,
    /// The notes without the parts that secret values supplied, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) masked_notes: Option<String>,
    /// The secret values, and all that templates made of them.
    pub(crate) secrets: Vec<String>,
    #[serde(rename = "circumstances", skip_serializing_if = "Option::is_none")]
    pub(crate) render_state: Option<RenderState>,
    /// Whether Helm installed the release.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) was_adopted: bool,
}

impl Details {
    /// The notes, fit to show.
    pub(crate) fn shown_notes(&self, redactor: &Redactor) -> Option<String> {
        self.masked_notes.as_ref().or(self.notes.as_ref()).map(|notes| redactor.text(notes))
    }

    /// Whether a field that its kind does not have is left out, as Helm 3 does.
    pub(crate) fn is_lenient(&self) -> bool {
        self.was_adopted || self.request.helm_version == HelmVersion::Three
    }

    /// Whether both ask for the same. How much a version of pkg noted besides takes no part.
    pub(crate) fn has_request_of(&self, other: &Details) -> bool {
        self.request == other.request && self.values == other.values && self.label == other.label
    }

    pub(crate) fn of(content: &Content) -> Result<Self, Diagnostic> {
        match &content.details {
            serde_json::Value::Null => Ok(Self::default()),
            details => Self::deserialize(details)
                .map_err(|_| Diagnostic::error("the release's record holds a request that this pkg cannot read")),
        }
    }
}

/// For a release that does not exist, every field is empty.
pub(crate) struct CurrentRelease {
    pub(crate) record: Record,
    /// Of the latest revision. If that is damaged, they are those of the newest that is not, without its hooks.
    pub(crate) content: Content,
    pub(crate) details: Details,
    /// Why the latest revision cannot be read.
    pub(crate) damage: Option<Diagnostic>,
    /// The secret values of all the revisions whose objects may be in the cluster: the last good one and those after it.
    pub(crate) secrets: Vec<String>,
    /// The values of the last good revision; null if there is none.
    pub(crate) good_values: Node,
    /// Its hooks, and no objects.
    pub(crate) good_hooks: Manifest,
}

impl CurrentRelease {
    pub(crate) fn latest(&self) -> Result<&Revision, Diagnostic> {
        self.record.latest().ok_or_else(|| {
            let name = &self.record.release.name;
            if self.record.is_uninstalled() {
                return Diagnostic::error(format!("{} is uninstalled", self.record.release)).hint(format!(
                    "`pkg history {name}` shows the revisions that `pkg rollback {name} REVISION` can restore"
                ));
            }
            Diagnostic::error(format!("there is no {}", self.record.release))
                .hint("`pkg list -A` shows the releases in all namespaces")
                .hint(format!("if Helm installed it, `pkg adopt {}` takes it over", self.record.release.name))
        })
    }

    /// The latest revision, also of a release of which only the history is left.
    pub(crate) fn newest(&self) -> Result<&Revision, Diagnostic> {
        self.record.history().next_back().map_or_else(|| self.latest(), Ok)
    }

    /// An error unless the latest revision can be read.
    pub(crate) fn check_whole(&self) -> Result<(), Diagnostic> {
        let Some(damage) = self.damage.clone() else { return Ok(()) };
        let (name, latest) = (&self.record.release.name, self.latest()?.number);
        Err(damage
            .note(format!("only revision {latest} is lost, with the values and overlays that it remembered"))
            .hint(format!("`pkg history {name}` shows the revisions that `pkg rollback {name} REVISION` can restore"))
            .hint(format!(
                "or give them all again: `pkg upgrade {name} PACKAGE --reset-values`; generated passwords are kept"
            )))
    }

    /// Whom rendering it again would contact, if anyone.
    pub(crate) fn source(&self, fetcher: &Fetcher) -> Option<String> {
        source_of(fetcher, &self.record, &self.details.request)
    }

    /// The record that is checked is the one that is then used, so nobody can change its source in between.
    fn if_source_is_known(self, session: &Session) -> Result<Self, Diagnostic> {
        let unknown = |known: &Arc<BTreeSet<String>>| self.source(&session.fetcher).filter(|it| !known.contains(it));
        match session.known_sources.as_ref().and_then(unknown) {
            Some(source) => Err(Diagnostic::error(format!("nobody has asked to fetch from {source}"))),
            None => Ok(self),
        }
    }

    /// The Secrets that hold a generated password which `next` lacks.
    pub(crate) fn passwords_dropped_by(&self, next: &Manifest) -> Vec<ObjectId> {
        let (manifest, render_state) = (&self.content.manifest, self.details.render_state.as_ref());
        let is_from_helm = self.record.latest().is_some() && self.details.request.package.is_empty();
        if render_state.is_none() && !is_from_helm && self.damage.is_none() {
            return Vec::new();
        }
        let mut secrets = crate::passwords::dropped_with(manifest, render_state.map(RenderState::passwords), next);
        // Nothing is known of a Secret that only a lost revision has, or the one before a failed run.
        if self.damage.is_some() || self.record.latest().is_some_and(|latest| latest.state != State::Deployed) {
            let is_unknown = |id: &&ObjectId| id.is_secret() && manifest.objects.iter().all(|it| it.id() != *id);
            secrets.extend(self.record.inventory.entries().map(|entry| &entry.id).filter(is_unknown).cloned());
        }
        secrets
    }

    /// Whether it has been deployed in full, and is not on its way out.
    pub(crate) fn is_installed(&self) -> bool {
        self.record.last_good().is_some()
            && self.record.latest().is_some_and(|latest| latest.state != State::Uninstalling)
    }

    /// Whether a run wants the objects and hooks of the latest revision, and that was deployed.
    pub(crate) fn has_manifest(&self, operation: Operation, content: &Content) -> bool {
        operation != Operation::Uninstall
            && self.damage.is_none()
            && self.record.latest().is_some_and(|latest| latest.state == State::Deployed)
            && self.content.manifest == content.manifest
    }

    pub(crate) fn installed(&self) -> Installed<'_> {
        (&self.record.release, self.record.last_good().map(|revision| &revision.package))
    }

    pub(crate) fn revision(&self, number: u32) -> Result<&Revision, Diagnostic> {
        self.record.history().find(|revision| revision.number == number).ok_or_else(|| {
            let kept: Vec<String> = self.record.history().map(|revision| revision.number.to_string()).collect();
            Diagnostic::error(format!("{} has no revision {number}", self.record.release))
                .note(format!("it keeps {}", kept.join(", ")))
        })
    }
}

pub(crate) async fn load_current(cluster: &Cluster, release: &ReleaseId) -> Result<CurrentRelease, Diagnostic> {
    let current = load_despite_damage(cluster, release).await?;
    current.check_whole().map(|()| current)
}

/// For what can do without the latest revision's content.
pub(crate) async fn load_despite_damage(cluster: &Cluster, release: &ReleaseId) -> Result<CurrentRelease, Diagnostic> {
    of_record(cluster, Record::load(cluster, release).await?).await
}

pub(crate) async fn of_record(cluster: &Cluster, record: Record) -> Result<CurrentRelease, Diagnostic> {
    let good = record.last_good().map_or(0, |revision| revision.number);
    let (mut newest, mut damage, mut secrets, mut good_values) = (None, None, Vec::new(), Node::default());
    let mut good_hooks = Manifest::default();
    for revision in record.revisions.iter().rev() {
        match record.content(cluster, revision).await {
            Err(ReadError::Damaged(error)) => damage = damage.or(newest.is_none().then_some(error)),
            read => {
                let content = read?;
                let details = Details::of(&content)?;
                secrets.extend(details.secrets.iter().cloned());
                if newest.is_some() {
                    secrets.extend(Redactor::data_of(&content.manifest));
                }
                if revision.number == good {
                    (good_values, good_hooks.hooks) = (details.values.clone(), content.manifest.hooks.clone());
                }
                newest.get_or_insert((content, details));
            }
        }
        if newest.is_some() && revision.number <= good {
            break;
        }
    }
    let (mut content, details) = newest.unwrap_or_default();
    if damage.is_some() {
        content.manifest.hooks.clear();
    }
    Ok(CurrentRelease { record, content, details, damage, secrets, good_values, good_hooks })
}

/// A revision's content, or `None` if that is damaged.
pub(crate) async fn intact_content(
    cluster: &Cluster,
    record: &Record,
    revision: &Revision,
) -> Result<Option<Content>, Diagnostic> {
    match record.content(cluster, revision).await {
        Ok(content) => Ok(Some(content)),
        Err(ReadError::Damaged(_)) => Ok(None),
        Err(ReadError::Failed(error)) => Err(error),
    }
}

/// The secret values of all a release's revisions. An object that moves away from it may still hold any of them.
pub(crate) async fn secrets_ever(cluster: &Cluster, release: &ReleaseId) -> Result<Vec<String>, Diagnostic> {
    let (record, mut secrets) = (Record::load(cluster, release).await?, Vec::new());
    for revision in record.history() {
        let Some(content) = intact_content(cluster, &record, revision).await? else { continue };
        secrets.extend(Details::of(&content)?.secrets.into_iter().chain(Redactor::data_of(&content.manifest)));
    }
    Ok(secrets)
}

pub(crate) async fn load_by_name(session: &Session, name: &str) -> Result<CurrentRelease, Diagnostic> {
    load_current(&session.cluster, &session.release_id(name)?).await?.if_source_is_known(session)
}

pub(crate) async fn load_by_name_despite_damage(session: &Session, name: &str) -> Result<CurrentRelease, Diagnostic> {
    load_despite_damage(&session.cluster, &session.release_id(name)?).await?.if_source_is_known(session)
}

/// Whether an uninstall has something to do although there is no record: one that was cut short may have left its lock,
/// and any may have kept data.
pub(crate) async fn has_remains(cluster: &Cluster, release: &ReleaseId, with_data: bool) -> Result<bool, Diagnostic> {
    Ok(Lock::holder(cluster, release).await.is_some()
        || with_data && pkg_deploy::has_left_data(cluster, release).await?)
}
