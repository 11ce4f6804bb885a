//! What can be tested without a server. The rest is in `registry-tests`.

mod archives;
mod charts;
mod git;
mod layout;
mod provenance;
mod references;
mod select;

use std::fmt::Debug;

use pkg_bundle::{Bundle, Metadata};
use pkg_document::{Diagnostic, FileSet};
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn files(entries: &[(&str, &str)]) -> FileSet {
    let mut files = FileSet::new("test");
    entries.iter().for_each(|(path, content)| files.insert(*path, content.as_bytes()));
    files
}

fn listing(files: &FileSet) -> Vec<(&str, &str)> {
    files.iter().map(|(path, content)| (path, str::from_utf8(content).unwrap())).collect()
}

fn metadata(version: &str) -> Metadata {
    Metadata { name: "app".into(), version: version.into(), description: "An app".into(), kind: "ytt".into() }
}

fn bundle(version: &str, content: &str) -> Bundle {
    Bundle::build(&files(&[("templates/a.yaml", content)]), metadata(version)).unwrap()
}

#[track_caller]
fn fails<T: Debug>(result: Result<T, Diagnostic>, expected: &str) {
    let said = result.unwrap_err().to_string();
    assert!(said.contains(expected), "expected `{expected}` in: {said}");
}
