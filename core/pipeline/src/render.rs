//! From a package and a request to objects.

use std::sync::Arc;

use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{Fetched, Fetcher, fetch_to_render, locate};
use pkg_plan::{Manifest, ReleaseId};
use pkg_render::{Rendered, Target};
use pkg_report::PackageVersion;
use pkg_resource::Resource;
use pkg_spec::Request;
use pkg_worker::DEFAULT_KUBE_VERSION;

use crate::render_inputs;

/// What a render takes in place of a release and a cluster.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RenderOptions {
    /// The release's name. The default is the package's.
    pub name: Option<String>,
    /// The Kubernetes version that templates see. The default is a recent one that is built in.
    pub kube_version: Option<String>,
    /// Gives what the package's own tool would print: no labels of ours, and no namespace filled in.
    pub raw: bool,
    /// What a chart's `.Capabilities.APIVersions` has besides the built-in APIs.
    pub api_versions: Vec<String>,
    /// Whether a raw render has a chart's `crds/`. Any other does, unless its inputs skip them.
    pub include_crds: bool,
    /// Whether a chart sees `.Release.IsUpgrade` in place of `.Release.IsInstall`.
    pub is_upgrade: bool,
    /// Leaves out a chart's hooks, of which its tests are some.
    pub no_hooks: bool,
    /// Leaves out a chart's tests.
    pub skip_tests: bool,
    /// If there are any, only the objects that one of these names are given. Each is `KIND` or `KIND/NAME`.
    pub only: Vec<String>,
    /// If there are any, only the objects that one of these files makes, such as `templates/web.yaml`. They may hold `*`.
    pub only_files: Vec<String>,
    /// Whether the render is printed as it is.
    pub(crate) shows_secrets: bool,
    /// Whether a helmfile lists the layers of values.
    pub(crate) are_layers_declared: bool,
}

/// A render for a release that need not exist.
pub(crate) struct Offline {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) info: PackageVersion,
    /// What the names of the package's files begin with in messages.
    pub(crate) root: String,
    pub(crate) rendered: Rendered,
}

/// A chart's random and clock functions give what they gave in `earlier`.
pub(crate) async fn render_offline(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    package: &str,
    request: &Request,
    options: &RenderOptions,
    earlier: Option<&Offline>,
) -> Result<Offline, Diagnostic> {
    let fetched = fetch_to_render(fetcher, sources, &locate(fetcher, package)?).await?;
    let offline = render_fetched(fetcher, sources, fetched, request, options, earlier).await?;
    if offline.rendered.documents.is_empty() {
        fetcher.warn(&[Diagnostic::warning(format!("`{package}` renders no objects"))], sources);
    }
    Ok(offline)
}

pub(crate) async fn render_fetched(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    fetched: Fetched,
    request: &Request,
    options: &RenderOptions,
    earlier: Option<&Offline>,
) -> Result<Offline, Diagnostic> {
    options.kube_version.as_deref().map_or(Ok(()), check_kube_version)?;
    let target = Target {
        name: options.name.clone().unwrap_or_else(|| fetched.info.name.clone()),
        namespace: fetcher.cluster.namespace(),
        kube_version: options.kube_version.as_deref().unwrap_or(DEFAULT_KUBE_VERSION).to_owned(),
        api_versions: [pkg_render::builtin_api_versions(), options.api_versions.clone()].concat(),
        revision: 1,
        is_upgrade: options.is_upgrade,
    };
    let (name, namespace) = (target.name.clone(), target.namespace.clone());
    let mut inputs = render_inputs(fetcher, sources, &fetched, request, target).await?;
    (inputs.raw, inputs.are_layers_declared) = (options.raw, options.are_layers_declared);
    (inputs.chart.include_crds, inputs.shows_secrets) = (options.include_crds, options.shows_secrets);
    inputs.chart.generated = earlier.and_then(|it| it.rendered.generated.clone()).unwrap_or_default();
    let root = fetched.package.files().display("");
    let rendered = fetcher.renderer.render(sources, fetched.package, inputs).await?;
    fetcher.warn(&rendered.warnings, sources);
    Ok(Offline { name, namespace, info: fetched.info, root, rendered })
}

pub(crate) fn offline_manifest(
    fetcher: &Fetcher,
    sources: &Sources,
    offline: &Offline,
) -> Result<Manifest, Diagnostic> {
    let release = ReleaseId::new(&offline.name, &offline.namespace)
        .map_err(|error| error.hint("--name sets the release's name"))?;
    checked_manifest(fetcher, sources, &offline.rendered, &release, None)
}

/// [`manifest_of`], with its warnings reported.
pub fn checked_manifest(
    fetcher: &Fetcher,
    sources: &Sources,
    rendered: &Rendered,
    release: &ReleaseId,
    catalog: Option<&pkg_plan::Discovery>,
) -> Result<Manifest, Diagnostic> {
    let mut warnings = Vec::new();
    let manifest = manifest_of(rendered, release, catalog, &mut warnings)?;
    fetcher.warn(&warnings, sources);
    Ok(manifest)
}

/// An empty version is a chart's default.
fn check_kube_version(text: &str) -> Result<(), Diagnostic> {
    if text.is_empty() || pkg_versions::Version::of_kubernetes(text).is_ok() {
        return Ok(());
    }
    let error = Diagnostic::error(format!("`{text}` is not a version of Kubernetes"));
    Err(error.hint(format!("write it as {DEFAULT_KUBE_VERSION}")))
}

/// Sorts rendered objects by their roles, and makes them fit to send.
pub fn manifest_of(
    rendered: &Rendered,
    release: &ReleaseId,
    catalog: Option<&pkg_plan::Discovery>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Manifest, Diagnostic> {
    // Kustomize, ytt and kubectl make nothing of Helm's annotations.
    let is_hook = |object: &Resource| rendered.generated.is_some() && object.annotation("helm.sh/hook").is_some();
    let (hooks, objects) = rendered.resources(&release.namespace)?.into_iter().partition(is_hook);
    Manifest { objects, hooks, kapp_config: rendered.kapp_config.clone() }.prepare(release, catalog, warnings)
}
