//! Writes and finds cosign's signatures, in both of its formats.

use std::collections::HashSet;

use async_recursion::async_recursion as boxed;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use pkg_document::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Content, Store, Written, attachment_tag, media_type_of, parse_manifest};
use crate::manifest::{Descriptor, Manifest, OCI_MANIFEST, to_json};
use crate::signature::key::{PrivateKey, PublicKey, decoded};
use crate::{Client, Digest, Repository, Result, Selector};

const PAYLOAD: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const PAYLOAD_TYPE: &str = "cosign container image signature";
const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const STATEMENT: &str = "application/vnd.in-toto+json";
const PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const MAX_SIGNATURE_BYTES: u64 = 1 << 20;

/// How a signature is stored in a registry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SignatureFormat {
    /// A Sigstore bundle that refers to the package, as cosign 3 writes.
    #[default]
    Bundle,
    /// A layer under the tag `sha256-….sig`, as cosign 2 writes.
    Tag,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signed {
    pub digest: Digest,
    /// False if the key had signed it in this format before.
    pub changed: bool,
}

/// A statement about a digest, with a signature that is yet to be checked.
#[derive(Serialize, Deserialize)]
pub(super) struct Claim {
    format: SignatureFormat,
    payload: String,
    /// In base64.
    signature: String,
}

impl Claim {
    pub(super) fn proves(&self, digest: Digest, key: &PublicKey) -> bool {
        let signature = BASE64.decode(&self.signature).unwrap_or_default();
        key.verifies(&message(self.format, &self.payload), &signature) && self.is_about(digest)
    }

    fn is_about(&self, digest: Digest) -> bool {
        let payload: Value = serde_json::from_str(&self.payload).unwrap_or_default();
        match self.format {
            SignatureFormat::Tag => {
                let critical = &payload["critical"];
                critical["type"] == PAYLOAD_TYPE && critical["image"]["docker-manifest-digest"] == digest.to_string()
            }
            // An attestation has another predicate. That a key vouches for a scan's result is no approval.
            SignatureFormat::Bundle => {
                payload["predicateType"] == PREDICATE
                    && items(&payload["subject"]).any(|subject| subject["digest"]["sha256"] == digest.hex())
            }
        }
    }
}

/// What is signed: the payload itself, or DSSE's encoding of it with its type.
fn message(format: SignatureFormat, payload: &str) -> Vec<u8> {
    match format {
        SignatureFormat::Tag => payload.as_bytes().to_vec(),
        SignatureFormat::Bundle => {
            format!("DSSEv1 {} {STATEMENT} {} {payload}", STATEMENT.len(), payload.len()).into_bytes()
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The signatures that a repository has for one digest. One that cannot be read hides no other.
#[derive(Default)]
pub(super) struct Signatures {
    claims: Vec<Claim>,
    failures: Vec<Diagnostic>,
}

impl Signatures {
    /// Looks in all three places, whichever of them fail.
    pub(super) async fn search(store: &Store<'_>, digest: Digest) -> Self {
        let mut found = Self::default();
        if let Some(manifest) = store.tagged(&attachment_tag(digest, ".sig")).await.transpose() {
            found.add(store, manifest.and_then(|manifest| parse_manifest(&manifest))).await;
        }
        let mut seen = HashSet::new();
        // The list's own `artifactType` is no guide: cosign puts the config's type there.
        for listed in [store.referrers_by_api(digest).await, store.referrers_by_tag(digest).await] {
            for referrer in listed.map_err(|error| found.failures.push(error)).unwrap_or_default() {
                if seen.insert(referrer) {
                    let manifest = store.get(referrer, Content::Manifest).await;
                    found.add(store, manifest.and_then(|manifest| parse_manifest(&manifest))).await;
                }
            }
        }
        found
    }

    async fn add(&mut self, store: &Store<'_>, manifest: Result<Manifest>) {
        let layers = match manifest {
            Ok(manifest) => manifest.layers,
            Err(error) => return self.failures.push(error),
        };
        for layer in layers {
            if !matches!(layer.media_type.as_str(), PAYLOAD | BUNDLE) || layer.size > MAX_SIGNATURE_BYTES {
                continue;
            }
            match store.get(layer.digest, Content::Config).await {
                Ok(content) => self.claims.extend(claims_in(&layer, &content).unwrap_or_default()),
                Err(error) => self.failures.push(error),
            }
        }
    }

    /// The signature by `key`, or why there is none. `signer` is the key's name in messages.
    pub(super) fn proof(self, digest: Digest, key: &PublicKey, signer: &str) -> Result<Claim> {
        let is_unsigned = self.claims.is_empty();
        if let Some(failure) = self.failures.first().filter(|_| is_unsigned) {
            return Err(failure.clone().context(format_args!("cannot read the signatures of {digest}")));
        }
        if let Some(claim) = self.claims.into_iter().find(|claim| claim.proves(digest, key)) {
            return Ok(claim);
        }
        let error = match is_unsigned {
            true => Diagnostic::error(format!("{digest} has no signature, and needs one by {signer}"))
                .hint("its publisher signs it with `pkg sign` or `cosign sign`"),
            false => Diagnostic::error(format!("no signature of {digest} verifies with {signer}"))
                .hint("it was signed with another key, or was altered; ask its publisher"),
        };
        Err(self.failures.iter().take(3).fold(error, |error, failure| error.note(failure.message().to_owned())))
    }
}

fn claims_in(layer: &Descriptor, content: &[u8]) -> Option<Vec<Claim>> {
    if layer.media_type == PAYLOAD {
        let (payload, signature) =
            (str::from_utf8(content).ok()?.to_owned(), layer.annotations.get(SIGNATURE)?.clone());
        return Some(vec![Claim { format: SignatureFormat::Tag, payload, signature }]);
    }
    let bundle: Value = serde_json::from_slice(content).ok()?;
    let envelope = &bundle["dsseEnvelope"];
    let payload = String::from_utf8(decoded(&envelope["payload"])?).ok()?;
    // Sigstore allows one signature in an envelope.
    let signature = envelope["signatures"][0]["sig"].as_str()?.to_owned();
    Some(vec![Claim { format: SignatureFormat::Bundle, payload, signature }])
}

impl Client {
    /// Signs the digest that a selector stands for now. Other signatures are kept.
    ///
    /// A registry that refuses the media types of a Sigstore bundle gets the signature under a tag.
    #[boxed]
    pub async fn sign(
        &self,
        repository: &Repository,
        selector: &Selector,
        key: &PrivateKey,
        format: SignatureFormat,
    ) -> Result<Signed> {
        let client = self.with_deadline();
        let store = client.writer(repository);
        let (_, manifest) = store.find(selector).await?;
        let (digest, public) = (Digest::of(&manifest), key.public());
        let found = Signatures::search(&store, digest).await;
        let has = |format| found.claims.iter().any(|claim| claim.format == format && claim.proves(digest, &public));
        if has(format) {
            return Ok(Signed { digest, changed: false });
        }
        if format == SignatureFormat::Bundle {
            let Written::TypeRefused(_) = sign_as_bundle(&store, &manifest, key).await? else {
                return Ok(Signed { digest, changed: true });
            };
            self.warn("the registry refuses a Sigstore bundle, so the signature has the format `tag`".into());
            if has(SignatureFormat::Tag) {
                return Ok(Signed { digest, changed: false });
            }
        }
        sign_under_tag(&store, digest, key).await?;
        Ok(Signed { digest, changed: true })
    }
}

async fn sign_under_tag(store: &Store<'_>, digest: Digest, key: &PrivateKey) -> Result<()> {
    let name = match store.repository {
        Repository::Server { host, path } => format!("{host}/{path}"),
        Repository::Layout(_) => store.repository.name().to_owned(),
    };
    let image = json!({"docker-manifest-digest": digest});
    let critical = json!({"identity": {"docker-reference": name}, "image": image, "type": PAYLOAD_TYPE});
    let payload = to_json(&json!({"critical": critical, "optional": null}));
    let annotations = [(SIGNATURE.to_owned(), key.sign(&payload)?)].into();
    let layer = Descriptor { annotations, ..Descriptor::of(PAYLOAD, &payload) };
    store.put_blob(payload.into()).await?;
    store.add_layers(&attachment_tag(digest, ".sig"), vec![layer]).await
}

async fn sign_as_bundle(store: &Store<'_>, subject: &[u8], key: &PrivateKey) -> Result<Written> {
    const EMPTY: &[u8] = b"{}";
    let digest = Digest::of(subject);
    let statement = json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"digest": {"sha256": digest.hex()}, "annotations": {}}],
        "predicateType": PREDICATE,
        "predicate": {},
    })
    .to_string();
    let signature = key.sign(&message(SignatureFormat::Bundle, &statement))?;
    let bundle = to_json(&json!({
        "mediaType": BUNDLE,
        "verificationMaterial": {"publicKey": {"hint": key.public().hint()}},
        "dsseEnvelope": {"payload": BASE64.encode(&statement), "payloadType": STATEMENT, "signatures": [{"sig": signature}]},
    }));
    let manifest = to_json(&json!({
        "schemaVersion": 2,
        "mediaType": OCI_MANIFEST,
        "artifactType": BUNDLE,
        "config": Descriptor::of("application/vnd.oci.empty.v1+json", EMPTY),
        "layers": [Descriptor::of(BUNDLE, &bundle)],
        "subject": Descriptor::of(media_type_of(subject)?, subject),
        "annotations": {"dev.sigstore.bundle.content": "dsse-envelope", "dev.sigstore.bundle.predicateType": PREDICATE},
    }));
    store.put_blob(Bytes::from_static(EMPTY)).await?;
    store.put_blob(bundle.into()).await?;
    store.put_referrer(digest, manifest.into()).await
}
