//! OpenPGP keyrings and clear-signed messages.

#[path = "../../../core/bundle/src/signature/openpgp/mod.rs"]
mod openpgp;

use self::openpgp::Keyring;
use crate::parts_of;

/// All that the seeds' keys have ever signed.
const SIGNED: &str = "name: web\n\n...\nfiles:\n  web-1.0.0.tgz: sha256:0eb3e36bfb24dcd9bb1d1bece1531216b59539a8fde17ee80224af0653c92aa3";

/// An armoured keyring, and a message.
pub fn openpgp(input: &str) -> bool {
    let [keys, message] = parts_of(input);
    let Some(keyring) = Keyring::read(keys.as_bytes()) else { return false };
    assert!(keyring.unsupported() < keys.len());
    let Ok(text) = openpgp::verify(message.as_bytes(), &keyring) else { return false };
    assert_eq!(text, SIGNED, "a signature verifies another text");
    true
}
