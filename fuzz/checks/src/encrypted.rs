//! Files that SOPS encrypted, with the key of the seeds at hand.

use std::sync::LazyLock;

use pkg_document::Sources;
use pkg_sops::Keys;

use crate::report;

static KEYS: LazyLock<Keys> =
    LazyLock::new(|| Keys::from_text([include_str!("../../../core/sops/tests/samples/test-only-a.key")]));

pub fn sops(text: &str) -> bool {
    let is_encrypted = pkg_sops::is_encrypted(text);
    _ = pkg_sops::refuse_bare_ciphertext("fuzz.yaml", text);
    let decrypted = pkg_sops::decrypt("fuzz.yaml", text, &KEYS).map_err(|error| report(&Sources::new(), &error));
    let Ok(decrypted) = decrypted else { return false };
    assert!(is_encrypted, "it is decrypted, and does not count as encrypted");
    assert!(!pkg_sops::is_encrypted(&decrypted.text), "the result still has its `sops` block");
    true
}
