//! Points out the classic mistake: an overlay Secret that was created and never attached.

use pkg_deploy::Content;
use pkg_document::{Diagnostic, Sources};
use pkg_plan::ReleaseId;
use pkg_render::Target;

use crate::Pkg;
use crate::attached::files_of;
use crate::engine::compute;
use crate::goal::Details;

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
            let attached = [&details.request.overlay_secrets, &details.request.values_secrets];
            secrets.retain(|secret| {
                let own = secret["metadata"]["name"].text();
                let is_carvels = details.request.carvel.as_ref().is_some_and(|carvel| {
                    carvel.names(own) || details.effects.iter().any(|effect| effect.overlay == own)
                });
                !is_carvels && !attached.iter().copied().flatten().any(|name| name == own)
            });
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
        let names = search.await.unwrap_or_default();
        let warning = |name: &String| {
            Diagnostic::warning(format!(
                "the Secret `{name}` holds an overlay for this release's objects, but is not attached"
            ))
            .hint(format!("attach it with `pkg upgrade {} --overlay-secret {name}`", release.name))
        };
        self.warn(&names.iter().map(warning).collect::<Vec<_>>(), &Sources::new());
        names
    }
}
