//! Points out the classic mistake: an overlay Secret that was created and never attached.

use pkg_deploy::{Content, Record};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::ReleaseId;
use pkg_render::Target;

use crate::Pkg;
use crate::attached::files_of;
use crate::engine::compute;
use crate::standing::Details;

fn is_attached(details: &Details, secret: &str) -> bool {
    let request = &details.request;
    let has_run = || details.effects.iter().any(|effect| effect.overlay == secret);
    request.carvel.as_ref().is_some_and(|carvel| carvel.names(secret) || has_run())
        || request.overlay_secrets.iter().chain(&request.values_secrets).any(|name| name == secret)
}

impl Pkg {
    /// Warns of each such Secret, and returns their names. It is only advice, so a failure to look is none.
    pub(crate) async fn point_out_unattached(
        &self,
        release: &ReleaseId,
        content: &Content,
        details: &Details,
    ) -> Vec<String> {
        let search = async {
            let mut secrets = self.cluster().await?.opaque_secrets(&release.namespace).await?;
            secrets.retain(|secret| !is_attached(details, secret["metadata"]["name"].text()));
            let (objects, values) = (content.manifest.objects.clone(), details.values.clone());
            let target =
                Target { name: release.name.clone(), namespace: release.namespace.clone(), ..Target::default() };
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
        _ = self.drop_those_of_neighbours(release, &mut names).await;
        let warning = |name: &String| {
            Diagnostic::warning(format!(
                "the Secret `{name}` holds an overlay for this release's objects, but is not attached"
            ))
            .hint(format!("attach it with `pkg upgrade {} --overlay-secret {name}`", release.name))
        };
        self.warn(&names.iter().map(warning).collect::<Vec<_>>(), &Sources::new());
        names
    }

    /// An overlay that matches by kind fits many releases. One that any of them uses has not been forgotten.
    async fn drop_those_of_neighbours(&self, release: &ReleaseId, names: &mut Vec<String>) -> Result<(), Diagnostic> {
        if names.is_empty() {
            return Ok(());
        }
        for (other, ..) in Record::list(self.cluster().await?, &release.namespace).await? {
            if other != *release && !names.is_empty() {
                let details = self.standing(&other).await?.details;
                names.retain(|name| !is_attached(&details, name));
            }
        }
        Ok(())
    }
}
