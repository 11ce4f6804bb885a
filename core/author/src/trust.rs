//! Signs and verifies packages.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::{Digest, PrivateKey, Reference, Settings, SignatureFormat, Signer};
use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{Fetcher, fetch, locate};
use pkg_report::{Located, Result};
use pkg_worker::compute;
use serde::Serialize;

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

#[boxed]
pub async fn sign(
    fetcher: &Fetcher,
    package: &str,
    key: &Path,
    password: &str,
    format: SignatureFormat,
) -> Result<Signed> {
    let reference = locate(fetcher, package)?;
    let (Reference::Name { selector, .. } | Reference::Oci { selector, .. }) = &reference else {
        let error = Diagnostic::error(format!("`{reference}` is not in a registry, where signatures are kept"));
        return Err(error.hint("push it, and sign what `pkg push` names").into());
    };
    let repository = fetcher.repository(&reference)?;
    let (key, password) = (key.to_owned(), password.to_owned());
    let key = compute(move || PrivateKey::read(&key, &password)).await?;
    let pkg_bundle::Signed { digest, changed } = fetcher.client.sign(&repository, selector, &key, format).await?;
    Ok(Signed { reference: format!("{repository}@{digest}"), digest: digest.to_string(), changed })
}

#[boxed]
pub async fn verify(fetcher: &Fetcher, package: &str, verifier: &Verifier) -> Result<Verified> {
    let (reference, sources) = (locate(fetcher, package)?, Arc::new(Sources::new()));
    let digest = verified_digest(fetcher, &sources, &reference, verifier).await.located(&sources)?;
    Ok(Verified { reference: reference.to_string(), digest: digest.to_string() })
}

/// It takes the way that an install takes, with a client that lets nothing pass unverified.
async fn verified_digest(
    fetcher: &Fetcher,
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
    let trust = fetcher.client.settings().trust.auditing(signer);
    let settings = Settings { trust: trust.clone(), ..fetcher.client.settings().clone() };
    let auditor = fetcher.with_client(settings);
    let digest = match reference {
        Reference::Name { selector, .. } | Reference::Oci { selector, .. } => {
            Some(auditor.client.pull(&fetcher.repository(reference)?, selector).await?.digest)
        }
        _ => Digest::parse(&fetch(&auditor, sources, reference).await?.info.digest).ok(),
    };
    digest.filter(|digest| trust.has_verified(*digest)).ok_or_else(|| unsignable(reference))
}

fn unsignable(reference: &Reference) -> Diagnostic {
    Diagnostic::error(format!("`{reference}` has no signature that a registry keeps"))
        .hint("name a package in a registry; for a chart's archive with a provenance file, pass --keyring")
}
