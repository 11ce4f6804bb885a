//! Which key must have signed what comes from where. A prefix is matched on whole segments, and the longest wins.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use percent_encoding::percent_decode_str;
use pkg_document::Diagnostic;
use reqwest::Url;

use crate::credentials::canonical_host;
use crate::urls::parse_url;
use crate::{Digest, Registry, Repository, Result};

/// A file that is read only when something has to be verified with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signer {
    /// cosign's public key.
    Key(PathBuf),
    /// OpenPGP keys, for Helm's provenance files.
    Keyring(PathBuf),
}

/// Without rules, everything is trusted.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    rules: Vec<Rule>,
    /// Present if nothing passes unverified. It collects what was verified.
    audit: Option<Arc<Mutex<Vec<Digest>>>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// As the user wrote it; empty for a rule that covers everything.
    pub(crate) prefix: String,
    pub(crate) signer: Signer,
    place: Option<Place>,
}

/// A location in one spelling, so that no other spelling of it escapes a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Registry(Vec<String>),
    Web(Vec<String>),
    Directory(PathBuf),
}

impl Trust {
    /// `prefix` is a registry as `--registry` takes it, or the URL of a chart repository. A relative directory is
    /// taken from `base`.
    pub fn add(&mut self, prefix: &str, signer: Signer, base: &Path) -> Result<()> {
        let place = if prefix.starts_with("https://") || prefix.starts_with("http://") {
            if matches!(signer, Signer::Key(_)) {
                let error = Diagnostic::error(format!("{prefix} is a URL, where cosign keeps no signatures"));
                return Err(error.hint("name a `keyring` for a chart repository, or write a registry as host/path"));
            }
            Place::of_url(&parse_url(prefix)?)
        } else {
            match Registry::parse(prefix)? {
                Registry::Server { host, prefix } => Place::Registry(segments(&host, &prefix)),
                Registry::Directory(path) if prefix.starts_with("oci://") => Place::of_directory(&path),
                Registry::Directory(_) if prefix.starts_with(['/', '.']) => Place::of_directory(&base.join(prefix)),
                // A rule that matches nothing would protect nothing, in silence.
                Registry::Directory(_) => {
                    let error = Diagnostic::error(format!("`{prefix}` is neither a registry nor a directory"));
                    return Err(error.hint("write oci://host/path, or begin a directory with / or ./"));
                }
            }
        };
        if self.rules.iter().any(|rule| rule.place.as_ref() == Some(&place)) {
            return Err(Diagnostic::error(format!("there are two rules for {prefix}")).hint("remove one"));
        }
        self.rules.push(Rule { prefix: prefix.into(), signer, place: Some(place) });
        Ok(())
    }

    /// Rules that also refuse what none of them covers, and use no cached signature. `signer` replaces them all.
    pub fn auditing(&self, signer: Option<Signer>) -> Self {
        let only = |signer| vec![Rule { prefix: String::new(), signer, place: None }];
        Self { rules: signer.map_or_else(|| self.rules.clone(), only), audit: Some(Arc::default()) }
    }

    /// Whether a client with these [auditing](Trust::auditing) rules has verified the digest.
    pub fn has_verified(&self, digest: Digest) -> bool {
        self.audit.as_ref().is_some_and(|seen| seen.lock().unwrap_or_else(PoisonError::into_inner).contains(&digest))
    }

    pub(crate) fn is_auditing(&self) -> bool {
        self.audit.is_some()
    }

    pub(crate) fn record(&self, digest: Digest) {
        if let Some(seen) = &self.audit {
            seen.lock().unwrap_or_else(PoisonError::into_inner).push(digest);
        }
    }

    /// The rules to meet. What a chart repository lists stays under its rule, wherever it is kept.
    pub(crate) fn rules_for(&self, place: &Place, listed_by: Option<&Url>) -> Result<Vec<&Rule>> {
        let lister = listed_by.map(Place::of_url).filter(|lister| !place.is_under(lister));
        let mut rules: Vec<&Rule> = [place].into_iter().chain(&lister).filter_map(|it| self.longest(it)).collect();
        rules.dedup_by(|a, b| a.signer == b.signer);
        if rules.is_empty() && self.is_auditing() {
            let error = Diagnostic::error("there is no key to verify it with");
            return Err(error.hint("pass --key or --keyring, or add a rule to `trust` in the config file"));
        }
        Ok(rules)
    }

    fn longest(&self, place: &Place) -> Option<&Rule> {
        let rules = self.rules.iter().filter(|rule| rule.place.as_ref().is_none_or(|prefix| place.is_under(prefix)));
        rules.max_by_key(|rule| rule.place.as_ref().map(Place::depth))
    }
}

impl Place {
    pub(crate) fn of_repository(repository: &Repository) -> Self {
        match repository {
            Repository::Server { host, path } => {
                let mut parts = segments(host, path);
                if parts.len() == 2 && parts[0] == "docker.io" {
                    parts.insert(1, "library".into());
                }
                Self::Registry(parts)
            }
            Repository::Layout(path) => Self::of_directory(path),
        }
    }

    /// The scheme does not count, so a rule for HTTPS holds for plain HTTP too.
    pub(crate) fn of_url(url: &Url) -> Self {
        Self::Web(segments(url.authority(), &percent_decode_str(url.path()).decode_utf8_lossy()))
    }

    /// Follows links, as far as the path exists.
    fn of_directory(path: &Path) -> Self {
        let real = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
        Self::Directory(path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned()))
    }

    fn is_under(&self, prefix: &Self) -> bool {
        match (self, prefix) {
            (Self::Registry(own), Self::Registry(prefix)) | (Self::Web(own), Self::Web(prefix)) => {
                own.starts_with(prefix)
            }
            (Self::Directory(own), Self::Directory(prefix)) => own.starts_with(prefix),
            _ => false,
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Registry(parts) | Self::Web(parts) => parts.len(),
            Self::Directory(path) => path.components().count(),
        }
    }
}

/// The host, without a user, a final dot or a usual port, and then the parts of the path.
fn segments(authority: &str, path: &str) -> Vec<String> {
    let url = Url::parse(&format!("https://{authority}")).ok();
    let name = url.as_ref().and_then(Url::host_str).unwrap_or(authority).trim_end_matches('.');
    let host = match url.as_ref().and_then(Url::port).filter(|port| *port != 80) {
        Some(port) => format!("{name}:{port}"),
        None => canonical_host(name).to_owned(),
    };
    [host].into_iter().chain(path.split('/').filter(|part| !part.is_empty()).map(String::from)).collect()
}
