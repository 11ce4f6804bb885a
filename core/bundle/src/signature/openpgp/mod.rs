//! The part of OpenPGP (RFC 9580) that verifies a clear-signed text against a keyring.
//!
//! This module reads the formats and decides which key may sign. The hashes and the mathematics come from other crates.

mod algorithms;
mod armor;
mod keyring;
mod packet;
mod signature;

pub(crate) use self::keyring::Keyring;
use self::signature::Signature;

/// Each signature hashes the whole text again.
pub(crate) const MAX_SIGNATURES: usize = 16;

#[derive(Debug, PartialEq)]
pub(crate) enum Refusal {
    NotClearSigned,
    TooManySignatures,
    /// With what the signature uses.
    Unsupported(String),
    NoKey,
}

/// Gives the text of a message that a key of the keyring has signed. It is only what the signature covers: its lines
/// have no spaces at their ends, and are divided by `\n`.
pub(crate) fn verify(message: &[u8], keyring: &Keyring) -> Result<String, Refusal> {
    let (lines, packets) = str::from_utf8(message).ok().and_then(armor::clear_signed).ok_or(Refusal::NotClearSigned)?;
    let bodies: Vec<&[u8]> =
        packet::packets(&packets).filter(|it| it.tag == packet::SIGNATURE).map(|it| it.body).collect();
    if bodies.len() > MAX_SIGNATURES {
        return Err(Refusal::TooManySignatures);
    }
    let (text, mut refusal) = (lines.join("\r\n"), Refusal::NotClearSigned);
    for body in bodies {
        let Some(signature) = Signature::read(body).filter(Signature::is_of_document) else { continue };
        match signature.digest_of_document(text.as_bytes()) {
            Ok(digest) if keyring.has_signed(&signature, &digest) => return Ok(lines.join("\n")),
            Ok(_) => refusal = Refusal::NoKey,
            Err(what) => refusal = Refusal::Unsupported(what),
        }
    }
    Err(refusal)
}
