//! Points out the classic mistake: an overlay Secret that was created and never attached.

use pkg_deploy::{Cluster, Content, Record};
use pkg_document::{Diagnostic, Sources};
use pkg_fetch::files_of;
use pkg_plan::ReleaseId;
use pkg_render::Target;
use pkg_worker::compute;

use crate::current::{Details, load_current};
use crate::session::Session;

fn is_attached(details: &Details, secret: &str) -> bool {
    let request = &details.request;
    let has_run = || details.effects.iter().any(|effect| effect.overlay == secret);
    request.carvel.as_ref().is_some_and(|carvel| carvel.names(secret) || has_run())
        || request.overlay_secrets.iter().chain(&request.values_secrets).any(|name| name == secret)
}

/// Warns of each such Secret, and returns their names. Errors are ignored, because this only warns.
pub(crate) async fn point_out_unattached(
    session: &Session,
    release: &ReleaseId,
    content: &Content,
    details: &Details,
) -> Vec<String> {
    let search = async {
        let mut secrets = session.cluster.opaque_secrets(&release.namespace).await?;
        secrets.retain(|secret| !is_attached(details, secret["metadata"]["name"].text()));
        let (objects, values) = (content.manifest.objects.clone(), details.values.clone());
        let target = Target { name: release.name.clone(), namespace: release.namespace.clone(), ..Target::default() };
        compute(move || {
            let aimed = secrets.iter().filter(|secret| {
                pkg_render::overlay_targets(
                    &files_of(secret).unwrap_or_else(|_| pkg_document::FileSet::new("")),
                    &objects,
                    &values,
                    &target,
                )
            });
            Ok(aimed.map(|secret| secret["metadata"]["name"].text().to_owned()).collect::<Vec<_>>())
        })
        .await
    };
    let mut names = search.await.unwrap_or_default();
    _ = drop_those_of_neighbours(&session.cluster, release, &mut names).await;
    let warning = |name: &String| {
        Diagnostic::warning(format!(
            "the Secret `{name}` holds an overlay for this release's objects, but is not attached"
        ))
        .hint(format!("attach it with `pkg upgrade {} --overlay-secret {name}`", release.name))
    };
    session.warn(&names.iter().map(warning).collect::<Vec<_>>(), &Sources::new());
    names
}

/// An overlay that matches by kind fits many releases, so a Secret that another release attaches is not reported.
async fn drop_those_of_neighbours(
    cluster: &Cluster,
    release: &ReleaseId,
    names: &mut Vec<String>,
) -> Result<(), Diagnostic> {
    if names.is_empty() {
        return Ok(());
    }
    for (other, ..) in Record::list(cluster, &release.namespace).await? {
        if other != *release && !names.is_empty() {
            let details = load_current(cluster, &other).await?.details;
            names.retain(|name| !is_attached(&details, name));
        }
    }
    Ok(())
}
