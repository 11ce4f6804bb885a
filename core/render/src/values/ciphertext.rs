//! Finds SOPS ciphertext among the values that templates saw.

use pkg_document::{Diagnostic, Node};

/// Refuses values that still hold the ciphertext of a package's own file. Only the files that are given are decrypted.
pub(crate) fn check_ciphertext(values: &Node) -> Result<(), Diagnostic> {
    fn ciphertext(node: &Node) -> Option<&Node> {
        let own = node.text().starts_with("ENC[AES256_GCM,").then_some(node);
        own.or_else(|| node.fields().map(|(_, child)| child).chain(node.items()).find_map(ciphertext))
    }
    let mut others = values.fields().filter(|(key, _)| *key != "sops");
    match ciphertext(&values["sops"]["mac"]).and_then(|_| others.find_map(|(_, value)| ciphertext(value))) {
        Some(value) => {
            Err(Diagnostic::error("the package's own values are encrypted with SOPS, and would be used as ciphertext")
                .at(value.origin)
                .without_excerpt()
                .hint("give the file as values too, with -f or in `valuesFiles`, which decrypts it"))
        }
        None => Ok(()),
    }
}
