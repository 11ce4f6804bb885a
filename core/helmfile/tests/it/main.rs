//! Reads helmfiles from a temporary directory.

mod charts;
mod environments;
mod functions;
mod patches;
mod programs;
mod properties;
mod refusals;
mod releases;
mod secrets;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use pkg_document::{Diagnostic, Node, Sensitivity, Sources, yaml};
use pkg_helmfile::{Command, Content, EntryKind, Helmfile, Host, Machine, Options};
use pkg_render::Layer;
use pkg_sops::Keys;

const CHART: &str = "apiVersion: v2\nname: app\nversion: 1.0.0\n";

/// A directory with a chart `app`, which is also the host. Its environment and keys are not this machine's.
struct Tree {
    directory: tempfile::TempDir,
    machine: Machine,
    variables: HashMap<&'static str, &'static str>,
    options: Options,
    sources: Sources,
}

impl Tree {
    fn new(helmfile: &str) -> Self {
        let tree = Self {
            directory: tempfile::tempdir().unwrap(),
            machine: Machine::new(Keys::default()),
            variables: HashMap::new(),
            options: Options::default(),
            sources: Sources::new(),
        };
        tree.with("app/Chart.yaml", CHART).with("helmfile.yaml.gotmpl", helmfile)
    }

    /// A helmfile with one release `a` that has these further fields, in flow style.
    fn of_release(fields: &str) -> Self {
        Self::new(&format!("releases:\n- {{name: a, chart: ./app, {fields}}}\n"))
    }

    fn with(self, path: &str, text: &str) -> Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
        self
    }

    fn path(&self, path: &str) -> PathBuf {
        self.directory.path().join(path)
    }

    fn try_read(&self) -> Result<Helmfile, Diagnostic> {
        pkg_helmfile::read(&self.path("helmfile.yaml.gotmpl"), &self.options, self, &self.sources)
    }

    fn read(&self) -> Helmfile {
        self.try_read().unwrap_or_else(|error| panic!("{}", error.report(&self.sources)))
    }

    fn error(&self) -> String {
        self.try_read().unwrap_err().report(&self.sources).to_string()
    }

    fn selected(&self) -> Vec<String> {
        self.read().releases.iter().filter(|release| release.selected).map(|release| release.id.to_string()).collect()
    }

    fn warnings(&self) -> String {
        self.read().warnings.iter().map(|warning| format!("{warning}\n")).collect()
    }

    /// That of the first release which has any.
    fn content(&self) -> Content {
        self.read().releases.into_iter().find_map(|release| release.content).unwrap()
    }

    /// The same release's values and settings, merged.
    fn values(&self) -> Node {
        let content = self.content();
        let files = content.values.iter().map(|file| Layer::File {
            name: file.name.clone(),
            text: file.text.to_string(),
            sensitivity: Sensitivity::Public,
        });
        let layers: Vec<Layer> = files.chain(content.settings.iter().cloned().map(Layer::Set)).collect();
        pkg_render::merge_layers(&self.sources, &layers).unwrap()
    }
}

impl Host for Tree {
    fn kind(&self, path: &Path) -> Result<Option<EntryKind>, Diagnostic> {
        if path.starts_with(self.directory.path()) { self.machine.kind(path) } else { Ok(None) }
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, Diagnostic> {
        if path.starts_with(self.directory.path()) {
            self.machine.read(path)
        } else {
            Err(Diagnostic::error("outside"))
        }
    }

    fn list(&self, directory: &Path) -> Result<Vec<String>, Diagnostic> {
        self.machine.list(directory)
    }

    fn variable(&self, name: &str) -> Result<Option<String>, Diagnostic> {
        Ok(self.variables.get(name).map(ToString::to_string))
    }

    fn run(&self, command: &Command) -> Result<Output, Diagnostic> {
        assert!(self.options.allow_exec);
        self.machine.run(command)
    }

    fn keys(&self) -> &Keys {
        self.machine.keys()
    }
}

fn node(text: &str) -> Node {
    yaml::parse_one(&Sources::new().add("expected", text)).unwrap()
}

#[track_caller]
fn assert_says(said: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| said.contains(part)), "expected {parts:?} in:\n{said}");
}
