//! What must hold for any input to our parsers. A check panics if it does not.

// The files of `core/tree` take their clock and randomness from this crate, where both are fixed.
extern crate self as pkg_worker;

mod archives;
mod documents;
mod encrypted;
mod gitops;
mod go_templates;
mod helmfiles;
mod kubeconfigs;
mod objects;
mod passwords;
mod provenance;
#[path = "../../../core/document/tests/it/readers.rs"]
mod readers;
mod references;
mod renders;
mod requests;
mod responses;
mod scripts;
mod secrecy;
mod selectors;
mod settings;
#[allow(dead_code, reason = "only what renders one unit is checked")]
mod tree;
mod variables;
mod versions;
mod ytt_templates;

use pkg_document::{Diagnostic, FileSet, Sources};

// The product's files that the checks include look for these at the root of their crate, or of `pkg_worker`.
use go_templates::Offline as Host;
use pkg_bundle::Digest;
use tree::{DEFAULT_KUBE_VERSION, Result, envsubst, fields, files, index, job, kustomize, packages, repository};

pub use archives::archive;
pub use documents::{format, yaml};
pub use encrypted::sops;
pub use gitops::gitops;
pub use go_templates::gotemplate;
pub use helmfiles::helmfile;
pub use objects::objects;
pub use provenance::openpgp;
pub use references::reference;
pub use renders::{chart, kustomize, package};
pub use requests::request;
pub use responses::responses;
pub use scripts::starlark;
pub use selectors::selector;
pub use settings::set;
pub use variables::envsubst;
pub use versions::version;
pub use ytt_templates::ytt;

/// It tells whether the parser took the input.
pub type Check = fn(&str) -> bool;

/// Runs a check on the text that a file with these bytes holds. No parser sees one that is not UTF-8.
pub fn run(check: Check, input: &[u8]) -> bool {
    str::from_utf8(input).is_ok_and(|text| check(text.trim_start_matches('\u{feff}')))
}

/// Each line `-- PATH` begins a file. A path that no directory or archive could give is left out.
fn files_in(text: &str) -> FileSet {
    let mut files = FileSet::new("fuzz");
    for (path, content) in format!("\n{text}").split("\n-- ").skip(1).filter_map(|file| file.split_once('\n')) {
        if path.split('/').all(|part| !matches!(part, "" | "." | "..")) {
            files.insert(path, format!("{content}\n").as_bytes());
        }
    }
    files
}

/// Lines `--` divide the text. The parts that it lacks are empty.
fn parts_of<const N: usize>(text: &str) -> [&str; N] {
    let mut parts = text.splitn(N, "\n--\n");
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

/// Shows an error as a user would see it, which cuts the source at the error's positions.
fn report(sources: &Sources, error: &Diagnostic) -> String {
    error.report(sources).render(false)
}

fn assert_located(sources: &Sources, error: &Diagnostic) {
    let report = report(sources, error);
    assert!(sources.locate(error.origin()).is_some(), "this error has no line: {report}");
}
