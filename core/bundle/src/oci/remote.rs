//! One repository on a registry server: the requests of the OCI distribution specification.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use pkg_document::Diagnostic;
use reqwest::header::{ACCEPT, HeaderValue, LINK, LOCATION};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;

use super::Server;
use super::manifest::{ACCEPTED, OCI_MANIFEST};
use crate::credentials::canonical_host;
use crate::http::{Request, Response, shown};
use crate::{Bundle, Client, Digest, Result};

const MAX_TAGS: usize = 1_000_000;
/// Some registries cut a list short without a `Link` header. A page this long is followed up to be sure.
const SUSPECT_PAGE: usize = 50;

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

impl<'a> Remote<'a> {
    /// `actions` are those to ask a token for: `pull` or `pull,push`.
    pub(super) async fn open(client: &'a Client, host: &str, path: &str, actions: &str) -> Result<Self> {
        let official = canonical_host(host) == "docker.io" && !path.contains('/');
        let path = if official { format!("library/{path}") } else { path.into() };
        Ok(Self { client, server: client.server(host).await?, scope: format!("repository:{path}:{actions}"), path })
    }

    pub(super) async fn tags(&self) -> Result<Option<Vec<String>>> {
        let first = self.url("tags/list?n=1000");
        let (mut tags, mut next) = (BTreeSet::new(), Some(first.clone()));
        while let Some(url) = next.take() {
            let response = self.send(Request::new(Method::GET, url)).await?;
            if response.status == StatusCode::NOT_FOUND && tags.is_empty() {
                return Ok(None);
            }
            let response = response.success()?;
            let page: TagPage = serde_json::from_slice(&response.body)
                .map_err(|error| Diagnostic::error(format!("{} is not a list of tags: {error}", shown(&first))))?;
            let (page, known) = (page.tags.unwrap_or_default(), tags.len());
            next = next_link(&response).or_else(|| {
                let mut url = first.clone();
                url.query_pairs_mut().append_pair("last", page.last().filter(|_| page.len() >= SUSPECT_PAGE)?);
                Some(url)
            });
            tags.extend(page);
            // A server that ignores paging repeats itself.
            next.take_if(|_| tags.len() == known);
            if tags.len() > MAX_TAGS {
                return Err(Diagnostic::error(format!("{} is past the limit of {MAX_TAGS} tags", shown(&first))));
            }
        }
        Ok(Some(tags.into_iter().collect()))
    }

    /// `reference` is a tag or a digest.
    pub(super) async fn manifest(&self, reference: &str) -> Result<Option<Bytes>> {
        let request = Request::new(Method::GET, self.url(&format!("manifests/{reference}")));
        self.fetch(request.header(ACCEPT, HeaderValue::from_static(ACCEPTED))).await
    }

    pub(super) async fn blob(&self, digest: Digest, name: Option<&str>) -> Result<Option<Bytes>> {
        let request = Request::download(self.url(&format!("blobs/{digest}")), "");
        self.fetch(Request { name: name.map(Into::into), ..request }).await
    }

    pub(super) async fn put(&self, bundle: &Bundle, tag: &str) -> Result<()> {
        self.put_blob(&bundle.config, None).await?;
        self.put_blob(&bundle.layer, Some(bundle.file_name())).await?;
        let request = Request::new(Method::PUT, self.url(&format!("manifests/{tag}")));
        self.send(request.body(OCI_MANIFEST, bundle.manifest.clone())).await?.success().map(drop)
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

    pub(super) async fn send(&self, request: Request) -> Result<Response> {
        self.server.send(self.client, &self.scope, request).await
    }

    pub(super) fn url(&self, rest: &str) -> Url {
        self.server.base.join(&format!("./{}/{rest}", self.path)).expect("a relative path joins any HTTP URL")
    }
}

pub(super) fn next_link(response: &Response) -> Option<Url> {
    let headers = response.headers.get_all(LINK).iter().filter_map(|header| header.to_str().ok());
    let mut links = headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
    let (target, _) = links.find(|(_, parameters)| parameters.contains("next"))?;
    response.url.join(target).ok()
}
