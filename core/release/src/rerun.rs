//! Lets a command that was killed be run again, although the release now has what its first try recorded.

use pkg_deploy::{Cluster, Lock};
use pkg_document::Diagnostic;
use pkg_plan::Operation;
use pkg_spec::Amendment;

use crate::current::{CurrentRelease, Details, intact_content};

/// The amendment without each `--detach` and `--unset` that an earlier revision shows to have taken effect. One that
/// no kept revision has is a slip, and stays to be reported.
pub(crate) async fn without_done(
    cluster: &Cluster,
    current: &CurrentRelease,
    amendment: &Amendment,
) -> Result<Amendment, Diagnostic> {
    let (latest, mut amendment) = (&current.details.request, amendment.clone());
    for revision in current.record.revisions.iter().rev().skip(1) {
        let inputs = &mut amendment.inputs;
        if inputs.detach.iter().all(|it| latest.has_attached(it)) && inputs.unset.iter().all(|it| latest.has_set(it)) {
            break;
        }
        let Some(content) = intact_content(cluster, &current.record, revision).await? else { continue };
        let earlier = Details::of(&content)?.request;
        inputs.detach.retain(|name| latest.has_attached(name) || !earlier.has_attached(name));
        inputs.unset.retain(|path| latest.has_set(path) || !earlier.has_set(path));
    }
    Ok(amendment)
}

/// Whether an install recorded its success, and did not get to give up its lock.
pub(crate) async fn is_install_unfinished(cluster: &Cluster, current: &CurrentRelease) -> bool {
    current.record.latest().is_some_and(|latest| latest.operation == Operation::Install)
        && Lock::holder(cluster, &current.record.release).await.is_some()
}
