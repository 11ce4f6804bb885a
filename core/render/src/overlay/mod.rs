//! Runs overlays, in any of their three forms, on rendered documents.

mod detect;
mod effects;
mod kinds;
mod patch;

use pkg_document::{Diagnostic, ErrorKind, FileSet, Node, Severity, Source, Sources, yaml};
use pkg_resource::{Schemas, flatten_lists};

use crate::package::is_incidental;
use crate::validate::Size;
use crate::{Overlay, Target, source};
pub use detect::overlay_targets;
pub(crate) use effects::review;
pub use effects::{Action, ObjectChange, OverlayEffect};
pub(crate) use kinds::overlay_texts;
pub use kinds::patched_kinds;
use patch::Patcher;

pub(crate) struct Overlayer<'a> {
    sources: &'a Sources,
    values: &'a Node,
    target: &'a Target,
    schemas: Schemas,
    pub(crate) documents: Vec<Node>,
    pub(crate) effects: Vec<OverlayEffect>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl<'a> Overlayer<'a> {
    pub(crate) fn new(
        sources: &'a Sources,
        documents: Vec<Node>,
        values: &'a Node,
        target: &'a Target,
        crds: &[Node],
    ) -> Self {
        let mut schemas = Schemas::new();
        schemas.add_crds(crds);
        Self { sources, values, target, schemas, documents, effects: Vec::new(), warnings: Vec::new() }
    }

    /// Applies the `overlays` directory of a package or profile, each file as an overlay of its own.
    pub(crate) fn apply_directory(&mut self, files: &FileSet) -> Result<(), Diagnostic> {
        for path in files.paths().filter(|path| !is_library(path) && !is_incidental(path)) {
            let name = files.display(path);
            if [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension)) {
                self.run(&name, files, &[path])?;
            } else if !is_mentioned(files, path) {
                let warning = Diagnostic::warning(format!("{name} is not applied, and no overlay reads it"));
                self.warnings.push(warning.hint("an overlay's name ends in .yaml, .yml or .json"));
            }
        }
        Ok(())
    }

    /// Applies a file, or every key of a Secret but those that are there to be loaded.
    pub(crate) fn apply(&mut self, overlay: &Overlay) -> Result<(), Diagnostic> {
        let paths: Vec<&str> = overlay.files.paths().filter(|path| !is_library(path)).collect();
        self.run(&overlay.name, &overlay.files, &paths)?;
        if self.effects.last().is_some_and(|effect| effect.changes.is_empty()) {
            self.warnings.push(
                Diagnostic::warning(format!("the overlay {} changes nothing", overlay.name))
                    .of_kind(ErrorKind::NoEffect),
            );
        }
        Ok(())
    }

    fn run(&mut self, name: &str, files: &FileSet, paths: &[&str]) -> Result<(), Diagnostic> {
        let blame = |error: Diagnostic| error.context(format!("overlay {name}")).of_kind(ErrorKind::Overlay);
        self.documents = flatten_lists(std::mem::take(&mut self.documents));
        self.schemas.add_crds(&self.documents);
        let before = self.documents.clone();
        for path in paths {
            self.run_file(files, path).and_then(|()| Size::check(&self.documents)).map_err(blame)?;
        }
        let changes =
            effects::review(&before, &self.documents, &self.schemas, &self.target.namespace).map_err(blame)?;
        self.effects.push(OverlayEffect { overlay: name.to_owned(), changes });
        Ok(())
    }

    fn run_file(&mut self, files: &FileSet, path: &str) -> Result<(), Diagnostic> {
        let name = files.display(path);
        let text = Source::decode(&name, files.get(path).map_or(&[][..], |bytes| &bytes[..]))?;
        let patches = if text.contains("#@") || text.contains("@overlay/") {
            let documents = std::mem::take(&mut self.documents);
            let overlaid = source::ytt::overlay(self.sources, files, path, documents, self.values, self.target)?;
            self.documents = flatten_lists(overlaid.documents);
            self.warnings.extend(overlaid.warnings);
            overlaid.patches
        } else {
            let parsed = yaml::parse(&files.source(self.sources, path)?)?;
            if let Some(slip) = parsed.warnings.into_iter().next() {
                return Err(slip.with_severity(Severity::Error));
            }
            parsed.documents
        };
        let patches = flatten_lists(patches);
        if patches.is_empty() {
            return Ok(());
        }
        let documents = std::mem::take(&mut self.documents);
        let mut patcher = Patcher::new(self.sources, &self.schemas, &self.target.namespace, documents);
        for patch in &patches {
            self.warnings.extend(patcher.apply(patch)?);
        }
        self.documents = patcher.finish();
        Ok(())
    }
}

/// Whether ytt takes a file for one that others load.
fn is_library(path: &str) -> bool {
    [".star", ".lib.yaml", ".lib.yml", ".lib.txt"].iter().any(|ending| path.ends_with(ending))
        || path.split('/').any(|part| part == "_ytt_lib")
}

fn is_mentioned(files: &FileSet, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    files.iter().any(|(other, bytes)| other != path && str::from_utf8(bytes).is_ok_and(|text| text.contains(name)))
}
