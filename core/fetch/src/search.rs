//! Finds packages in the added sources.

use async_recursion::async_recursion as boxed;
use pkg_bundle::Registry;
use pkg_document::{Diagnostic, Sources};
use pkg_report::{Event, Located, Result};
use pkg_spec::{Repo, RepoKind};
use serde::Serialize;

use crate::Fetcher;
use crate::carvel::carvel_repository;
use crate::repos::access::chart_repository;
use crate::repos::store::repos;

/// A package that a search found.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Found {
    /// `source/name`, as other commands take it.
    pub name: String,
    /// The highest that is not a pre-release, if there is one.
    pub version: String,
    /// The version of the application inside, where a chart states one; otherwise empty.
    pub app_version: String,
    /// Empty if the source gives none.
    pub description: String,
}

#[boxed]
pub async fn search(fetcher: &Fetcher, query: &str) -> Result<Vec<Found>> {
    let mut repos = repos(fetcher)?;
    if repos.is_empty() {
        return Err(Diagnostic::error("there are no sources to search").hint("add one with `pkg repo add`").into());
    }
    let mut query = query.trim();
    if let Some((source, rest)) = query.split_once('/')
        && repos.iter().any(|repo| repo.name == source)
    {
        repos.retain(|repo| repo.name == source);
        query = rest;
    }
    let query = query.to_lowercase();
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for repo in &repos {
        match search_in(fetcher, repo, &query).await {
            Ok(more) => found.extend(more),
            Err(error) => failures.push((repo, error)),
        }
    }
    if failures.len() == repos.len() {
        return Err(failures.swap_remove(0).1);
    }
    for (repo, error) in failures {
        let cause = error.reports().first().map(|report| report.message.as_str()).unwrap_or_default();
        fetcher.emit(Event::Warning(Diagnostic::warning(format!("`{}` is not searched: {cause}", repo.name)).into()));
    }
    found.sort_by_cached_key(|entry| {
        let name = entry.name.split_once('/').map_or("", |(_, name)| name).to_lowercase();
        (name != query, !query.split_whitespace().all(|word| name.contains(word)))
    });
    Ok(found)
}

pub(crate) async fn search_in(fetcher: &Fetcher, repo: &Repo, query: &str) -> Result<Vec<Found>> {
    let found = |name: &str, version: &str, app_version: &str, description: &str| Found {
        name: format!("{}/{name}", repo.name),
        version: version.to_owned(),
        app_version: app_version.to_owned(),
        description: description.to_owned(),
    };
    match repo.kind {
        RepoKind::Chart => {
            let repository = chart_repository(fetcher, &repo.url)?;
            let index = match fetcher.client.cached_chart_index(&repository) {
                Some(index) => index,
                None => fetcher.client.chart_index(&repository).await?,
            };
            let charts = index.search(query);
            Ok(charts.iter().map(|it| found(&it.name, &it.version, &it.app_version, &it.description)).collect())
        }
        RepoKind::Carvel => {
            let sources = Sources::new();
            let listing = carvel_repository(fetcher, &sources, &repo.url).await.located(&sources)?;
            Ok(listing.search(query).iter().map(|(name, version, about)| found(name, version, "", about)).collect())
        }
        _ => {
            let cannot_list = "a registry does not list its packages, so only a whole name finds one";
            let Ok(repository) = Registry::parse(&repo.url)?.repository(query) else {
                return Err(Diagnostic::error(cannot_list).into());
            };
            let versions = fetcher.client.versions(&repository).await.map_err(|error| error.note(cannot_list))?;
            let highest = versions.iter().find(|version| !version.is_prerelease()).or(versions.first());
            Ok(highest.map(|version| found(query, version.original(), "", "")).into_iter().collect())
        }
    }
}
