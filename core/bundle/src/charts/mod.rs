//! Classic Helm repositories: an `index.yaml` and archives, over HTTP.

mod index;
mod parse;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, ErrorKind, Remedy};
use pkg_net::is_loopback;
use pkg_versions::{Range, Version};
use reqwest::header::{AUTHORIZATION, ETAG, HeaderValue, IF_NONE_MATCH};
use reqwest::{StatusCode, Url};

pub use self::index::{ChartIndex, ChartVersion};
use crate::http::Request;
use crate::signature::{Place, check_identity};
use crate::urls::{parse_url, shown};
use crate::{Artifact, Client, Digest, Login, Package, Reference, Result, Selector, TlsFiles, blocking};

/// The cache's directory, which is renamed when the form of its entries changes.
const CACHE: &str = "chart-indexes-1";

#[derive(Clone, Debug)]
pub struct ChartRepository {
    /// Ends in `/`.
    base: Url,
    login: Option<Login>,
    passes_credentials: bool,
    tls: TlsFiles,
}

/// A cached index, with what tells whether the repository still serves it.
struct Stored {
    etag: String,
    source_digest: String,
    index: ChartIndex,
}

impl ChartRepository {
    /// The login is sent to the repository's own host only, wherever its index points.
    pub fn new(url: &str, login: Option<Login>) -> Result<Self> {
        let mut base = parse_url(url)?;
        if base.password().is_some() {
            let error = Diagnostic::error("a repository's URL cannot hold a password");
            return Err(error.hint("give the user's name and password apart from it"));
        }
        base.set_path(&format!("{}/", base.path().trim_end_matches("/index.yaml").trim_end_matches('/')));
        Ok(Self { base, login, passes_credentials: false, tls: TlsFiles::default() })
    }

    /// As Helm's `--pass-credentials`: the login also goes to the other hosts that the index names. It still follows
    /// no redirect to another host, and does not go from TLS to none.
    pub fn passing_credentials(self, passes_credentials: bool) -> Self {
        Self { passes_credentials, ..self }
    }

    /// Certificates for this repository, beside those of the client's settings.
    pub fn with_tls(self, tls: TlsFiles) -> Self {
        Self { tls, ..self }
    }

    /// As in Helm, a relative URL keeps the repository's query, which may hold an access key.
    fn join(&self, target: &str) -> Result<Url> {
        let joined = self
            .base
            .join(target)
            .map_err(|error| Diagnostic::error(format!("the index holds an invalid URL: {error}")))?;
        let mut url = parse_url(joined.as_str())?;
        if Url::parse(target).is_err() && url.origin() == self.base.origin() && url.query().is_none() {
            url.set_query(self.base.query());
        }
        Ok(url)
    }

    fn authorization(&self, client: &Client, url: &Url) -> Option<HeaderValue> {
        let login = self.login.as_ref().or(client.given_login(&self.base));
        let is_as_safe = url.scheme() == "https" || self.base.scheme() == "http" || is_loopback(url);
        let may_go = url.origin() == self.base.origin() || self.passes_credentials && is_as_safe;
        login.filter(|_| may_go).and_then(Login::header)
    }

    fn index_name(&self) -> String {
        format!("{}index.yaml", shown(&self.base))
    }
}

impl Client {
    /// The repository's index as it is now. An unchanged one is neither parsed nor, given an ETag, downloaded again.
    #[boxed]
    pub async fn chart_index(&self, repository: &ChartRepository) -> Result<ChartIndex> {
        self.for_url(repository.base.as_str())
            .with_tls(&repository.tls)
            .refresh_index(repository, self.stored_index(repository))
            .await
    }

    /// The index as it was last fetched, if it was.
    pub fn cached_chart_index(&self, repository: &ChartRepository) -> Option<ChartIndex> {
        self.stored_index(repository).map(|stored| stored.index)
    }

    /// An exact version, or an archive's digest, that was pulled before needs no network.
    #[boxed]
    pub async fn pull_chart(&self, repository: &ChartRepository, chart: &str, selector: &Selector) -> Result<Package> {
        let (client, stored) =
            (self.for_url(repository.base.as_str()).with_tls(&repository.tls), self.stored_index(repository));
        let is_fixed = match selector {
            Selector::Stable => false,
            Selector::Range(range) => range.exact().is_some(),
            Selector::Tag(_) | Selector::Digest(_) => true,
        };
        let is_cached =
            |entry: &ChartVersion| Digest::parse(&entry.digest).is_ok_and(|digest| self.cached_blob(digest).is_some());
        let known = stored.as_ref().filter(|_| is_fixed).and_then(|stored| find(&stored.index, chart, selector).ok());
        let entry = match known.filter(is_cached) {
            Some(entry) => entry,
            None => find(&client.refresh_index(repository, stored).await?, chart, selector)?,
        };
        if entry.deprecated {
            self.warn(format!("the chart {chart} is deprecated"));
        }
        let context = format!("cannot pull {chart} {}", entry.version);
        client.fetch_chart(repository, &entry).await.map_err(|error| error.context(context))
    }

    async fn fetch_chart(&self, repository: &ChartRepository, entry: &ChartVersion) -> Result<Package> {
        if entry.url.is_empty() {
            return Err(Diagnostic::error("the index gives no URL for it"));
        }
        let (package, is_signed) = if entry.url.starts_with("oci://")
            && let Reference::Oci { repository: home, selector } = Reference::parse(&entry.url)?
        {
            let selector = if selector == Selector::Stable { Selector::parse(&entry.version)? } else { selector };
            let package = self.for_repository(&home).pull_listed(&home, &selector, Some(&repository.base)).await?;
            (package, self.needs_signature(&Place::of_repository(&home), &repository.base)?)
        } else {
            let url = repository.join(&entry.url)?;
            let package = self.download_chart(repository, entry, &url).await?;
            (package, self.needs_signature(&Place::of_url(&url), &repository.base)?)
        };
        if is_signed {
            check_identity(&package, &entry.name, Version::parse(&entry.version).ok().as_ref())?;
        }
        Ok(package)
    }

    async fn download_chart(&self, repository: &ChartRepository, entry: &ChartVersion, url: &Url) -> Result<Package> {
        let (index, name) = (repository.index_name(), shown(url));
        let digest = Digest::parse(&entry.digest).ok();
        if digest.is_none() && !entry.digest.is_empty() {
            self.warn(format!("the digest that {index} gives for {name} is not SHA-256, so it is not checked"));
        }
        // Helm does not compare the two, so a repository's owner may not know of this.
        let hint = format!(
            "the archive has changed since {index} was written; its owner renews the index with `helm repo index`. \
             If you trust the archive, name it by its URL"
        );
        let (expected, login) = (digest.map(|digest| (digest, hint.as_str())), repository.authorization(self, url));
        let withholds_login = login.is_none() && repository.authorization(self, &repository.base).is_some();
        let archive = self.download_trusted(url.clone(), expected, login, Some(&repository.base)).await;
        let archive = archive.map_err(|error| match withholds_login && error.kind() == ErrorKind::Denied {
            true => error.hint("the repository's login goes to this other host only with --pass-credentials"),
            false => error,
        })?;
        let label = format!("{}@{}", entry.name, entry.version);
        let package = blocking(move || Package::from_archive(&archive, &label)).await?;
        if package.artifact == Artifact::Archive {
            return Err(Diagnostic::error(format!("{name} holds no Chart.yaml")));
        }
        Ok(package)
    }

    async fn refresh_index(&self, repository: &ChartRepository, stored: Option<Stored>) -> Result<ChartIndex> {
        let (url, name) = (repository.join("index.yaml")?, repository.index_name());
        let etag = stored.as_ref().filter(|stored| !stored.etag.is_empty()).and_then(|stored| stored.etag.parse().ok());
        let request = Request::download(url.clone(), &name).header(AUTHORIZATION, repository.authorization(self, &url));
        let response = self.send(&request.header(IF_NONE_MATCH, etag)).await?;
        let (etag, source_digest) =
            (response.header(ETAG).unwrap_or_default().to_owned(), Digest::of(&response.body).hex());
        let index = match (response.status, stored) {
            (StatusCode::NOT_MODIFIED, Some(stored)) => return Ok(stored.index),
            (StatusCode::OK, Some(stored)) if stored.source_digest == source_digest => stored.index,
            (StatusCode::OK, _) => blocking(move || ChartIndex::parse(&name, &response.body)).await?,
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
                return Err(response
                    .refusal()
                    .remedy(Remedy::Login, "give `pkg repo add` a user's name and password that it takes"));
            }
            _ => return Err(response.refusal().hint("check the repository's URL")),
        };
        self.cache_entry(
            CACHE,
            repository.base.as_str(),
            format!("{etag}\n{source_digest}\n{}", index.lines).as_bytes(),
        );
        Ok(index)
    }

    fn stored_index(&self, repository: &ChartRepository) -> Option<Stored> {
        let entry = self.cached_entry(CACHE, repository.base.as_str())?;
        let mut parts = str::from_utf8(&entry).ok()?.splitn(3, '\n').map(String::from);
        let (etag, source_digest, lines) = (parts.next()?, parts.next()?, parts.next()?);
        Some(Stored { etag, source_digest, index: ChartIndex { name: repository.index_name(), lines } })
    }
}

fn find(index: &ChartIndex, chart: &str, selector: &Selector) -> Result<ChartVersion> {
    let search = |matches: &dyn Fn(&ChartVersion) -> bool| {
        let missing = || Diagnostic::error(format!("{} does not list {chart}{selector}", index.name));
        index.versions(chart)?.into_iter().find(matches).ok_or_else(missing)
    };
    match selector {
        Selector::Stable => index.resolve(chart, &Range::stable()),
        Selector::Range(range) => index.resolve(chart, range),
        Selector::Tag(tag) => search(&|entry| entry.version.replace('+', "_") == *tag),
        Selector::Digest(digest) => search(&|entry| Digest::parse(&entry.digest).is_ok_and(|found| found == *digest)),
    }
}
