//! Tests against files that the real `sops` made.

mod damage;
mod formats;
mod keys;

use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_sops::{Decrypted, Keys};

fn path(name: &str) -> String {
    format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap()
}

fn decrypt(text: &str) -> Result<Decrypted, Diagnostic> {
    pkg_sops::decrypt("secrets.yaml", text, &Keys::from_text([sample("test-only-a.key")]))
}

fn documents(text: &str) -> Vec<Node> {
    yaml::parse(&Sources::new().add("test", text)).unwrap().documents
}
