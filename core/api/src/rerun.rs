//! Lets a command that was killed be run again, although the release now has what its first try recorded.

use pkg_deploy::{Cluster, Lock, ReadError};
use pkg_document::Diagnostic;
use pkg_plan::Operation;

use crate::request::Amendment;
use crate::standing::{Details, Standing};

/// The amendment without each `--detach` and `--unset` that an earlier revision shows to have taken effect. One that
/// no kept revision has is a slip, and stays to be reported.
pub(crate) async fn without_done(
    cluster: &Cluster,
    standing: &Standing,
    amendment: &Amendment,
) -> Result<Amendment, Diagnostic> {
    let (current, mut amendment) = (&standing.details.request, amendment.clone());
    for revision in standing.record.revisions.iter().rev().skip(1) {
        let inputs = &mut amendment.inputs;
        if inputs.detach.iter().all(|it| current.has_attached(it)) && inputs.unset.iter().all(|it| current.has_set(it))
        {
            break;
        }
        let earlier = match standing.record.content(cluster, revision).await {
            Err(ReadError::Damaged(_)) => continue,
            content => Details::of(&content?)?.request,
        };
        inputs.detach.retain(|name| current.has_attached(name) || !earlier.has_attached(name));
        inputs.unset.retain(|path| current.has_set(path) || !earlier.has_set(path));
    }
    Ok(amendment)
}

/// Whether an install recorded its success, and did not get to give up its lock.
pub(crate) async fn is_install_unfinished(cluster: &Cluster, standing: &Standing) -> bool {
    standing.record.latest().is_some_and(|latest| latest.operation == Operation::Install)
        && Lock::holder(cluster, &standing.record.release).await.is_some()
}
