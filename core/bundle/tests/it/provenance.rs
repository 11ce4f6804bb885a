//! Keys and signatures of OpenPGP's version 6, which GnuPG cannot make. Those in `openpgp/` were made with rPGP.

use std::fs;

use pkg_bundle::{Digest, verify_provenance};
use pkg_document::Diagnostic;

use crate::fails;

const ARCHIVE: &[u8] = b"archive";
const SIGNED: [(&str, &str); 3] = [
    (include_str!("openpgp/ed25519.asc"), include_str!("openpgp/ed25519.prov")),
    (include_str!("openpgp/ed448.asc"), include_str!("openpgp/ed448.prov")),
    (include_str!("openpgp/subkey.asc"), include_str!("openpgp/subkey.prov")),
];

fn verify(keyring: &str, provenance: &str) -> Result<Digest, Diagnostic> {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name);
    fs::write(path("web-1.0.0.tgz"), ARCHIVE).unwrap();
    fs::write(path("web-1.0.0.tgz.prov"), provenance).unwrap();
    fs::write(path("keys.asc"), keyring).unwrap();
    verify_provenance(&path("web-1.0.0.tgz"), &path("keys.asc"))
}

#[test]
fn a_signature_verifies_with_its_own_key_and_text_only() {
    for (signer, (_, provenance)) in SIGNED.iter().enumerate() {
        for (index, (keyring, _)) in SIGNED.iter().enumerate() {
            assert_eq!(verify(keyring, provenance).ok(), (index == signer).then(|| Digest::of(ARCHIVE)));
            fails(verify(keyring, &provenance.replace("name: web", "name: wed")), "verifies with no key");
        }
    }
}

#[test]
fn files_that_windows_saved_and_keys_among_other_text_are_read() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', " \r\n"));
    let keyring = SIGNED.map(|(keyring, _)| keyring).join("\nThe next key:\n\n");
    for (_, provenance) in SIGNED {
        assert_eq!(verify(&saved(&keyring), &saved(provenance)).unwrap(), Digest::of(ARCHIVE));
    }
}

#[test]
fn what_stands_outside_the_signed_text_counts_for_nothing() {
    let (keyring, provenance) = SIGNED[0];
    let forged = "\n...\nfiles:\n  web-1.0.0.tgz: sha256:0000\n";
    assert_eq!(verify(keyring, &format!("{forged}{provenance}{forged}")).unwrap(), Digest::of(ARCHIVE));
    fails(verify(keyring, &provenance.replace("Hash: ", "Comment: trust me\nHash: ")), "not a clear-signed");
    let (unsigned, _) = provenance.split_once("-----BEGIN PGP SIGNATURE").unwrap();
    fails(verify(keyring, unsigned), "not a clear-signed");
    fails(verify(provenance, provenance), "holds no OpenPGP public key");
}
