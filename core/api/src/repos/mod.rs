//! Added sources: chart repositories, prefixes in registries and Carvel package repositories, each under a short name.

mod access;
mod index;
mod resolve;
mod search;
mod store;

use std::fmt;

use pkg_bundle::{ChartRepository, Login, Reference, Registry, Repository, Selector};
use pkg_document::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::Pkg;
use crate::error::Result;
pub(crate) use access::client_certificate;
pub use index::Indexed;
use resolve::CARVEL;
pub(crate) use resolve::CHART;
pub use search::Found;

/// How an added source lists and serves its packages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RepoKind {
    /// A classic Helm repository.
    Chart,
    /// A registry, or a prefix in one.
    Oci,
    /// An imgpkg bundle of `Package` documents.
    Carvel,
}

/// A source of packages that the user has added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Repo {
    /// What references call it, as in `NAME/package`.
    pub name: String,
    /// Where it is.
    pub url: String,
    /// How it is read.
    #[serde(rename = "type")]
    pub kind: RepoKind,
    #[serde(skip)]
    query: Query,
}

/// The query that a chart repository's URL was given with. It may hold an access key, so it is stored with the login.
#[derive(Clone, Default, PartialEq, Eq)]
struct Query(String);

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("hidden")
    }
}

impl fmt::Display for RepoKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Chart => "chart",
            Self::Oci => "oci",
            Self::Carvel => "carvel",
        })
    }
}

impl Repo {
    /// Without a kind, an HTTP URL is a chart repository, and a registry's reference with a tag or digest is Carvel's.
    pub fn new(name: &str, url: &str, kind: Option<RepoKind>) -> Result<Self> {
        Ok(Self::checked(name, url, kind)?)
    }

    /// The reference to `package`, which is `NAME[@RANGE]`, in the source at `url`. The source need not be added.
    pub fn reference(url: &str, package: &str) -> Result<String> {
        Ok(Self::spell_out(url, package)?)
    }

    pub(crate) fn spell_out(url: &str, package: &str) -> Result<String, Diagnostic> {
        if package.contains('/') {
            let error =
                Diagnostic::error(format!("`{package}` names a place of its own, and a repository is given too"));
            return Err(error.hint("write the package's bare name"));
        }
        Ok(format!("{}/{package}", Self::checked("source", url, None)?.prefix()))
    }

    fn checked(name: &str, url: &str, kind: Option<RepoKind>) -> Result<Self, Diagnostic> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !is_plain || !name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            let error = Diagnostic::error(format!("`{name}` cannot be a source's name"));
            return Err(error.hint("use letters and digits, with `-`, `_` or `.` between them"));
        }
        let kind = kind.unwrap_or_else(|| match bundle_reference(url) {
            _ if url.starts_with("http://") || url.starts_with("https://") => RepoKind::Chart,
            Ok((_, selector)) if selector != Selector::Stable => RepoKind::Carvel,
            _ => RepoKind::Oci,
        });
        let mut query = Query::default();
        let url = match kind {
            RepoKind::Chart => {
                let parts = ChartUrl::parse(url)?;
                if !parts.userinfo.is_empty() || url.contains('#') {
                    let error = Diagnostic::error("a repository's URL cannot hold a user, a password or a fragment");
                    return Err(error.hint("give `pkg repo add` a login with --username and --password-stdin"));
                }
                query = Query(parts.query);
                parts.plain
            }
            RepoKind::Oci => Registry::parse(url)?.to_string(),
            RepoKind::Carvel => {
                bundle_reference(url).map(|(repository, selector)| format!("{repository}{selector}"))?
            }
        };
        Ok(Self { name: name.to_owned(), url, kind, query })
    }

    /// What stands before `/NAME` in a reference that needs no added source.
    fn prefix(&self) -> String {
        match self.kind {
            RepoKind::Chart => format!("{CHART}{}", with_query(&self.url, &self.query.0)),
            RepoKind::Carvel => format!("{CARVEL}{}", self.url),
            RepoKind::Oci => format!("oci://{}", self.url.trim_start_matches("oci://")),
        }
    }
}

/// A chart repository's URL, with what may grant access set apart.
struct ChartUrl {
    /// What is printed and kept in release records, and what logins are stored under.
    plain: String,
    /// `user:password`, percent-encoded.
    userinfo: String,
    query: String,
}

impl ChartUrl {
    fn parse(url: &str) -> Result<Self, Diagnostic> {
        let url = url.split('#').next().unwrap_or(url);
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let (scheme, rest) = place.split_once("://").unwrap_or(("", place));
        let authority = rest.split('/').next().unwrap_or(rest);
        let (userinfo, rest) = authority.rfind('@').map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
        let plain = format!("{scheme}://{}", rest.trim_end_matches("/index.yaml").trim_end_matches('/'));
        ChartRepository::new(&plain, None)?;
        Ok(Self { plain, userinfo: userinfo.into(), query: query.into() })
    }
}

fn with_query(url: &str, query: &str) -> String {
    if query.is_empty() { url.to_owned() } else { format!("{url}?{query}") }
}

/// Reads a registry's reference, with or without `oci://`.
pub(crate) fn bundle_reference(url: &str) -> Result<(Repository, Selector), Diagnostic> {
    match Reference::parse(&if url.contains("://") { url.to_owned() } else { format!("oci://{url}") })? {
        Reference::Oci { repository, selector } => Ok((repository, selector)),
        _ => Err(Diagnostic::error("expected a bundle in a registry").hint("write oci://host/path:tag")),
    }
}

fn unknown(name: &str, repos: &[Repo]) -> Diagnostic {
    Diagnostic::error(format!("there is no source called `{name}`"))
        .suggest(name, repos.iter().map(|repo| &repo.name))
        .hint(format!("add it with `pkg repo add {name} URL`"))
}

impl Pkg {
    /// The added sources, in the order in which they were added.
    pub fn repos(&self) -> Result<Vec<Repo>> {
        self.config.read_repos()
    }

    /// Checks a source and its login, which is a user's name and a password, and adds it to the config file.
    /// A chart repository also keeps the [`Config`](crate::Config)'s certificates and `pass_credentials`.
    /// Only `replace` gives a name to another source. Returns whether the file changed.
    pub async fn add_repo(&self, repo: &Repo, login: Option<(&str, &str)>, replace: bool) -> Result<bool> {
        let (Query(query), repo) = (&repo.query, &Repo { query: Query::default(), ..repo.clone() });
        let check_name = |repos: &[Repo]| match repos.iter().find(|other| other.name == repo.name) {
            Some(other) if other != repo && !replace => {
                let error = Diagnostic::error(format!("the source `{}` is already {}", other.name, other.url));
                Err(error.hint("pass --force to replace it"))
            }
            _ => Ok(()),
        };
        check_name(&self.repos()?)?;
        let mut access = None;
        if repo.kind == RepoKind::Chart {
            // What Helm stored serves for the check, and is not copied.
            let checked = self.stored_access(&repo.url, query)?.with_query(query).updated(&self.config, login);
            self.client.chart_index(&checked.open(&repo.url)?).await?;
            let own = self.config.access_for(&repo.url)?.unwrap_or_default();
            access = Some((repo.url.as_str(), own.with_query(query).updated(&self.config, login)));
        } else {
            if let Some((username, password)) = login {
                let place = match repo.kind {
                    RepoKind::Carvel => bundle_reference(&repo.url)?.0.to_string(),
                    _ => repo.url.clone(),
                };
                self.client.login_for_source(&Registry::parse(&place)?, Login::password(username, password)).await?;
            }
            self.count_packages(repo).await?;
        }
        self.config.change_repos(access, |repos| {
            check_name(repos)?;
            match repos.iter_mut().find(|other| other.name == repo.name) {
                Some(other) => *other = repo.clone(),
                None => repos.push(repo.clone()),
            }
            Ok(())
        })
    }

    /// Forgets sources, and the passwords of those that are chart repositories. Releases from them are not affected.
    pub fn remove_repos(&self, names: &[String]) -> Result<()> {
        let removed = self.config.change_repos(None, |repos| {
            if let Some(name) = names.iter().find(|name| !repos.iter().any(|repo| repo.name == **name)) {
                return Err(unknown(name, repos));
            }
            repos.retain(|repo| !names.contains(&repo.name));
            Ok(())
        });
        removed.map(drop)
    }

    /// Fetches a source's list of packages anew, and returns how long it is. A registry has no such list.
    pub async fn update_repo(&self, name: &str) -> Result<Option<usize>> {
        let repos = self.repos()?;
        self.count_packages(repos.iter().find(|repo| repo.name == name).ok_or_else(|| unknown(name, &repos))?).await
    }

    async fn count_packages(&self, repo: &Repo) -> Result<Option<usize>> {
        Ok(match repo.kind {
            RepoKind::Chart => Some(self.client.chart_index(&self.chart_repository(&repo.url)?).await?.charts().len()),
            RepoKind::Carvel => Some(self.search_in(repo, "").await?.len()),
            RepoKind::Oci => None,
        })
    }
}
