//! Finds and writes the manifests that refer to another, through the referrers API and through its fallback tag.

use bytes::Bytes;
use pkg_document::Diagnostic;
use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::remote::{Pages, Written};
use super::store::{Backend, Store};
use super::{attachment_tag, media_type_of, parse_manifest};
use crate::http::Request;
use crate::manifest::{Descriptor, OCI_INDEX, to_json};
use crate::{Digest, Result};

const MAX_REFERRERS: usize = 1000;

impl Store<'_> {
    /// The manifests whose `subject` is this one. Both places are read, because a registry that gained the API later
    /// may not list what was attached before.
    pub(crate) async fn referrers(&self, subject: Digest) -> Result<Vec<Digest>> {
        let mut referrers = self.referrers_by_api(subject).await?;
        for referrer in self.referrers_by_tag(subject).await? {
            if !referrers.contains(&referrer) {
                referrers.push(referrer);
            }
        }
        Ok(referrers)
    }

    pub(crate) async fn referrers_by_tag(&self, subject: Digest) -> Result<Vec<Digest>> {
        let Some(index) = self.tagged(&attachment_tag(subject, "")).await? else { return Ok(Vec::new()) };
        // By the specification, a tag that names no valid index lists nothing.
        let listed = parse_manifest(&index).map(|index| index.manifests).unwrap_or_default();
        within_limit(subject, listed.iter().map(|referrer| referrer.digest).collect())
    }

    /// The list is empty if the registry lacks the API. The specification has it answer 404 then, but registries and
    /// the proxies before them answer a path that they do not know in many other ways.
    pub(crate) async fn referrers_by_api(&self, subject: Digest) -> Result<Vec<Digest>> {
        let Backend::Remote(remote) = self.backend().await? else { return Ok(Vec::new()) };
        let request = |url: Url| Request::new(Method::GET, url).header(ACCEPT, HeaderValue::from_static(OCI_INDEX));
        let (mut referrers, mut pages) = (Vec::new(), Pages::from(remote.url(&format!("referrers/{subject}"))));
        while let Some(url) = pages.next()? {
            let response = remote.send(request(url)).await?;
            let lacks_api = match response.status.as_u16() {
                200 => parse_manifest(&response.body).is_err(),
                status => matches!(status, 400 | 401 | 403..=406 | 501),
            };
            if lacks_api && pages.is_first() {
                break;
            }
            let response = response.success()?;
            referrers.extend(parse_manifest(&response.body)?.manifests.iter().map(|referrer| referrer.digest));
            referrers = within_limit(subject, referrers)?;
            pages.follow(&response);
        }
        Ok(referrers)
    }

    /// Writes a manifest whose `subject` is given, and lists it under the fallback tag unless the registry lists it.
    pub(crate) async fn put_referrer(&self, subject: Digest, manifest: Bytes) -> Result<Written> {
        match self.offer_manifest(manifest.clone(), None).await? {
            Written::Stored if !self.referrers_by_api(subject).await?.contains(&Digest::of(&manifest)) => {
                self.list_under_tag(subject, &manifest).await.map(|()| Written::Stored)
            }
            written => Ok(written),
        }
    }

    async fn list_under_tag(&self, subject: Digest, manifest: &[u8]) -> Result<()> {
        let tag = attachment_tag(subject, "");
        let index = self.tagged(&tag).await?;
        if index.as_ref().is_some_and(|index| media_type_of(index).ok() != Some(OCI_INDEX)) {
            let error = Diagnostic::error(format!("{}:{tag} is not an index of referrers", self.repository));
            return Err(error.hint("delete that tag, or sign with `--format tag`"));
        }
        // Untyped, so that what other tools put there is kept.
        let index: Value = serde_json::from_slice(&index.unwrap_or_default()).unwrap_or_default();
        let mut entries = index["manifests"].as_array().cloned().unwrap_or_default();
        let parsed = parse_manifest(manifest)?;
        let descriptor = Descriptor::of(media_type_of(manifest)?, manifest);
        let mut entry = json!(Descriptor { annotations: parsed.annotations, ..descriptor });
        if entries.iter().any(|known| known["digest"] == entry["digest"]) {
            return Ok(());
        }
        if let Some(kind) = parsed.artifact_type.or(parsed.config.map(|config| config.media_type)) {
            entry["artifactType"] = kind.into();
        }
        entries.push(entry);
        let index = to_json(&json!({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": entries}));
        self.put_manifest(index.into(), Some(&tag)).await
    }
}

fn within_limit(subject: Digest, referrers: Vec<Digest>) -> Result<Vec<Digest>> {
    if referrers.len() > MAX_REFERRERS {
        return Err(Diagnostic::error(format!("{subject} is past the limit of {MAX_REFERRERS} referrers")));
    }
    Ok(referrers)
}
