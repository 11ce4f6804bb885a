//! Renders a helmfile's releases without a cluster, as `helmfile template` does.

use std::sync::Arc;

use futures::{StreamExt, stream};
use pkg_document::{Diagnostic, Node, Sources};
use pkg_helmfile::{Helmfile, Release};
use pkg_pipeline::{RenderOptions, pick_objects, render_request};
use pkg_release::{Connector, SharedPackage};
use pkg_report::{Documents, Error, Located, Result};
use pkg_spec::{Amendment, Inputs, Request, Reuse};

use crate::StackOptions;
use crate::helmfile::{read_helmfile, request_of};
use crate::hooks::HookRunner;
use crate::packages::fetch_all;

pub async fn render_helmfile(
    connector: &Connector,
    stack: &StackOptions,
    inputs: &Inputs,
    options: &RenderOptions,
) -> Result<Documents> {
    if options.name.is_some() || !options.only_files.is_empty() {
        let error = Diagnostic::error("a release's name and --show-only are not supported with a helmfile");
        return Err(error.hint("choose releases with `--selector name=NAME`, and objects with --only").into());
    }
    // What is given lies over each release's own values, as with helmfile's flags.
    let mut amendment = inputs.read()?;
    amendment.inputs.reuse = Reuse::UserValues;
    let (fetcher, sources, mut documents) = (&connector.fetcher, &Arc::new(Sources::new()), Vec::new());
    for path in &stack.paths {
        let Helmfile { releases, hooks, warnings } =
            read_helmfile(fetcher, sources, path, stack, "template").await.located(sources)?;
        fetcher.warn(&warnings, sources);
        let hooks: Vec<_> = releases.iter().map(|release| release.hooks.clone()).chain(hooks).collect();
        let rendered = render_all(connector, releases, &amendment, options).await;
        HookRunner { fetcher, sources }.clean_up(&hooks).await;
        documents.extend(rendered?);
    }
    Ok(Documents(pick_objects(documents, options)?))
}

async fn render_all(
    connector: &Connector,
    releases: Vec<Release>,
    amendment: &Amendment,
    options: &RenderOptions,
) -> Result<Vec<Node>> {
    let with_request = |mut release: Release| {
        let (request, source) = request_of(release.content.take()?, &release.options);
        Some((release, request, source))
    };
    let releases: Vec<_> = releases.into_iter().filter_map(with_request).collect();
    let sources: Vec<_> = releases.iter().map(|(.., source)| Some(source)).collect();
    let packages = fetch_all(&connector.fetcher, &sources, true).await;
    let renders = releases.iter().zip(packages).map(|((release, request, _), package)| async move {
        let render = async {
            let Some(package) = package? else { return Ok(Vec::new()) };
            Box::pin(render_release(connector, release, request.clone(), &package, amendment, options)).await
        };
        render.await.map_err(|error: Error| error.context(format_args!("release `{}`", release.id.name)))
    });
    // Twice the cores keeps them busy while a slow release holds up the results of those after it.
    let results: Vec<Result<Vec<Node>>> = stream::iter(renders).buffered(2 * pkg_worker::cores()).collect().await;
    let errors = results.iter().filter_map(|result| result.as_ref().err().cloned());
    Error::join(errors).map_or_else(|| Ok(results.into_iter().flatten().flatten().collect()), Err)
}

async fn render_release(
    connector: &Connector,
    release: &Release,
    mut request: Request,
    package: &SharedPackage,
    amendment: &Amendment,
    options: &RenderOptions,
) -> Result<Vec<Node>> {
    let connector = release.id.namespace.as_deref().map_or(connector.clone(), |it| connector.in_namespace(it));
    let (sources, mut options) = (Arc::new(package.sources.fork()), options.clone());
    (options.name, options.only) = (Some(release.id.name.clone()), Vec::new());
    options.kube_version = options.kube_version.or(release.options.kube_version.clone());
    options.api_versions.extend(release.options.api_versions.iter().cloned());
    request.amend(amendment, &sources).located(&sources)?;
    render_request(&connector.fetcher, &sources, package.fetched.clone(), &request, &options).await.located(&sources)
}
