//! Adds, updates and removes sources.

use async_recursion::async_recursion as boxed;
use pkg_bundle::{Login, Registry};
use pkg_document::Diagnostic;
use pkg_report::Result;
use pkg_spec::{Query, Repo, RepoKind, bundle_reference};

use crate::Fetcher;
use crate::repos::access::{chart_repository, stored_access};
use crate::repos::resolve::unknown;
use crate::repos::store::{access_for, change_repos, repos};
use crate::search::search_in;

#[boxed]
pub async fn add_repo(fetcher: &Fetcher, repo: &Repo, login: Option<(&str, &str)>, replace: bool) -> Result<bool> {
    let (Query(query), repo) = (&repo.query, &mut repo.clone());
    repo.query = Query::default();
    let repo = &*repo;
    let check_name = |repos: &[Repo]| match repos.iter().find(|other| other.name == repo.name) {
        Some(other) if other != repo && !replace => {
            let error = Diagnostic::error(format!("the source `{}` is already {}", other.name, other.url));
            Err(error.hint("pass --force to replace it"))
        }
        _ => Ok(()),
    };
    check_name(&repos(fetcher)?)?;
    let mut access = None;
    if repo.kind == RepoKind::Chart {
        // What Helm stored serves for the check, and is not copied.
        let checked = stored_access(fetcher, &repo.url, query)?.with_query(query).updated(fetcher, login);
        fetcher.client.chart_index(&checked.open(&repo.url)?).await?;
        let own = access_for(&fetcher.settings, &repo.url)?.unwrap_or_default();
        access = Some((repo.url.as_str(), own.with_query(query).updated(fetcher, login)));
    } else {
        if let Some((username, password)) = login {
            let place = match repo.kind {
                RepoKind::Carvel => bundle_reference(&repo.url)?.0.to_string(),
                _ => repo.url.clone(),
            };
            fetcher.client.login_for_source(&Registry::parse(&place)?, Login::password(username, password)).await?;
        }
        count_packages(fetcher, repo).await?;
    }
    change_repos(&fetcher.settings, access, |repos| {
        check_name(repos)?;
        match repos.iter_mut().find(|other| other.name == repo.name) {
            Some(other) => *other = repo.clone(),
            None => repos.push(repo.clone()),
        }
        Ok(())
    })
}

pub fn remove_repos(fetcher: &Fetcher, names: &[String]) -> Result<()> {
    let removed = change_repos(&fetcher.settings, None, |repos| {
        if let Some(name) = names.iter().find(|name| !repos.iter().any(|repo| repo.name == **name)) {
            return Err(unknown(name, repos));
        }
        repos.retain(|repo| !names.contains(&repo.name));
        Ok(())
    });
    removed.map(drop)
}

#[boxed]
pub async fn update_repo(fetcher: &Fetcher, name: &str) -> Result<Option<usize>> {
    let repos = repos(fetcher)?;
    count_packages(fetcher, repos.iter().find(|repo| repo.name == name).ok_or_else(|| unknown(name, &repos))?).await
}

async fn count_packages(fetcher: &Fetcher, repo: &Repo) -> Result<Option<usize>> {
    Ok(match repo.kind {
        RepoKind::Chart => {
            Some(fetcher.client.chart_index(&chart_repository(fetcher, &repo.url)?).await?.charts().len())
        }
        RepoKind::Carvel => Some(search_in(fetcher, repo, "").await?.len()),
        _ => None,
    })
}
