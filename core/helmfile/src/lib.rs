//! Reads a helmfile, as helmfile 1 does, into a list of releases.
//!
//! This crate renders no chart, fetches nothing and contacts no cluster. Files, variables, programs and keys come
//! through a [`Host`]. For each release with [`Content`], the caller:
//!
//! 1. gets the [`Chart`], and adds each ad-hoc dependency with [`add_dependency`];
//! 2. renders it with [`Patches::base_values`], then the values, then the settings;
//! 3. passes the objects through [`Patches::apply`], then through [`PostRenderer::run`].

mod chart;
mod chart_files;
mod deploy_options;
mod environment;
mod expand;
mod hooks;
mod host;
mod id;
mod inherit;
mod merge;
mod needs;
mod nested;
mod patches;
mod paths;
mod reader;
mod release;
mod schema;
mod selector;
mod settings;
mod state;
mod template;
mod text;
mod values;

use std::path::{Path, PathBuf};

use pkg_document::{Budget, Diagnostic, Sources};

pub use crate::chart::{Chart, Dependency, Login, Repository};
pub use crate::chart_files::{add_dependency, load_chart};
pub use crate::deploy_options::DeployOptions;
pub use crate::hooks::{Event, HookLog, Hooks, PostRenderer};
pub use crate::host::{Command, EntryKind, Host, Machine};
pub use crate::id::ReleaseId;
pub use crate::patches::Patches;
use crate::reader::Reader;
pub use crate::release::{Content, Release};
pub use crate::selector::Selectors;
pub use crate::values::YamlFile;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How deep helmfiles may nest, and release templates may inherit.
pub const MAX_DEPTH: usize = 32;
/// How many helmfiles and bases one run may read. A file counts each time that it is read.
pub const MAX_FILES: usize = 10_000;
/// How many releases all the helmfiles of a run may declare.
pub const MAX_RELEASES: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Without one, the environment is `default`.
    pub environment: Option<String>,
    /// Each as one `--selector`: `K=V` or `K!=V`, with commas between those that must all hold.
    pub selectors: Vec<String>,
    /// Also selects what the selected releases need, to any depth.
    pub include_needs: bool,
    /// Each as one `--state-values-set`: `PATH=VALUE`, with commas between several.
    pub state_values: Vec<String>,
    /// Replaces the namespace of every release.
    pub namespace: Option<String>,
    /// Whether hooks, post-renderers, `exec` and `envExec` may run.
    pub allow_exec: bool,
    /// What hooks see as `.HelmfileCommand`: `template`, `diff`, `apply`, `status` or `destroy`.
    pub command: String,
    /// Leaves every [`Release::content`] out, for a command that renders nothing.
    pub skip_content: bool,
}

#[derive(Clone, Debug)]
pub struct Helmfile {
    /// Every release, selected or not. Those of a nested helmfile come before those of the file that lists it.
    pub releases: Vec<Release>,
    /// The top-level hooks of each file that has a selected release. Only [`Event::Cleanup`] is left to run.
    pub hooks: Vec<Hooks>,
    pub warnings: Vec<Diagnostic>,
}

/// The helmfile that `path` is by its name, or that the directory at `path` holds. It looks at this machine's files.
pub fn find(path: &Path) -> Option<PathBuf> {
    let is_named = path.file_name().is_some_and(|name| nested::NAMES.iter().any(|known| name == *known));
    if is_named && path.exists() {
        return Some(path.to_owned());
    }
    nested::NAMES.iter().map(|name| path.join(name)).find(|path| path.exists())
}

/// Reads the helmfile at `path`, or each one in a directory such as `helmfile.d`. It is an error if no release is
/// selected.
///
/// With [`Options::allow_exec`] this runs the `prepare` hooks, because they may write a release's chart or values.
/// Templates recurse, so the thread needs as large a stack as one that renders a chart.
pub fn read(path: &Path, options: &Options, host: &dyn Host, sources: &Sources) -> Result<Helmfile> {
    Budget::new().enter(|| {
        let reader = Reader::new(options, host, sources);
        let mut declared = nested::declared_releases(&reader, &paths::clean(path))?;
        needs::resolve(&mut declared, options.include_needs)?;
        let (releases, hooks) = release::evaluate(&reader, &declared)?;
        Ok(Helmfile { releases, hooks, warnings: reader.into_warnings() })
    })
}
