//! Fetches what was published whole: in a registry, in a repository, or at a URL.

use std::path::Path;

use async_recursion::async_recursion as boxed;
use pkg_bundle::{Reference, Selector};
use pkg_document::{Diagnostic, Sources};
use pkg_spec::{CARVEL, CHART};
use pkg_versions::Version;

use crate::Fetcher;
use crate::carvel::{carvel_repository, fetch_carvel_package, relocate};
use crate::fetched::{Fetched, stem};
use crate::repos::access::chart_repository;

pub(crate) async fn fetch_published(
    fetcher: &Fetcher,
    sources: &Sources,
    reference: &Reference,
) -> Result<Fetched, Diagnostic> {
    match reference {
        Reference::Url(url) => {
            // The user and the query may be tokens.
            let name = url.split(['?', '#']).next().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
            let name = if url.matches('/').count() > 2 { name } else { "package" };
            let artifact = pkg_bundle::Package::from_archive(&fetcher.client.download(url, None).await?, name)?;
            Fetched::of_artifact(sources, artifact, stem(name), reference)
        }
        Reference::Source { source, name, selector } => fetch_listed(fetcher, sources, source, name, selector).await,
        Reference::Name { selector, .. } | Reference::Oci { selector, .. } => {
            pull_from_registry(fetcher, sources, reference, selector).await.map_err(|error| match reference {
                Reference::Name { name, .. } if !fetcher.is_confined() && Path::new(name).is_dir() => {
                    error.hint(format!("a bare name is looked up in the registry; for the directory, write ./{name}"))
                }
                _ => error,
            })
        }
        Reference::Path(_) | Reference::Git(_) => Err(Diagnostic::error(format!("`{reference}` is not published"))),
    }
}

async fn pull_from_registry(
    fetcher: &Fetcher,
    sources: &Sources,
    reference: &Reference,
    selector: &Selector,
) -> Result<Fetched, Diagnostic> {
    let repository = fetcher.repository(reference)?;
    let mut artifact = fetcher.client.pull(&repository, selector).await?;
    relocate(&fetcher.client, sources, &repository, &mut artifact.files).await?;
    let selector = remembered(selector, &artifact.metadata.version)?;
    let name = repository.name().to_owned();
    Fetched::of_artifact(sources, artifact, &name, &Reference::Oci { repository, selector })
}

/// Where no range was given, upgrades stay within the major version that was installed.
fn remembered(selector: &Selector, version: &str) -> Result<Selector, Diagnostic> {
    match Version::parse(version) {
        Ok(version) if *selector == Selector::Stable => Selector::parse(&version.major().to_string()),
        _ => Ok(selector.clone()),
    }
}

/// `source` is spelled out.
async fn fetch_listed(
    fetcher: &Fetcher,
    sources: &Sources,
    source: &str,
    name: &str,
    selector: &Selector,
) -> Result<Fetched, Diagnostic> {
    let reference = |version: &str| {
        let selector = remembered(selector, version)?;
        Ok::<_, Diagnostic>(Reference::Source { source: source.to_owned(), name: name.to_owned(), selector })
    };
    if let Some(url) = source.strip_prefix(CHART) {
        let chart = fetcher.client.pull_chart(&chart_repository(fetcher, url)?, name, selector).await?;
        let reference = reference(&chart.metadata.version)?;
        return Fetched::of_artifact(sources, chart, name, &reference);
    }
    let mut fetched = fetch_carvel_package(fetcher, sources, source.trim_start_matches(CARVEL), name, selector).await?;
    fetched.reference = reference(&fetched.info.version)?.to_string();
    Ok(fetched)
}

/// All versions of what a reference names, the highest first.
#[boxed]
pub async fn all_versions(
    fetcher: &Fetcher,
    sources: &Sources,
    reference: &Reference,
) -> Result<Vec<Version>, Diagnostic> {
    let Reference::Source { source, name, .. } = reference else {
        return fetcher.client.versions(&fetcher.repository(reference)?).await;
    };
    if let Some(url) = source.strip_prefix(CHART) {
        let entries = fetcher.client.chart_index(&chart_repository(fetcher, url)?).await?.versions(name)?;
        return Ok(entries.iter().filter_map(|entry| Version::parse(&entry.version).ok()).collect());
    }
    let listing = carvel_repository(fetcher, sources, source.trim_start_matches(CARVEL)).await?;
    Ok(listing.versions(name)?.into_iter().rev().map(|(version, _)| version).collect())
}
