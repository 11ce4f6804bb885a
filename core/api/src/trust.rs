//! Signs and verifies packages, and reads the config file's `trust`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pkg_bundle::{Digest, PrivateKey, Reference, Settings, Signer, Trust};
use pkg_document::{Diagnostic, Node, Sources};
use serde::Serialize;

use crate::Pkg;
use crate::engine::compute;
use crate::error::{Located, Result};
use crate::request::check_keys;

/// How a signature is stored in a registry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SignatureFormat {
    /// A Sigstore bundle that refers to the package, as cosign 3 writes.
    #[default]
    Bundle,
    /// A layer under the tag `sha256-….sig`, as cosign 2 writes.
    Tag,
}

/// What to verify a signature with.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Verifier {
    /// The rule of the config file's `trust` that covers the package.
    #[default]
    Policy,
    /// cosign's public key.
    Key(PathBuf),
    /// OpenPGP keys, for a chart's provenance file.
    Keyring(PathBuf),
}

/// A package that now has a signature.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Signed {
    /// The package, by its digest.
    pub reference: String,
    /// The digest that was signed.
    pub digest: String,
    /// False if the key had signed it in this format before.
    pub changed: bool,
}

/// A package whose signature is good.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// The package, as it was asked for.
    pub reference: String,
    /// The digest of the content that the signature covers.
    pub digest: String,
}

/// Reads the list of rules. Their paths are relative to the config file.
pub(crate) fn read_rules(rules: &Node, config_file: &Path) -> Result<Trust, Diagnostic> {
    let (mut trust, base) = (Trust::default(), config_file.parent().unwrap_or(config_file));
    for rule in rules.items() {
        check_keys(rule, "a rule of `trust`", &[("prefix", "string"), ("key", "string"), ("keyring", "string")])?;
        let (prefix, signer) = match (rule["prefix"].as_str(), rule["key"].as_str(), rule["keyring"].as_str()) {
            (Some(prefix), Some(key), None) => (prefix, Signer::Key(base.join(key))),
            (Some(prefix), None, Some(keyring)) => (prefix, Signer::Keyring(base.join(keyring))),
            _ => {
                let error = Diagnostic::error("a rule of `trust` needs a `prefix`, and either a `key` or a `keyring`");
                return Err(error.at(rule.origin));
            }
        };
        trust.add(prefix, signer, base).map_err(|error| error.at(rule["prefix"].origin))?;
    }
    Ok(trust)
}

impl Pkg {
    /// Signs a package in a registry with cosign's private key, and stores the signature beside it.
    pub async fn sign(&self, package: &str, key: &Path, password: &str, format: SignatureFormat) -> Result<Signed> {
        let reference = self.reference(package)?;
        let (Reference::Name { selector, .. } | Reference::Oci { selector, .. }) = &reference else {
            let error = Diagnostic::error(format!("`{reference}` is not in a registry, where signatures are kept"));
            return Err(error.hint("push it, and sign what `pkg push` names").into());
        };
        let repository = self.repository(&reference)?;
        let (key, password) = (key.to_owned(), password.to_owned());
        let key = compute(move || PrivateKey::read(&key, &password)).await?;
        let format = match format {
            SignatureFormat::Bundle => pkg_bundle::SignatureFormat::Bundle,
            SignatureFormat::Tag => pkg_bundle::SignatureFormat::Tag,
        };
        let pkg_bundle::Signed { digest, changed } = self.client.sign(&repository, selector, &key, format).await?;
        Ok(Signed { reference: format!("{repository}@{digest}"), digest: digest.to_string(), changed })
    }

    /// Checks a package's signature, and its content against what was signed.
    pub async fn verify(&self, package: &str, verifier: &Verifier) -> Result<Verified> {
        let (reference, sources) = (self.reference(package)?, Arc::new(Sources::new()));
        let digest = self.verified_digest(&sources, &reference, verifier).await.located(&sources)?;
        Ok(Verified { reference: reference.to_string(), digest: digest.to_string() })
    }

    /// It takes the way that an install takes, with a client that lets nothing pass unverified.
    async fn verified_digest(
        &self,
        sources: &Arc<Sources>,
        reference: &Reference,
        verifier: &Verifier,
    ) -> Result<Digest, Diagnostic> {
        let signer = match (reference, verifier) {
            (Reference::Path(archive), Verifier::Keyring(keyring)) if !archive.is_dir() => {
                return pkg_bundle::verify_provenance(archive, keyring);
            }
            (Reference::Path(_) | Reference::Git(_), _) => return Err(unsignable(reference)),
            (_, Verifier::Policy) => None,
            (_, Verifier::Key(path)) => Some(Signer::Key(path.clone())),
            (_, Verifier::Keyring(path)) => Some(Signer::Keyring(path.clone())),
        };
        let trust = self.config.trust.auditing(signer);
        let settings = Settings { trust: trust.clone(), ..self.client.settings().clone() };
        let auditor = self.fetching_with(settings);
        let digest = match reference {
            Reference::Name { selector, .. } | Reference::Oci { selector, .. } => {
                Some(auditor.client.pull(&self.repository(reference)?, selector).await?.digest)
            }
            _ => Digest::parse(&auditor.fetch(sources, reference).await?.info.digest).ok(),
        };
        digest.filter(|digest| trust.has_verified(*digest)).ok_or_else(|| unsignable(reference))
    }
}

fn unsignable(reference: &Reference) -> Diagnostic {
    Diagnostic::error(format!("`{reference}` has no signature to verify"))
        .hint("name a package in a registry, or a chart's archive with --keyring")
}
