//! Helm's provenance files: a chart's metadata and its archive's digest, clear-signed with OpenPGP.

use std::path::Path;

use pkg_document::{Diagnostic, FileSet, Sources, counted, yaml};

use super::openpgp::{self, Keyring, Refusal};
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
    let text = openpgp::verify(provenance, &keys).map_err(|refusal| refused(refusal, &keys, keyring))?;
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

fn refused(refusal: Refusal, keys: &Keyring, keyring: &Path) -> Diagnostic {
    match refusal {
        Refusal::NotClearSigned => Diagnostic::error("the provenance file is not a clear-signed OpenPGP message"),
        Refusal::TooManySignatures => Diagnostic::error(format!(
            "the provenance file is past the limit of {} signatures",
            openpgp::MAX_SIGNATURES
        )),
        Refusal::Unsupported(what) => {
            Diagnostic::error(format!("the provenance file's signature uses {what}, which is not supported"))
                .hint("sign the chart with `helm package --sign`")
        }
        Refusal::NoKey => {
            let error = format!("the provenance file's signature verifies with no key in {}", keyring.display());
            let error = Diagnostic::error(error).hint("it was signed with another or a revoked key, or was altered");
            match keys.unsupported() {
                0 => error,
                count => error.note(format!(
                    "{} of a kind that is not supported",
                    counted(count, "key there is", "keys there are")
                )),
            }
        }
    }
}

fn read_keyring(path: &Path) -> Result<Keyring> {
    Keyring::read(&FileSet::read_file(path)?).ok_or_else(|| {
        Diagnostic::error(format!("{} holds no OpenPGP public key", path.display()))
            .hint("write a keyring with `gpg --export`; GnuPG's own .kbx files are not supported")
    })
}
