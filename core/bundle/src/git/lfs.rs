//! Fetches the files that Git LFS keeps, by its batch API. The `git-lfs` program is not needed.

use std::path::Path;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use pkg_document::Diagnostic;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};

use super::parse::Pointer;
use super::program::Git;
use crate::archive::Budget;
use crate::disk::read_if_present;
use crate::http::Request;
use crate::urls::{parse_any_url, parse_url, shown};
use crate::{Client, Digest, GitSource, Login, Result, blocking};

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";

impl Client {
    /// `server` is the URL that the repository's `.lfsconfig` gives.
    pub(super) async fn fetch_lfs_object(
        &self,
        repository: &GitSource,
        server: Option<&str>,
        pointer: &Pointer,
    ) -> Result<Bytes> {
        if pointer.has_extension {
            return Err(Diagnostic::error("extensions of Git LFS are not supported"));
        }
        Budget::default().spend(pointer.size)?;
        if let Some(content) = self.cached_blob(pointer.digest) {
            return Ok(content);
        }
        let remote = parse_any_url(repository.url_with_user())?;
        let content = match (server, remote.to_file_path()) {
            (None, Ok(directory)) if remote.scheme() == "file" => read_object(&directory, pointer.digest)?,
            _ => {
                let request = self.ask_for_download(batch_url(&remote, server)?, pointer).await?;
                self.send(&request).await?.success()?.body
            }
        };
        pointer.digest.verify_or(&content, "the object", "push it again with `git lfs push --all`")?;
        self.cache_blob(pointer.digest, &content);
        Ok(content)
    }

    /// Asks the server where an object is, with Git's login if it wants one, and returns the request that fetches it.
    async fn ask_for_download(&self, url: Url, pointer: &Pointer) -> Result<Request> {
        let objects = [json!({"oid": pointer.digest.hex(), "size": pointer.size})];
        let body = json!({"operation": "download", "transfers": ["basic"], "objects": objects}).to_string();
        let batch = Request::new(Method::POST, url.clone()).body(MEDIA_TYPE, body.into());
        let batch = batch.header(ACCEPT, HeaderValue::from_static(MEDIA_TYPE));
        let (mut response, mut login) = (self.send(&batch).await?, None);
        if response.status == StatusCode::UNAUTHORIZED {
            let (client, mut batch) = (self.clone(), batch);
            let place = url.clone();
            login = blocking(move || Git::start(&client, &place)?.login_for(&place)).await?.and_then(|it| it.header());
            // A user in the URL would be sent as a second login.
            _ = batch.url.set_username("");
            response = self.send(&batch.header(AUTHORIZATION, login.clone())).await?;
        }
        let answer: Value = serde_json::from_slice(&response.success()?.body).unwrap_or_default();
        let (object, action) = (&answer["objects"][0], &answer["objects"][0]["actions"]["download"]);
        let Some(href) = action["href"].as_str() else {
            let reason = object["error"]["message"].as_str().unwrap_or("it gives no reason");
            let error = Diagnostic::error(format!("{} does not offer the object", shown(&url)));
            return Err(error.note(reason.replace(char::is_control, " ").chars().take(500).collect::<String>()));
        };
        let href = parse_url(href)?;
        if url.scheme() == "https" && href.scheme() != "https" {
            return Err(Diagnostic::error(format!("{} points to {}, which has no TLS", shown(&url), shown(&href))));
        }
        let login = login.or_else(|| user_as_login(&url)?.header());
        let login = login.filter(|_| href.origin() == url.origin() && object["authenticated"] != true);
        let mut request = Request::download(href, &pointer.digest.hex()[..12]).header(AUTHORIZATION, login);
        for (name, value) in action["header"].as_object().into_iter().flatten() {
            if let (Ok(name), Some(Ok(value))) = (name.parse::<HeaderName>(), value.as_str().map(str::parse)) {
                request.headers.insert(name, value);
            }
        }
        Ok(request)
    }
}

/// A token that is given as the user's name needs no password.
fn user_as_login(url: &Url) -> Option<Login> {
    (!url.username().is_empty()).then(|| Login::password(percent_decode_str(url.username()).decode_utf8_lossy(), ""))
}

/// The server is `REMOTE.git/info/lfs`. For a remote over SSH it is at the same host and path, over HTTPS.
fn batch_url(remote: &Url, server: Option<&str>) -> Result<Url> {
    let server = match (server, remote.scheme()) {
        (Some(server), _) => server.to_owned(),
        (None, scheme) => {
            let place = match scheme {
                "ssh" => format!("https://{}{}", remote.host_str().unwrap_or_default(), remote.path()),
                _ => remote.to_string(),
            };
            format!("{}.git/info/lfs", place.trim_end_matches(".git"))
        }
    };
    parse_url(&format!("{}/objects/batch", server.trim_end_matches('/')))
        .map_err(|error| error.context("the LFS server's URL"))
}

/// From a repository on disk, which may be bare.
fn read_object(repository: &Path, digest: Digest) -> Result<Bytes> {
    let hex = digest.hex();
    for directory in [".git/lfs/objects", "lfs/objects"] {
        if let Some(content) = read_if_present(&repository.join(directory).join(&hex[..2]).join(&hex[2..4]).join(&hex))?
        {
            return Ok(content.into());
        }
    }
    Err(Diagnostic::error(format!("{} does not hold the object", repository.display()))
        .hint("run `git lfs fetch` there"))
}
