//! What must hold for any input to our parsers. A check panics if it does not.

mod archives;
mod documents;
mod go_templates;
#[path = "../../../core/document/tests/it/readers.rs"]
mod readers;
mod references;
mod scripts;
mod settings;
mod versions;
mod ytt_templates;

use pkg_document::{Diagnostic, Sources};

pub use archives::archive;
pub use documents::{format, yaml};
pub use go_templates::gotemplate;
pub use references::reference;
pub use scripts::starlark;
pub use settings::set;
pub use versions::version;
pub use ytt_templates::ytt;

/// It tells whether the parser took the input.
pub type Check = fn(&str) -> bool;

/// Runs a check on the text that a file with these bytes holds. No parser sees one that is not UTF-8.
pub fn run(check: Check, input: &[u8]) -> bool {
    str::from_utf8(input).is_ok_and(|text| check(text.trim_start_matches('\u{feff}')))
}

/// Shows an error as a user would see it, which cuts the source at the error's positions.
fn report(sources: &Sources, error: &Diagnostic) -> String {
    error.report(sources).render(false)
}

fn assert_located(sources: &Sources, error: &Diagnostic) {
    let report = report(sources, error);
    assert!(sources.locate(error.origin()).is_some(), "this error has no line: {report}");
}
