//! The revisions that need no render, because the record has them.

use std::sync::Arc;

use pkg_deploy::{ReadError, Remarks, State};
use pkg_document::{Diagnostic, Severity, Sources};
use pkg_plan::Operation;

use crate::current::{CurrentRelease, has_remains};
use crate::intent::IntentKind;
use crate::revision::DesiredRevision;
use crate::session::Session;

/// The revision that a rollback or an uninstall aims for. Neither renders.
pub(crate) async fn stored_revision(
    session: &Session,
    sources: &Sources,
    kind: &IntentKind,
    current: &CurrentRelease,
    delete_data: bool,
) -> Result<DesiredRevision, Diagnostic> {
    let (cluster, record) = (&session.cluster, &current.record);
    match kind {
        IntentKind::Rollback { revision, .. } => {
            let (latest, name) = (current.newest()?, &record.release.name);
            let target = match revision.filter(|number| *number > 0) {
                Some(number) => current.revision(number)?,
                None => {
                    current.latest()?;
                    if let Some(restored) = latest.restores.filter(|_| latest.state == State::Deployed) {
                        let warning = format!("{name} has already been rolled back to revision {restored}");
                        let hint = format!("to go to another, name it: `pkg history {name}` lists them");
                        session.warn(&[Diagnostic::warning(warning).hint(hint)], sources);
                    }
                    record.rollback_target().ok_or_else(|| {
                        Diagnostic::error(format!("{} has no earlier revision that was deployed", record.release))
                    })?
                }
            };
            let content = record.content(cluster, target).await.map_err(|error| {
                let hint =
                    format!("revision {} cannot be restored; `pkg history {name}` lists the others", target.number);
                Diagnostic::from(error).hint(hint)
            })?;
            let bundle = match record.bundle(cluster, target).await {
                Err(ReadError::Damaged(damage)) => {
                    let hint = "the revision's objects are whole; the next upgrade must name its package";
                    session.warn(&[damage.with_severity(Severity::Warning).hint(hint)], sources);
                    None
                }
                bundle => bundle?.map(Arc::from),
            };
            Ok(DesiredRevision {
                operation: Operation::Rollback,
                content,
                package: target.package.clone(),
                remarks: Remarks { description: None, ..target.remarks.clone() },
                bundle,
                restores: latest.restores.filter(|_| target == latest).or(Some(target.number)),
                inputs: Vec::new(),
                is_declared: false,
                probe: None,
            })
        }
        _ => {
            if !record.exists() && !has_remains(cluster, &record.release, delete_data).await? {
                let remains = pkg_deploy::cluster_wide_remains(cluster, &record.release).await;
                let remains: Vec<String> = remains.iter().map(ToString::to_string).collect();
                current.latest().map_err(|error| match remains.is_empty() {
                    true => error,
                    false => error
                        .note(format!("a release of that name has left {}", pkg_document::some_of(&remains, 20)))
                        .hint("install it again, which reclaims them, and then uninstall it"),
                })?;
            }
            if let Some(damage) = current.damage.clone() {
                let note = "the latest revision's hooks are lost with it, so none runs";
                session.warn(&[damage.with_severity(Severity::Warning).note(note)], sources);
            }
            let package = record.latest().map(|latest| latest.package.clone()).unwrap_or_default();
            Ok(DesiredRevision {
                operation: Operation::Uninstall,
                content: current.content.clone(),
                package,
                remarks: Remarks::default(),
                bundle: None,
                restores: None,
                inputs: Vec::new(),
                is_declared: false,
                probe: None,
            })
        }
    }
}
