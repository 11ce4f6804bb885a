//! Helm's provenance files: a chart's metadata and its archive's digest, clear-signed with OpenPGP.

use std::path::Path;

use pgp::composed::{CleartextSignedMessage, Deserializable, SignedPublicKey, SignedPublicSubKey};
use pgp::packet::SignatureType;
use pkg_document::{Diagnostic, FileSet, Sources, yaml};

use crate::{Digest, Result};

pub(crate) const MAX_PROVENANCE_BYTES: u64 = 1 << 20;

/// Checks a chart's archive against `ARCHIVE.prov`, as `helm verify` does. Returns the archive's digest.
pub fn verify_provenance(archive: &Path, keyring: &Path) -> Result<Digest> {
    let digest = Digest::of(&FileSet::read_file(archive)?);
    let provenance = FileSet::read_file(&archive.with_added_extension("prov"))
        .map_err(|error| error.hint("`helm package --sign` writes the provenance file"))?;
    let name = archive.file_name().unwrap_or_default();
    check(&provenance, keyring, digest, |signed| name == signed).map(|()| digest)
}

/// Checks that a key of the keyring vouches for `digest`, under a file name that `is_name` accepts.
pub(crate) fn check(provenance: &[u8], keyring: &Path, digest: Digest, is_name: impl Fn(&str) -> bool) -> Result<()> {
    let keys = read_keyring(keyring)?;
    if provenance.len() as u64 > MAX_PROVENANCE_BYTES {
        return Err(Diagnostic::error("the provenance file is past the limit of 1 MiB"));
    }
    let (message, _) = CleartextSignedMessage::from_armor(provenance)
        .map_err(|_| Diagnostic::error("the provenance file is not a clear-signed OpenPGP message"))?;
    if !keys.iter().any(|key| has_signed(key, &message)) {
        let error = format!("the provenance file's signature verifies with no key in {}", keyring.display());
        return Err(Diagnostic::error(error).hint("it was signed with another or a revoked key, or was altered"));
    }
    let text = message.signed_text().replace("\r\n", "\n");
    let sums = text.rsplit_once("\n...\n").map_or("", |(_, sums)| sums);
    let sums = yaml::parse_one(&Sources::new().add("provenance", sums)).unwrap_or_default();
    match sums["files"].fields().find(|(name, _)| is_name(name)) {
        Some((_, sum)) if sum.text() == digest.to_string() => Ok(()),
        Some((name, sum)) => Err(Diagnostic::error(format!("{name} does not match its signature"))
            .note(format!("{} was signed, and this is {digest}", sum.text()))),
        None => {
            let names: Vec<&str> = sums["files"].fields().map(|(name, _)| name).collect();
            let error = Diagnostic::error("the provenance file's signature is for another archive");
            Err(error.note(format!("it names [{}]", names.join(", "))))
        }
    }
}

fn has_signed(key: &SignedPublicKey, message: &CleartextSignedMessage) -> bool {
    let may_sign = |subkey: &&SignedPublicSubKey| {
        subkey.verify_bindings(&key.primary_key).is_ok()
            && subkey.signatures.iter().any(|binding| binding.key_flags().sign())
            && subkey.signatures.iter().all(|binding| binding.typ() != Some(SignatureType::SubkeyRevocation))
    };
    key.details.revocation_signatures.is_empty()
        && (message.verify(key).is_ok()
            || key.public_subkeys.iter().filter(may_sign).any(|subkey| message.verify(subkey).is_ok()))
}

/// A key that cannot be read, such as one of an unknown algorithm, hides no other.
fn read_keyring(path: &Path) -> Result<Vec<SignedPublicKey>> {
    let content = FileSet::read_file(path)?;
    let keys: Vec<SignedPublicKey> = match SignedPublicKey::from_reader_many(content.as_slice()) {
        Ok((keys, _)) => keys.flatten().collect(),
        Err(_) => Vec::new(),
    };
    if keys.is_empty() {
        let error = Diagnostic::error(format!("{} holds no OpenPGP public key", path.display()));
        return Err(error.hint("write a keyring with `gpg --export`; GnuPG's own .kbx files are not supported"));
    }
    Ok(keys)
}
