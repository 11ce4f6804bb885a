//! Decrypts the items of a file, and checks its values against the MAC.

use std::rc::Rc;

use pkg_document::{Diagnostic, Value};
use sha2::{Digest, Sha256, Sha512};

use crate::cipher::{Cipher, DataKey, Plaintext};
use crate::damaged;
use crate::file::{File, Form, Item};
use crate::metadata::Metadata;

/// The plaintext of each of the file's items, or `None` for one that is not encrypted.
pub(crate) fn decrypt_and_verify(
    file: &File,
    metadata: &Metadata,
    key: &DataKey,
) -> Result<Vec<Option<Plaintext>>, Diagnostic> {
    let cipher = Cipher::new(key);
    let mut digest = Sha512::new();
    if metadata.mac_only_encrypted {
        // SOPS starts from this value, so that the setting cannot be switched on afterwards.
        digest.update(Sha256::digest("sops"));
    }
    let mut plaintexts = Vec::with_capacity(file.items.len());
    for item in &file.items {
        let plaintext = decrypt_item(item, metadata, &cipher)
            .map_err(|problem| damaged(format!("the {problem}, on line {}", file.line(item))))?;
        match &plaintext {
            Some(Plaintext::Value(value)) => digest.update(canonical(value)),
            None if item.form == Form::Value && !metadata.mac_only_encrypted => digest.update(canonical(&item.value)),
            _ => {}
        }
        plaintexts.push(plaintext);
    }
    match cipher.decrypt(&metadata.mac, &metadata.last_modified) {
        Some(Plaintext::Value(Value::Str(mac))) if mac == hex::encode_upper(digest.finalize()) => Ok(plaintexts),
        Some(_) => Err(damaged("its MAC does not match: a value was added, removed, moved or changed")),
        None => Err(damaged("its MAC cannot be read: `mac` or `lastmodified` in the `sops` block was changed")),
    }
}

fn decrypt_item(item: &Item, metadata: &Metadata, cipher: &Cipher) -> Result<Option<Plaintext>, &'static str> {
    if item.form != Form::Value {
        if !item.is_ciphertext() {
            return Ok(None);
        }
        // A comment belongs to one of the lists and maps around it, and YAML does not say to which.
        let mut paths = (0..=item.path.len()).rev().map(|length| context(&item.path[..length]));
        return match paths.find_map(|path| cipher.decrypt(item.text().trim_end(), &path)) {
            Some(comment @ Plaintext::Comment(_)) => Ok(Some(comment)),
            _ => Err("encrypted comment was changed or moved"),
        };
    }
    if !is_encrypted(item, metadata) {
        return Ok(None);
    }
    if !item.is_ciphertext() {
        return Err("MAC does not cover a value that is not encrypted");
    }
    match cipher.decrypt(item.text(), &context(&item.path)) {
        Some(value @ Plaintext::Value(_)) => Ok(Some(value)),
        _ => Err("encrypted value was changed or moved, or its key was renamed"),
    }
}

/// Whether SOPS would have encrypted a value. It leaves null and the empty string as they are.
pub(crate) fn is_encrypted(item: &Item, metadata: &Metadata) -> bool {
    let is_empty = item.value == Value::Null || item.value == Value::from("");
    !is_empty && metadata.encrypts(&item.path).unwrap_or_else(|| item.is_ciphertext())
}

/// The additional data that ties a ciphertext to its place.
fn context(path: &[Rc<str>]) -> String {
    path.join(":") + ":"
}

/// A value as the MAC takes it.
fn canonical(value: &Value) -> String {
    match value {
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Int(number) => number.to_string(),
        Value::Float(f64::INFINITY) => "+Inf".into(),
        Value::Float(f64::NEG_INFINITY) => "-Inf".into(),
        Value::Float(number) => number.to_string(),
        Value::Str(text) | Value::BigInt(text) => text.to_string(),
        Value::Null | Value::Seq(_) | Value::Map(_) => String::new(),
    }
}
