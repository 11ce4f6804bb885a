//! cosign's key files: ECDSA on P-256 with SHA-256, the private half sealed with scrypt and NaCl's secretbox.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use crypto_secretbox::aead::{Aead, KeyInit};
use crypto_secretbox::{Nonce, XSalsa20Poly1305};
use pkg_document::{Diagnostic, FileSet};
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair, UnparsedPublicKey,
};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::Result;

/// What comes before the point in the DER of every public key on P-256.
const P256_HEADER: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
/// cosign's strongest setting, which takes 128 MiB.
const MAX_SCRYPT_COST: u64 = 1 << 17;

pub(crate) struct PublicKey {
    point: Vec<u8>,
}

pub struct PrivateKey(EcdsaKeyPair);

impl PublicKey {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let der = read_pem(path, &["PUBLIC KEY"], "public")?;
        let point = der.strip_prefix(P256_HEADER).ok_or_else(|| not_p256(path))?;
        Ok(Self { point: point.to_vec() })
    }

    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &self.point).verify(message, signature).is_ok()
    }

    /// How a Sigstore bundle names the key.
    pub(crate) fn hint(&self) -> String {
        BASE64.encode(Sha256::digest([P256_HEADER, self.point.as_slice()].concat()))
    }
}

impl PrivateKey {
    /// Reads a file that `cosign generate-key-pair` wrote.
    pub fn read(path: &Path, password: &str) -> Result<Self> {
        let sealed = read_pem(path, &["ENCRYPTED SIGSTORE PRIVATE KEY", "ENCRYPTED COSIGN PRIVATE KEY"], "private")?;
        let (cipher, nonce, content) = unlock(&sealed, password).ok_or_else(|| {
            Diagnostic::error(format!("{} is damaged, or is not encrypted as cosign encrypts keys", path.display()))
        })?;
        let der = cipher.decrypt(&nonce, content.as_slice()).map_err(|_| {
            Diagnostic::error(format!("the password does not open {}", path.display()))
                .hint("set COSIGN_PASSWORD to the key's password")
        })?;
        let pair = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &der, &SystemRandom::new());
        pair.map(Self).map_err(|_| not_p256(path))
    }

    pub(crate) fn public(&self) -> PublicKey {
        PublicKey { point: self.0.public_key().as_ref().to_vec() }
    }

    /// The signature in base64.
    pub(crate) fn sign(&self, message: &[u8]) -> Result<String> {
        let signature = self.0.sign(&SystemRandom::new(), message);
        signature.map(|it| BASE64.encode(it)).map_err(|_| Diagnostic::error("the system has no source of randomness"))
    }
}

/// The cipher that the password gives, with the nonce and the ciphertext.
fn unlock(sealed: &[u8], password: &str) -> Option<(XSalsa20Poly1305, Nonce, Vec<u8>)> {
    let sealed: Value = serde_json::from_slice(sealed).ok()?;
    let (kdf, cipher) = (&sealed["kdf"], &sealed["cipher"]);
    let cost = kdf["params"]["N"].as_u64().filter(|cost| cost.is_power_of_two() && *cost <= MAX_SCRYPT_COST)?;
    let is_known = kdf["name"] == "scrypt" && cipher["name"] == "nacl/secretbox";
    if !is_known || kdf["params"]["r"] != 8 || kdf["params"]["p"] != 1 {
        return None;
    }
    let nonce: [u8; 24] = decoded(&cipher["nonce"])?.try_into().ok()?;
    let mut key = [0; 32];
    let parameters = scrypt::Params::new(cost.ilog2() as u8, 8, 1, key.len()).ok()?;
    scrypt::scrypt(password.as_bytes(), &decoded(&kdf["salt"])?, &parameters, &mut key).ok()?;
    Some((XSalsa20Poly1305::new(&key.into()), nonce.into(), decoded(&sealed["ciphertext"])?))
}

/// The bytes that a JSON string holds in base64.
pub(crate) fn decoded(text: &Value) -> Option<Vec<u8>> {
    BASE64.decode(text.as_str()?).ok()
}

fn read_pem(path: &Path, labels: &[&str], half: &str) -> Result<Vec<u8>> {
    let block = pem::parse(FileSet::read_file(path)?).ok().filter(|block| labels.contains(&block.tag()));
    block.map(|block| block.contents().to_vec()).ok_or_else(|| {
        Diagnostic::error(format!("{} is not a {half} key of cosign's", path.display()))
            .note(format!("such a file begins with -----BEGIN {}-----", labels[0]))
            .hint("`cosign generate-key-pair` writes cosign.key, which signs, and cosign.pub, which verifies")
    })
}

fn not_p256(path: &Path) -> Diagnostic {
    Diagnostic::error(format!("{} is not an ECDSA key on P-256, and no other kind is supported", path.display()))
}
