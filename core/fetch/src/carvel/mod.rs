//! Fetches the package of a `PackageInstall` or `App`: finds its Package and Secrets, and runs its fetch steps.

mod app;
mod fetch;
mod install;
mod listing;
mod store;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Sources};
use pkg_plan::ReleaseId;
use pkg_report::PackageVersion;
use pkg_spec::carvel::{Carvel, kind};
use pkg_spec::{Inputs, Reuse};

use crate::{Fetched, Fetcher};
pub use fetch::image_reference;
pub(crate) use fetch::relocate;
use install::fetch_carvel;
pub(crate) use install::fetch_carvel_package;
pub(crate) use listing::carvel_repository;
pub use listing::fetch_repository;

/// A release, and the package of its last good revision.
pub type Installed<'a> = (&'a ReleaseId, Option<&'a PackageVersion>);

/// The package for an upgrade of a release that a PackageInstall or App made.
#[boxed]
pub async fn fetch_carvel_again(
    fetcher: &Fetcher,
    sources: &Sources,
    carvel: &mut Carvel,
    installed: &Installed<'_>,
    (package, range, inputs): (Option<&str>, Option<&str>, &Inputs),
) -> Result<Fetched, Diagnostic> {
    if package.is_some() || range.is_some() && kind(&carvel.document) == "App" {
        let release = installed.0;
        let error = Diagnostic::error(format!("{} says which package {release} has", carvel.reference()));
        return Err(error.hint(format!("edit what `pkg get request {}` prints, and `pkg apply` it", release.name)));
    }
    if let Some(range) = range {
        carvel.document.set(&["spec", "packageRef", "versionSelection", "constraints"], range);
    }
    if inputs.reuse == Reuse::Reset {
        carvel.document.get_mut("spec").and_then(|spec| spec.remove("values"));
    }
    fetch_carvel(&fetcher.with_deadline(), sources, carvel, &inputs.detach, *installed, range.is_some()).await
}

/// The package of a request that is applied.
#[boxed]
pub async fn fetch_carvel_request(
    fetcher: &Fetcher,
    sources: &Sources,
    carvel: &mut Carvel,
    installed: &Installed<'_>,
) -> Result<Fetched, Diagnostic> {
    let fetched = fetch_carvel(&fetcher.with_deadline(), sources, carvel, &[], *installed, false).await;
    carvel.forget_url_users();
    fetched
}
