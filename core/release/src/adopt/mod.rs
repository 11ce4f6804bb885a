//! Takes over a release that Helm installed, from Helm's record. It renders nothing, and changes only metadata.

mod record;
mod undo;

use async_recursion::async_recursion as boxed;
use pkg_deploy::{Cluster, HelmSecrets, Imported, Lock, Record, Takeover};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::ReleaseId;
use pkg_report::{Error, ObjectName, PackageVersion, Result};
use serde::Serialize;

use crate::session::Session;
use crate::{RunOptions, holder};
pub use undo::give_back;

/// What an adoption takes over.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Adoption {
    /// The release's name, which is the same in both tools.
    pub name: String,
    /// The release's namespace.
    pub namespace: String,
    /// The chart of the latest revision.
    pub package: PackageVersion,
    /// The release's latest revision.
    pub revision: u32,
    /// The revisions that are imported. There are none if an earlier run did that.
    pub imported: Vec<u32>,
    /// The objects that pass from Helm to `pkg`.
    pub objects: Vec<ObjectName>,
    /// The Secrets that Helm will no longer see.
    pub archived: Vec<String>,
}

impl Adoption {
    /// Whether anything is left to do.
    pub fn has_changes(&self) -> bool {
        !self.archived.is_empty()
    }
}

struct Survey {
    adoption: Adoption,
    record: Record,
    secrets: HelmSecrets,
    takeover: Option<Takeover>,
    warnings: Vec<Diagnostic>,
}

#[boxed]
pub async fn preview_adoption(session: &Session, name: &str, options: &RunOptions) -> Result<Adoption> {
    session.cluster.discover().await?;
    let survey = survey(&session.cluster, &session.release_id(name)?, options.kept_revisions()).await?;
    session.warn(&survey.warnings, &Sources::new());
    Ok(survey.adoption)
}

pub async fn adopt(
    session: &Session,
    name: &str,
    options: &RunOptions,
    review: impl FnOnce(&Adoption) -> bool + Send,
) -> Result<Adoption> {
    let reviewed = options.unless_interrupted(preview_adoption(session, name, options)).await?;
    let (cluster, release) = (&session.cluster, session.release_id(name)?);
    // An adoption that was killed at its end has left only its lock.
    if !reviewed.has_changes() && Lock::holder(cluster, &release).await.is_none() {
        return Ok(reviewed);
    }
    if reviewed.has_changes() && !review(&reviewed) {
        return Err(Diagnostic::error("declined; nothing was changed").into());
    }
    let lock = Lock::acquire(cluster, &release, &holder(), &options.settings()).await?;
    let locked = async {
        let Survey { adoption, mut record, secrets, takeover, .. } =
            survey(&session.cluster, &release, options.kept_revisions()).await?;
        if options.interactive && adoption.has_changes() && adoption != reviewed {
            let error = Diagnostic::error(format!("{release} has changed since you were asked"));
            return Err(Error::from(error.hint("run the command again")));
        }
        if let Some(takeover) = takeover {
            takeover.apply(&lock, &mut record).await?;
        }
        secrets.archive(&lock, &release).await?;
        Ok(adoption)
    };
    let outcome = options.unless_interrupted(locked).await;
    lock.release().await;
    outcome.map_err(|error| error.note(format!("`pkg adopt {name}` carries on where this run stopped")))
}

/// The record as an adoption would leave it. `None` if Helm has no such release.
pub(crate) async fn preview_record(session: &Session, release: &ReleaseId) -> Result<Option<Record>, Diagnostic> {
    let secrets = HelmSecrets::load(&session.cluster, release).await?;
    if secrets.active.last().is_none_or(|latest| record::status(latest) == "uninstalled") {
        return Ok(None);
    }
    // Only the revisions whose objects are in the cluster bear on a plan.
    let Survey { record, takeover, warnings, .. } = survey(&session.cluster, release, 1).await?;
    session.warn(&warnings, &Sources::new());
    Ok(Some(match takeover {
        Some(takeover) => takeover.preview(record),
        None => record,
    }))
}

async fn survey(cluster: &Cluster, release: &ReleaseId, history: usize) -> Result<Survey, Diagnostic> {
    let (record, secrets) = (Record::load(cluster, release).await?, HelmSecrets::load(cluster, release).await?);
    // Archiving begins once our record is written. Without that, an archive is left from another release.
    let archived = if record.latest().is_some() { secrets.archived.as_slice() } else { &[] };
    if secrets.active.is_empty() && archived.is_empty() {
        return Err(nothing_to_adopt(&record));
    }

    let (mut warnings, mut revisions) = (Vec::new(), Vec::new());
    if !secrets.active.is_empty() {
        let all = [archived, secrets.active.as_slice()].concat();
        revisions = record::import(release, &all, &cluster.catalog(), history, &mut warnings)?;
        if !is_replaceable(&record, &revisions)? {
            revisions.clear();
        }
    }
    let imported = revisions.last().map(|latest| (latest.number, &latest.package));
    let (revision, package) = imported
        .or(record.latest().map(|latest| (latest.number, &latest.package)))
        .ok_or_else(|| nothing_to_adopt(&record))?;
    let mut adoption = Adoption {
        name: release.name.clone(),
        namespace: release.namespace.clone(),
        package: package.clone(),
        revision,
        imported: revisions.iter().map(|revision| revision.number).collect(),
        objects: Vec::new(),
        archived: secrets.active.iter().map(|secret| secret["metadata"]["name"].text().to_owned()).collect(),
    };
    if revisions.is_empty() {
        return Ok(Survey { adoption, record, secrets, takeover: None, warnings });
    }
    let mut takeover = Takeover::observe(cluster, release, revisions).await?;
    adoption.objects = takeover.objects().map(ObjectName::of).collect();
    warnings.append(&mut takeover.warnings);
    Ok(Survey { adoption, record, secrets, takeover: Some(takeover), warnings })
}

fn nothing_to_adopt(record: &Record) -> Diagnostic {
    let error = Diagnostic::error(format!("Helm has no {}", record.release));
    match record.latest() {
        Some(_) => error.note("the release of that name is already pkg's"),
        None => error
            .hint("`helm list -A` shows Helm's releases in all namespaces")
            .hint("only records in Secrets are read; for another storage driver, use `pkg install --adopt`"),
    }
}

/// Whether our record is empty or holds only what was imported. If it has gone its own way since, with Helm's objects,
/// nothing but the archiving is left.
fn is_replaceable(record: &Record, helm: &[Imported]) -> Result<bool, Diagnostic> {
    let Some(latest) = record.latest() else { return Ok(true) };
    if helm.iter().any(|it| it.number == latest.number && it.time == latest.time && it.package == latest.package) {
        return Ok(true);
    }
    let mut objects = helm.iter().flat_map(|revision| &revision.content.manifest.objects);
    if objects.any(|object| record.inventory.get(object.id()).is_some()) {
        return Ok(false);
    }
    Err(Diagnostic::error(format!("pkg has a {} of its own, with other objects than Helm's", record.release))
        .hint("uninstall one of the two, or take Helm's objects under another name with `pkg install --adopt`"))
}
