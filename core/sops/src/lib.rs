//! Decrypts the YAML and JSON files that SOPS encrypted.
//!
//! SOPS encrypts each value and comment by itself with one data key, and stores that key, encrypted for each
//! recipient, in a top-level `sops` block. This crate replaces each ciphertext where it stands, so a line of the result
//! is the same line of the file. It writes no plaintext to disk, and no error quotes any.
//!
//! The MAC covers the values in their order. It does not cover comments, or the names of keys that are not encrypted.

mod cipher;
mod file;
mod keys;
mod mac;
mod metadata;
mod program;
mod rewrite;
mod shamir;

use pkg_document::Diagnostic;

use crate::file::File;
pub use crate::keys::Keys;
use crate::metadata::Metadata;

/// The content of an encrypted file.
#[derive(Clone, PartialEq, Eq)]
pub struct Decrypted {
    /// YAML without the `sops` block, in which each value is on its line of the encrypted file.
    ///
    /// There is one exception. SOPS drops the `---` of the first document, which ytt needs after a document's
    /// annotations. Putting it back moves the rest of that document down by one line.
    pub text: String,
    /// The values that were encrypted, in the file's order, each as text. Comments are not among them.
    pub secrets: Vec<String>,
}

impl std::fmt::Debug for Decrypted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Decrypted").finish_non_exhaustive()
    }
}

/// Whether SOPS encrypted this text. A text without ciphertext is not parsed.
pub fn is_encrypted(text: &str) -> bool {
    text.contains(cipher::PREFIX) && text.contains("sops") && Metadata::is_in(without_bom(text))
}

/// An error if the text has SOPS's ciphertext and nothing to decrypt it with, so that it would be taken as it stands.
/// A whole encrypted document inside another, for something in the cluster to decrypt, is no such case.
pub fn refuse_bare_ciphertext(name: &str, text: &str) -> Result<(), Diagnostic> {
    let Some(at) = text.find(cipher::PREFIX).filter(|_| !text.contains("lastmodified")) else { return Ok(()) };
    let line = text[..at].matches('\n').count() + 1;
    Err(damaged(format!("cannot decrypt {name}: line {line} is encrypted, but the file has no `sops` block")))
}

/// Decrypts `text` and checks its MAC. Messages call the file `name`.
///
/// The error's kind is [`MissingKey`](pkg_document::ErrorKind::MissingKey) if none of `keys` fits.
pub fn decrypt(name: &str, text: &str, keys: &Keys) -> Result<Decrypted, Diagnostic> {
    let decrypted = File::parse(without_bom(text)).and_then(|file| {
        let metadata = Metadata::read(file.text)?;
        let plaintexts = match keys.data_key(&metadata) {
            Some(key) => mac::decrypt_and_verify(&file, &metadata, &key)?,
            None => program::decrypt(&file, &metadata, keys)?,
        };
        Ok(rewrite::apply(&file, &plaintexts))
    });
    decrypted.map_err(|error| error.context(format!("cannot decrypt {name}")))
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The error for a file that is not as SOPS wrote it.
fn damaged(cause: impl Into<String>) -> Diagnostic {
    Diagnostic::error(cause)
        .note("the file was changed without `sops`, by hand or by a merge")
        .hint("restore the last good version, and make the change with `sops edit FILE`")
}
