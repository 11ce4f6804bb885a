//! Holds what is fetched to the user's rules, before it is unpacked and whether or not it came from the cache.
//!
//! Every pull passes through here. The cache keeps signatures, never verdicts, so a change of key takes effect at once.

use std::path::Path;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use pkg_document::Diagnostic;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, StatusCode, Url};

use super::cosign::{Claim, Signatures};
use super::{Content, Store, only_layer, parse_manifest};
use crate::http::Request;
use crate::manifest::{CHART_CONFIG, CHART_LAYER, OLD_CHART_LAYER, to_json};
use crate::signature::key::PublicKey;
use crate::signature::provenance::{self, MAX_PROVENANCE_BYTES};
use crate::signature::rules::{Place, Rule, Signer};
use crate::urls::shown;
use crate::{Client, Digest, Result};

const PROVENANCE_LAYER: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";
const CACHE: &str = "signatures";

impl Client {
    /// `manifest` is the very bytes that are unpacked next; all else is reached from them by digest. Returns whether a
    /// rule asked for a signature.
    pub(crate) async fn admit(&self, store: &Store<'_>, manifest: &[u8], listed_by: Option<&Url>) -> Result<bool> {
        let (trust, digest) = (&self.settings().trust, Digest::of(manifest));
        let rules = trust.rules_for(&Place::of_repository(store.repository), listed_by)?;
        for rule in &rules {
            let verdict = match &rule.signer {
                Signer::Key(path) => self.check_signature(store, digest, path).await,
                Signer::Keyring(path) => check_provenance_layer(store, manifest, path).await,
            };
            verdict.map_err(|error| blame(rule, error))?;
        }
        trust.record(digest);
        Ok(!rules.is_empty())
    }

    /// Whether a rule covers what a chart repository lists at `place`.
    pub(crate) fn needs_signature(&self, place: &Place, listed_by: &Url) -> Result<bool> {
        Ok(!self.settings().trust.rules_for(place, Some(listed_by))?.is_empty())
    }

    /// Fetches a file over HTTP. `listed_by` is the chart repository whose index names it.
    pub(crate) async fn download_trusted(
        &self,
        url: Url,
        expected: Option<(Digest, &str)>,
        login: Option<HeaderValue>,
        listed_by: Option<&Url>,
    ) -> Result<Bytes> {
        let trust = &self.settings().trust;
        let rules = trust.rules_for(&Place::of_url(&url), listed_by)?;
        let content = self.download_unverified(url.clone(), expected, login.clone()).await?;
        for rule in rules {
            let Signer::Keyring(keyring) = &rule.signer else {
                let error =
                    Diagnostic::error(format!("{} is not in a registry, so cosign cannot sign it", shown(&url)));
                return Err(error.hint("a chart's provenance file is verified with --keyring"));
            };
            let digest = Digest::of(&content);
            self.check_provenance_file(&url, login.clone(), digest, keyring).await.map_err(|it| blame(rule, it))?;
            trust.record(digest);
        }
        Ok(content)
    }

    async fn check_signature(&self, store: &Store<'_>, digest: Digest, path: &Path) -> Result<()> {
        let key = PublicKey::read(path)?;
        let entry = format!("{}@{digest} {}", store.repository, key.hint());
        let cached = self.cached_signature(&entry).and_then(|claim| serde_json::from_slice::<Claim>(&claim).ok());
        if !cached.is_some_and(|claim| claim.proves(digest, &key)) {
            let claim = Signatures::search(store, digest).await.proof(digest, &key, &path.display().to_string())?;
            self.cache_entry(CACHE, &entry, &to_json(&claim));
        }
        Ok(())
    }

    async fn check_provenance_file(
        &self,
        archive: &Url,
        login: Option<HeaderValue>,
        digest: Digest,
        keyring: &Path,
    ) -> Result<()> {
        let name = percent_decode_str(archive.path().rsplit('/').next().unwrap_or_default()).decode_utf8_lossy();
        let check = |file: &[u8]| provenance::check(file, keyring, digest, |signed| name == signed);
        let entry = format!("{} {digest}", shown(archive));
        if self.cached_signature(&entry).is_some_and(|file| check(&file).is_ok()) {
            return Ok(());
        }
        let mut url = archive.clone();
        url.set_path(&format!("{}.prov", archive.path()));
        let response = self.send(&Request::new(Method::GET, url).header(AUTHORIZATION, login)).await?;
        if response.status == StatusCode::NOT_FOUND {
            return Err(no_provenance(&shown(archive)));
        }
        let file = response.success()?.body;
        check(&file)?;
        self.cache_entry(CACHE, &entry, &file);
        Ok(())
    }

    fn cached_signature(&self, entry: &str) -> Option<Bytes> {
        if self.settings().trust.is_auditing() { None } else { self.cached_entry(CACHE, entry) }
    }
}

/// Provenance covers the chart's layer and not the manifest, so the manifest must lead to that layer alone.
async fn check_provenance_layer(store: &Store<'_>, manifest: &[u8], keyring: &Path) -> Result<()> {
    let manifest = parse_manifest(manifest)?;
    if !manifest.manifests.is_empty() || manifest.config.as_ref().is_none_or(|it| it.media_type != CHART_CONFIG) {
        return Err(Diagnostic::error("it is not a Helm chart, so it has no signature that a keyring verifies"));
    }
    let chart = only_layer(&manifest, &[CHART_LAYER, OLD_CHART_LAYER])?.digest;
    let layer = only_layer(&manifest, &[PROVENANCE_LAYER]).ok().filter(|layer| layer.size <= MAX_PROVENANCE_BYTES);
    let file = store.get(layer.ok_or_else(|| no_provenance("the chart"))?.digest, Content::Config).await?;
    let is_name = |signed: &str| {
        let version = signed.strip_prefix(store.repository.name()).and_then(|rest| rest.strip_prefix('-'));
        version.is_some_and(|version| version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
    };
    provenance::check(&file, keyring, chart, is_name)
}

fn no_provenance(what: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} has no signature: its provenance file is missing"))
        .hint("its publisher signs it with `helm package --sign`")
}

fn blame(rule: &Rule, error: Diagnostic) -> Diagnostic {
    match rule.prefix.as_str() {
        "" => error,
        prefix => error.note(format!("`trust` in the config file asks for a signature on all under {prefix}")),
    }
}
