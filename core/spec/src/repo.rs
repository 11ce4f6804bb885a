//! Sources of packages: chart repositories, prefixes in registries, and Carvel package repositories.

use std::fmt;

use pkg_bundle::{ChartRepository, Reference, Registry, Repository, Selector};
use pkg_document::Diagnostic;
use pkg_report::Result;
use serde::{Deserialize, Serialize};

/// What a source that is spelled out begins with, as in `chart+https://host/charts/web@1`.
pub const CHART: &str = "chart+";
pub const CARVEL: &str = "carvel+";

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
    #[doc(hidden)]
    pub query: Query,
}

/// The query that a chart repository's URL was given with. It may hold an access key, so it is stored with the login.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Query(pub String);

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

    #[doc(hidden)]
    pub fn checked(name: &str, url: &str, kind: Option<RepoKind>) -> Result<Self, Diagnostic> {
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
    #[doc(hidden)]
    pub fn prefix(&self) -> String {
        match self.kind {
            RepoKind::Chart => format!("{CHART}{}", with_query(&self.url, &self.query.0)),
            RepoKind::Carvel => format!("{CARVEL}{}", self.url),
            RepoKind::Oci => format!("oci://{}", self.url.trim_start_matches("oci://")),
        }
    }
}

/// A chart repository's URL, with what may grant access set apart.
pub struct ChartUrl {
    /// What is printed and kept in release records, and what logins are stored under.
    pub plain: String,
    /// `user:password`, percent-encoded.
    pub userinfo: String,
    pub query: String,
}

impl ChartUrl {
    pub fn parse(url: &str) -> Result<Self, Diagnostic> {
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

pub fn with_query(url: &str, query: &str) -> String {
    if query.is_empty() { url.to_owned() } else { format!("{url}?{query}") }
}

/// Reads a registry's reference, with or without `oci://`.
pub fn bundle_reference(url: &str) -> Result<(Repository, Selector), Diagnostic> {
    match Reference::parse(&if url.contains("://") { url.to_owned() } else { format!("oci://{url}") })? {
        Reference::Oci { repository, selector } => Ok((repository, selector)),
        _ => Err(Diagnostic::error("expected a bundle in a registry").hint("write oci://host/path:tag")),
    }
}
