//! One repository on a registry server: the requests of the OCI distribution specification.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use pkg_document::Diagnostic;
use reqwest::header::{ACCEPT, HeaderValue, LOCATION};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;

use crate::client::Server;
use crate::credentials::canonical_host;
use crate::http::{Request, Response};
use crate::manifest::{ACCEPTED, OCI_MANIFEST};
use crate::urls::shown;
use crate::{Bundle, Client, Digest, Result};

const MAX_TAGS: usize = 1_000_000;
const MAX_PAGES: usize = 20_000;
/// A registry that does not page its tags sends them all at once.
const MAX_TAG_PAGE_BYTES: u64 = 16 << 20;

pub(super) struct Remote<'a> {
    client: &'a Client,
    server: Arc<Server>,
    path: String,
    scope: String,
}

#[derive(Deserialize)]
struct TagPage {
    tags: Option<Vec<String>>,
}

/// What a registry says of a tag.
pub(super) enum Tagged {
    Manifest(Bytes),
    Absent,
    /// The user may not read the tag. It exists, or the registry does not tell.
    Forbidden(Diagnostic),
}

/// What became of a manifest that was sent.
#[must_use]
pub(crate) enum Written {
    Stored,
    /// The registry says that it has also listed it among its subject's referrers.
    Listed,
    /// The registry does not take this kind of manifest, though it may take another.
    TypeRefused(Diagnostic),
}

impl Written {
    pub(crate) fn done(self) -> Result<()> {
        if let Self::TypeRefused(refusal) = self { Err(refusal) } else { Ok(()) }
    }
}

/// Walks a list's pages. Only the `Link` header leads to the next one: ECR refuses a `last` that is not its own token.
pub(super) struct Pages {
    next: Option<Url>,
    seen: HashSet<Url>,
}

impl From<Url> for Pages {
    fn from(first: Url) -> Self {
        Self { next: Some(first), seen: HashSet::new() }
    }
}

impl Pages {
    /// A link back to a page that was read ends the list.
    pub(super) fn next(&mut self) -> Result<Option<Url>> {
        match self.next.take().filter(|url| self.seen.insert(url.clone())) {
            Some(url) if self.seen.len() > MAX_PAGES => {
                Err(Diagnostic::error(format!("{} is past the limit of {MAX_PAGES} pages", shown(&url))))
            }
            next => Ok(next),
        }
    }

    pub(super) fn is_first(&self) -> bool {
        self.seen.len() == 1
    }

    pub(super) fn follow(&mut self, response: &Response) {
        self.next = response.next_page();
    }
}

impl<'a> Remote<'a> {
    /// `actions` are those to ask a token for: `pull` or `pull,push`.
    pub(super) async fn open(client: &'a Client, host: &str, path: &str, actions: &str) -> Result<Self> {
        let official = canonical_host(host) == "docker.io" && !path.contains('/');
        let path = if official { format!("library/{path}") } else { path.into() };
        Ok(Self { client, server: client.server(host).await?, scope: format!("repository:{path}:{actions}"), path })
    }

    /// No page size is asked for, since a registry may cut the list to it without linking to the rest.
    pub(super) async fn tags(&self) -> Result<Option<Vec<String>>> {
        let first = self.url("tags/list");
        let (mut tags, mut pages) = (BTreeSet::new(), Pages::from(first.clone()));
        while let Some(url) = pages.next()? {
            let response = self.send(Request { limit: MAX_TAG_PAGE_BYTES, ..Request::new(Method::GET, url) }).await?;
            if response.status == StatusCode::NOT_FOUND && pages.is_first() {
                return Ok(None);
            }
            let response = response.success()?;
            let page: TagPage = serde_json::from_slice(&response.body)
                .map_err(|error| Diagnostic::error(format!("{} is not a list of tags: {error}", shown(&first))))?;
            tags.extend(page.tags.unwrap_or_default());
            if tags.len() > MAX_TAGS {
                return Err(Diagnostic::error(format!("{} is past the limit of {MAX_TAGS} tags", shown(&first))));
            }
            pages.follow(&response);
        }
        Ok(Some(tags.into_iter().collect()))
    }

    pub(super) async fn manifest(&self, digest: Digest) -> Result<Option<Bytes>> {
        self.fetch(self.manifest_request(Method::GET, &digest.to_string())).await
    }

    /// Artifactory answers 403 for a tag that does not exist, so the list of tags decides what that status means.
    pub(super) async fn tagged(&self, tag: &str) -> Result<Tagged> {
        let response = self.send(self.manifest_request(Method::GET, tag)).await?;
        let lacks_tag = |tags: Option<Vec<String>>| !tags.into_iter().flatten().any(|listed| listed == tag);
        Ok(match response.status {
            StatusCode::NOT_FOUND => Tagged::Absent,
            StatusCode::FORBIDDEN if self.tags().await.is_ok_and(lacks_tag) => Tagged::Absent,
            StatusCode::FORBIDDEN => Tagged::Forbidden(response.refusal()),
            _ => Tagged::Manifest(response.success()?.body),
        })
    }

    /// The digest that a tag names, if a `HEAD` tells. Docker Hub counts each `GET` of a manifest as a pull.
    pub(super) async fn digest_of(&self, tag: &str) -> Result<Option<Digest>> {
        let response = self.send(self.manifest_request(Method::HEAD, tag)).await?;
        let digest = response.header("docker-content-digest").filter(|_| response.status.is_success());
        Ok(digest.and_then(|digest| Digest::parse(digest).ok()))
    }

    /// What the user may not read is of no more use than what is absent.
    pub(super) async fn has_manifest(&self, digest: Digest) -> Result<bool> {
        match self.send(self.manifest_request(Method::HEAD, &digest.to_string())).await?.status {
            StatusCode::OK => Ok(true),
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN => Ok(false),
            // Only the answer to a `GET` has a body that gives the reason.
            _ => Ok(self.manifest(digest).await?.is_some()),
        }
    }

    /// `reference` is a tag or a digest.
    fn manifest_request(&self, method: Method, reference: &str) -> Request {
        Request::new(method, self.url(&format!("manifests/{reference}")))
            .header(ACCEPT, HeaderValue::from_static(ACCEPTED))
    }

    pub(super) async fn blob(&self, digest: Digest, name: Option<&str>) -> Result<Option<Bytes>> {
        let request = Request::download(self.url(&format!("blobs/{digest}")), "");
        self.fetch(Request { name: name.map(Into::into), ..request }).await
    }

    pub(super) async fn put(&self, bundle: &Bundle, tag: &str) -> Result<Written> {
        self.put_blob(&bundle.config, None).await?;
        self.put_blob(&bundle.layer, Some(bundle.file_name())).await?;
        self.put_manifest(tag, OCI_MANIFEST, bundle.manifest.clone()).await
    }

    /// `reference` is a tag or a digest.
    pub(super) async fn put_manifest(&self, reference: &str, media_type: &'static str, body: Bytes) -> Result<Written> {
        let request = Request::new(Method::PUT, self.url(&format!("manifests/{reference}")));
        let response = self.send(request.body(media_type, body)).await?;
        if refuses_type(&response) {
            return Ok(Written::TypeRefused(response.refusal()));
        }
        Ok(if response.success()?.header("oci-subject").is_some() { Written::Listed } else { Written::Stored })
    }

    pub(super) async fn put_blob(&self, content: &Bytes, name: Option<String>) -> Result<()> {
        let request = |url| Request {
            name: name.clone(),
            ..Request::new(Method::PUT, url).body("application/octet-stream", content.clone())
        };
        self.upload(Digest::of(content), request).await
    }

    pub(super) async fn has_blob(&self, digest: Digest) -> Result<bool> {
        Ok(self.send(Request::new(Method::HEAD, self.url(&format!("blobs/{digest}")))).await?.status.is_success())
    }

    /// Sends a blob unless it is there. `request` makes the request that carries it to a URL.
    pub(super) async fn upload(&self, digest: Digest, request: impl Fn(Url) -> Request) -> Result<()> {
        const SESSIONS: usize = 3;
        let mut session = 0;
        loop {
            session += 1;
            if self.has_blob(digest).await? {
                return Ok(());
            }
            let start = Request { body: Some(Bytes::new()), ..Request::new(Method::POST, self.url("blobs/uploads/")) };
            let started = self.send(start).await?.success()?;
            let location = started.header(LOCATION).and_then(|location| started.url.join(location).ok());
            let mut url = location
                .ok_or_else(|| Diagnostic::error(format!("{} gave no place to upload to", shown(&started.url))))?;
            url.query_pairs_mut().append_pair("digest", &digest.to_string());
            let response = self.send(request(url)).await?;
            // An upload that broke off, or whose answer was lost, spoils its session.
            if session == SESSIONS || !matches!(response.status.as_u16(), 400 | 404 | 416) {
                return response.success().map(drop);
            }
        }
    }

    async fn fetch(&self, request: Request) -> Result<Option<Bytes>> {
        let response = self.send(request).await?;
        if response.status == StatusCode::NOT_FOUND { Ok(None) } else { Ok(Some(response.success()?.body)) }
    }

    /// Any status is a result.
    pub(super) async fn send(&self, request: Request) -> Result<Response> {
        self.server.send(self.client, &self.path, &self.scope, request).await
    }

    pub(super) fn url(&self, rest: &str) -> Url {
        self.server.base.join(&format!("./{}/{rest}", self.path)).expect("a relative path joins any HTTP URL")
    }
}

/// The specification has no code for a media type that a registry does not take, so each says it in its own way.
fn refuses_type(response: &Response) -> bool {
    const SIGNS: [&str; 5] = ["manifest_invalid", "unsupported", "media type", "mediatype", "manifest class"];
    let says_so = |reason: &String| SIGNS.iter().any(|sign| reason.to_lowercase().contains(sign));
    response.status == StatusCode::UNSUPPORTED_MEDIA_TYPE
        || response.status.is_client_error() && response.reasons().iter().any(says_so)
}
