//! A release as it stands: its record, and what its latest revision holds.

use pkg_deploy::{Content, ReadError, Record, Revision, State};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Manifest, Operation, Redactor, ReleaseId};
use pkg_render::OverlayEffect;
use pkg_resource::ObjectId;
use serde::{Deserialize, Serialize};

use crate::Pkg;
use crate::goal::Goal;
use crate::request::Request;
use crate::settle::Circumstances;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) circumstances: Option<Circumstances>,
    /// Whether Helm installed the release.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) was_adopted: bool,
}

impl Details {
    /// The notes, fit to show.
    pub(crate) fn shown_notes(&self, redactor: &Redactor) -> Option<String> {
        self.masked_notes.as_ref().or(self.notes.as_ref()).map(|notes| redactor.text(notes))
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

/// A release as it stands. For one that does not exist, all is empty.
pub(crate) struct Standing {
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

impl Standing {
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

    /// The Secrets that hold a generated password which `next` lacks.
    pub(crate) fn passwords_dropped_by(&self, next: &Manifest) -> Vec<ObjectId> {
        let (manifest, circumstances) = (&self.content.manifest, self.details.circumstances.as_ref());
        let is_from_helm = self.record.latest().is_some() && self.details.request.package.is_empty();
        if circumstances.is_none() && !is_from_helm && self.damage.is_none() {
            return Vec::new();
        }
        let mut secrets = crate::passwords::dropped_with(manifest, circumstances.map(Circumstances::passwords), next);
        // Nothing is known of a Secret that only a lost revision has, or the one before a failed run.
        if self.damage.is_some() || self.record.latest().is_some_and(|latest| latest.state != State::Deployed) {
            let is_unknown = |id: &&ObjectId| id.is_secret() && manifest.objects.iter().all(|it| it.id() != *id);
            secrets.extend(self.record.inventory.entries().map(|entry| &entry.id).filter(is_unknown).cloned());
        }
        secrets
    }

    /// Whether it has been deployed in full, and is not on its way out.
    pub(crate) fn is_installed(&self) -> bool {
        self.record.last_good_before(u32::MAX).is_some()
            && self.record.latest().is_some_and(|latest| latest.state != State::Uninstalling)
    }

    /// Whether a goal has the objects and hooks of the latest revision, and that was deployed.
    pub(crate) fn has_manifest_of(&self, goal: &Goal) -> bool {
        goal.operation != Operation::Uninstall
            && self.damage.is_none()
            && self.record.latest().is_some_and(|latest| latest.state == State::Deployed)
            && self.content.manifest == goal.content.manifest
    }

    pub(crate) fn revision(&self, number: u32) -> Result<&Revision, Diagnostic> {
        self.record.history().find(|revision| revision.number == number).ok_or_else(|| {
            let kept: Vec<String> = self.record.history().map(|revision| revision.number.to_string()).collect();
            Diagnostic::error(format!("{} has no revision {number}", self.record.release))
                .note(format!("it keeps {}", kept.join(", ")))
        })
    }
}

impl Pkg {
    pub(crate) async fn standing(&self, release: &ReleaseId) -> Result<Standing, Diagnostic> {
        let standing = self.standing_despite_damage(release).await?;
        standing.check_whole().map(|()| standing)
    }

    /// For what can do without the latest revision's content.
    pub(crate) async fn standing_despite_damage(&self, release: &ReleaseId) -> Result<Standing, Diagnostic> {
        let cluster = self.cluster().await?;
        let record = Record::load(cluster, release).await?;
        let good = record.last_good_before(u32::MAX).map_or(0, |revision| revision.number);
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
        Ok(Standing { record, content, details, damage, secrets, good_values, good_hooks })
    }

    pub(crate) async fn standing_of(&self, name: &str) -> Result<Standing, Diagnostic> {
        self.cluster().await?;
        self.standing(&self.release_id(name).await?).await
    }

    pub(crate) async fn standing_of_despite_damage(&self, name: &str) -> Result<Standing, Diagnostic> {
        self.cluster().await?;
        self.standing_despite_damage(&self.release_id(name).await?).await
    }
}
