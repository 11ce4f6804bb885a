//! A helmfile with the files beside it, on a host that has nothing else.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Output;

use pkg_document::{Diagnostic, FileSet, Sources};
use pkg_helmfile::{Command, EntryKind, Host, Options};
use pkg_sops::Keys;

use crate::go_templates::is_slow;
use crate::{files_in, report};

pub fn helmfile(text: &str) -> bool {
    if is_slow(text) {
        return false;
    }
    let (sources, host) = (Sources::new(), InMemory { files: files_in(text), keys: Keys::default() });
    let read = pkg_helmfile::read(Path::new("helmfile.yaml.gotmpl"), &Options::default(), &host, &sources);
    let Ok(helmfile) = read.map_err(|error| report(&sources, &error)) else { return false };
    helmfile.warnings.iter().for_each(|warning| _ = report(&sources, warning));
    assert!(helmfile.releases.iter().any(|release| release.selected), "no release is selected, and that is no error");
    true
}

struct InMemory {
    files: FileSet,
    keys: Keys,
}

fn text_of(path: &Path) -> &str {
    path.to_str().filter(|path| *path != ".").unwrap_or_default()
}

impl Host for InMemory {
    fn kind(&self, path: &Path) -> Result<Option<EntryKind>, Diagnostic> {
        Ok(EntryKind::of(&self.files, text_of(path)))
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, Diagnostic> {
        self.files.get(text_of(path)).map(|bytes| bytes.to_vec()).ok_or_else(|| Diagnostic::error("no such file"))
    }

    fn list(&self, directory: &Path) -> Result<Vec<String>, Diagnostic> {
        let names = self.files.under(text_of(directory)).filter_map(|(path, _)| path.split('/').next());
        Ok(names.map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn variable(&self, name: &str) -> Result<Option<String>, Diagnostic> {
        Ok((name == "HOME").then(|| "/home".to_owned()))
    }

    fn run(&self, command: &Command) -> Result<Output, Diagnostic> {
        panic!("it runs `{}`, which nobody has allowed", command.program)
    }

    fn keys(&self) -> &Keys {
        &self.keys
    }
}
