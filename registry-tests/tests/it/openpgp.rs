//! Provenance files that real GnuPG signs, with each kind of key that it makes.

use std::fs;

use pkg_bundle::Digest;
use tempfile::TempDir;

use crate::desk::{Desk, Said};

const VERIFY: &str = "pkg verify web-1.0.0.tgz --keyring keys.gpg";

/// A desk with a chart's archive, and a home for GnuPG, whose agent ends when that is removed.
struct Signer {
    desk: Desk,
    home: TempDir,
}

impl Signer {
    fn new() -> Self {
        let desk = Desk::offline();
        fs::write(desk.path("web-1.0.0.tgz"), "archive").unwrap();
        let digest = Digest::of(b"archive");
        let text = format!("keywords:\n- dashed\nname: web \t\n\n...\nfiles:\n  web-1.0.0.tgz: {digest}\n");
        fs::write(desk.path("text"), text).unwrap();
        Self { desk, home: tempfile::tempdir().unwrap() }
    }

    fn gpg(&self, arguments: &str) -> Said {
        let home = self.home.path().display();
        self.desk
            .run(&format!("gpg --homedir {home} --batch --yes --pinentry-mode loopback --passphrase '' {arguments}"))
    }

    /// Gives the new key's fingerprint.
    fn generate(&self, name: &str, algorithm: &str, usage: &str) -> String {
        self.gpg(&format!("--quick-generate-key {name} {algorithm} {usage} never"));
        self.fingerprints(name).remove(0)
    }

    /// That of the primary key, and then those of its subkeys.
    fn fingerprints(&self, name: &str) -> Vec<String> {
        let listed = self.gpg(&format!("--with-colons --list-keys ={name}")).all();
        listed.lines().filter_map(|line| Some(line.strip_prefix("fpr:")?.trim_matches(':').to_owned())).collect()
    }

    fn sign(&self, fingerprint: &str, flags: &str) {
        self.gpg(&format!("--local-user {fingerprint}! {flags} --output web-1.0.0.tgz.prov --clearsign text"));
    }

    /// Writes the keyring, and gives its bytes.
    fn export(&self, arguments: &str) -> Vec<u8> {
        self.gpg(&format!("--output keys.gpg --export {arguments}"));
        fs::read(self.desk.path("keys.gpg")).unwrap()
    }

    fn keyring(&self, parts: &[&[u8]]) {
        fs::write(self.desk.path("keys.gpg"), parts.concat()).unwrap();
    }

    fn is_refused(&self) {
        self.desk.fails(VERIFY).has(&["verifies with no key"]);
    }
}

#[test]
fn each_kind_of_key_verifies_what_it_signed_and_nothing_else() {
    let signer = Signer::new();
    let algorithms = ["rsa2048", "dsa2048", "ed25519", "nistp256", "nistp384", "nistp521", "secp256k1"];
    let keys = algorithms.map(|algorithm| signer.generate(algorithm, algorithm, "sign"));
    for key in &keys {
        signer.export("--armor");
        for flags in ["", "--digest-algo SHA512"] {
            signer.sign(key, flags);
            signer.desk.run(VERIFY);
        }
        let provenance = fs::read_to_string(signer.desk.path("web-1.0.0.tgz.prov")).unwrap();
        signer.export(&keys.iter().filter(|other| *other != key).cloned().collect::<Vec<_>>().join(" "));
        signer.is_refused();
        signer.export(key);
        signer.desk.run(VERIFY);
        fs::write(signer.desk.path("web-1.0.0.tgz.prov"), provenance.replace("dashed", "dashes")).unwrap();
        signer.is_refused();
    }
}

#[test]
fn a_subkey_signs_only_while_its_own_primary_key_vouches_for_it() {
    let signer = Signer::new();
    let (owner, other) = (signer.generate("owner", "ed25519", "cert"), signer.generate("other", "ed25519", "cert"));
    let (owner_alone, other_alone) = (signer.export(&owner), signer.export(&other));
    signer.gpg(&format!("--quick-add-key {owner} ed25519 sign never"));
    signer.sign(&signer.fingerprints("owner")[1], "");
    let whole = signer.export(&owner);
    signer.desk.run(VERIFY);

    let subkey = whole.strip_prefix(owner_alone.as_slice()).unwrap();
    signer.keyring(&[&other_alone, subkey]);
    signer.is_refused();

    let edit = |answers: &str| {
        fs::write(signer.desk.path("answers"), answers).unwrap();
        signer.gpg(&format!("--command-file answers --expert --edit-key {owner}"));
        signer.export(&owner)
    };
    let for_logging_in = edit("key 1\nchange-usage\ns\na\nq\nsave\n");
    assert_ne!(for_logging_in, whole);
    signer.is_refused();

    let revoked = edit("key 1\nrevkey\ny\n0\n\ny\nsave\n");
    signer.keyring(&[&whole, &revoked]);
    signer.is_refused();
}

#[test]
fn a_revoked_key_verifies_nothing_nor_do_its_subkeys() {
    let signer = Signer::new();
    let owner = signer.generate("owner", "ed25519", "sign");
    signer.gpg(&format!("--quick-add-key {owner} ed25519 sign never"));
    let (keys, before) = (signer.fingerprints("owner"), signer.export(&owner));
    let signed: Vec<Vec<u8>> = keys
        .iter()
        .map(|key| {
            signer.sign(key, "");
            signer.desk.run(VERIFY);
            fs::read(signer.desk.path("web-1.0.0.tgz.prov")).unwrap()
        })
        .collect();

    // GnuPG keeps a revocation for each key, with a colon that guards against importing it by mistake.
    let revocation = fs::read_to_string(signer.home.path().join(format!("openpgp-revocs.d/{owner}.rev"))).unwrap();
    fs::write(signer.desk.path("revocation"), revocation.replace(":-----BEGIN", "-----BEGIN")).unwrap();
    signer.gpg("--output revocation.gpg --dearmor revocation");
    let read = |name: &str| fs::read(signer.desk.path(name)).unwrap();
    let other = signer.generate("other", "ed25519", "sign");
    let (other, armoured) = (signer.export(&other), signer.export("--armor"));
    signer.gpg("--import revocation");
    let after = signer.export(&owner);
    for provenance in signed {
        fs::write(signer.desk.path("web-1.0.0.tgz.prov"), provenance).unwrap();
        let (binary, text) = (read("revocation.gpg"), read("revocation"));
        for parts in [&[&after[..]][..], &[&before, &after], &[&before, &other, &binary], &[&armoured, &text]] {
            signer.keyring(parts);
            signer.is_refused();
        }
    }
}

#[test]
fn what_is_not_supported_is_named() {
    let signer = Signer::new();
    let (usual, rare) =
        (signer.generate("usual", "rsa2048", "sign"), signer.generate("rare", "brainpoolP256r1", "sign"));
    signer.export("");
    signer.sign(&rare, "");
    signer.desk.fails(VERIFY).has(&["1 key there is of a kind that is not supported"]);
    signer.sign(&usual, "--digest-algo SHA1");
    signer.desk.fails(VERIFY).has(&["uses SHA-1, which is not supported"]);
    signer.sign(&usual, "--sig-notation !purpose@example.com=testing");
    signer.desk.fails(VERIFY).has(&["a critical subpacket of type 20"]);
    signer.sign(&usual, "--sig-notation purpose@example.com=testing");
    signer.desk.run(VERIFY);
}
