//! One encrypted value: `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`.

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, Nonce};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkg_document::Value;

pub(crate) const PREFIX: &str = "ENC[AES256_GCM,";

pub(crate) type DataKey = [u8; 32];

/// What a ciphertext held.
pub(crate) enum Plaintext {
    Value(Value),
    /// The text after the `#`.
    Comment(String),
}

/// AES-GCM with the nonces of 32 bytes that SOPS uses.
pub(crate) struct Cipher(AesGcm<Aes256, U32>);

impl Cipher {
    pub(crate) fn new(key: &DataKey) -> Self {
        Self(AesGcm::new(key.into()))
    }

    /// `None` if the text is malformed, or was not encrypted with this key and `context`.
    pub(crate) fn decrypt(&self, text: &str, context: &str) -> Option<Plaintext> {
        let fields = text.strip_prefix(PREFIX)?.strip_suffix(']')?.strip_prefix("data:")?;
        let (data, fields) = fields.split_once(",iv:")?;
        let (nonce, fields) = fields.split_once(",tag:")?;
        let (tag, kind) = fields.split_once(",type:")?;
        let nonce: [u8; 32] = STANDARD.decode(nonce).ok()?.try_into().ok()?;
        let mut sealed = STANDARD.decode(data).ok()?;
        sealed.extend(STANDARD.decode(tag).ok()?);
        let bytes = self.0.decrypt(&Nonce::from(nonce), Payload { msg: &sealed, aad: context.as_bytes() }).ok()?;
        let text = String::from_utf8(bytes).ok()?;
        Some(Plaintext::Value(match kind {
            "comment" => return Some(Plaintext::Comment(text)),
            "str" | "bytes" | "time" => text.into(),
            "int" => Value::Int(text.parse().ok()?),
            "float" => Value::Float(text.parse().ok()?),
            "bool" => Value::Bool(text.to_ascii_lowercase().parse().ok()?),
            _ => return None,
        }))
    }
}

/// Whether a text is an encrypted comment. In a list, SOPS stores a comment as an item.
pub(crate) fn is_comment(text: &str) -> bool {
    text.starts_with(PREFIX) && text.ends_with(",type:comment]")
}
