//! Runs overlays, in any of their three forms, on rendered documents.

mod detect;
mod effects;
mod kinds;
mod objects;
mod patch;

use std::cell::OnceCell;

use pkg_document::{Diagnostic, ErrorKind, FileSet, Node, Severity, Source, Sources, yaml};
use pkg_resource::{Schemas, flatten_lists};

use crate::package::is_incidental;
use crate::source::ytt::{Edit, Overlays};
use crate::{Overlay, Target, source};
pub use detect::overlay_targets;
pub(crate) use effects::review;
pub use effects::{Action, ObjectChange, OverlayEffect};
pub(crate) use kinds::overlay_texts;
pub use kinds::patched_kinds;
use objects::Objects;
use patch::Patcher;

pub(crate) struct Overlayer<'a> {
    sources: &'a Sources,
    values: &'a Node,
    target: &'a Target,
    schemas: Schemas,
    /// The documents as they were rendered, until the first overlay makes `objects` of them.
    documents: Vec<Node>,
    objects: Option<Objects>,
    pub(crate) effects: Vec<OverlayEffect>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// The files of a directory or a Secret, and what their ytt overlays share.
struct Siblings<'f, 'a> {
    files: &'f FileSet,
    ytt: OnceCell<Overlays<'a>>,
}

impl<'f> Siblings<'f, '_> {
    fn of(files: &'f FileSet) -> Self {
        Self { files, ytt: OnceCell::new() }
    }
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
        Self { sources, values, target, schemas, documents, objects: None, effects: Vec::new(), warnings: Vec::new() }
    }

    /// The documents, the effects and the warnings.
    pub(crate) fn finish(self) -> (Vec<Node>, Vec<OverlayEffect>, Vec<Diagnostic>) {
        (self.objects.map_or(self.documents, Objects::into_documents), self.effects, self.warnings)
    }

    /// Applies the `overlays` directory of a package or profile, each file as an overlay of its own.
    pub(crate) fn apply_directory(&mut self, files: &FileSet) -> Result<(), Diagnostic> {
        let siblings = Siblings::of(files);
        for path in files.paths().filter(|path| !is_library(path) && !is_incidental(path)) {
            let name = files.display(path);
            if [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension)) {
                self.run(&name, &siblings, &[path])?;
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
        self.run(&overlay.name, &Siblings::of(&overlay.files), &paths)?;
        if self.effects.last().is_some_and(|effect| effect.changes.is_empty()) {
            self.warnings.push(
                Diagnostic::warning(format!("the overlay {} changes nothing", overlay.name))
                    .of_kind(ErrorKind::NoEffect),
            );
        }
        Ok(())
    }

    /// An overlay that fails leaves the objects as they were.
    fn run(&mut self, name: &str, siblings: &Siblings<'_, 'a>, paths: &[&str]) -> Result<(), Diagnostic> {
        let mut objects = self.objects.take().unwrap_or_else(|| {
            let objects = Objects::new(std::mem::take(&mut self.documents));
            self.schemas.add_crds(objects.slots());
            objects
        });
        let changes = self.run_files(&mut objects, siblings, paths);
        if changes.is_ok() {
            objects.commit()
        } else {
            objects.roll_back()
        }
        self.objects = Some(objects);
        let changes = changes.map_err(|error| error.context(format!("overlay {name}")).of_kind(ErrorKind::Overlay))?;
        self.effects.push(OverlayEffect { overlay: name.to_owned(), changes });
        Ok(())
    }

    fn run_files(
        &mut self,
        objects: &mut Objects,
        siblings: &Siblings<'_, 'a>,
        paths: &[&str],
    ) -> Result<Vec<ObjectChange>, Diagnostic> {
        for path in paths {
            self.run_file(objects, siblings, path)?;
            objects.check_size()?;
        }
        let (before, after) = objects.written();
        let changes = effects::review(&before, &after, &self.schemas, &self.target.namespace)?;
        self.schemas.add_crds(&after);
        Ok(changes)
    }

    fn run_file(&mut self, objects: &mut Objects, siblings: &Siblings<'_, 'a>, path: &str) -> Result<(), Diagnostic> {
        let (files, name) = (siblings.files, siblings.files.display(path));
        let text = Source::decode(&name, files.get(path).map_or(&[][..], |bytes| &bytes[..]))?;
        let patches = if text.contains("#@") || text.contains("@overlay/") {
            let overlays =
                siblings.ytt.get_or_init(|| source::ytt::overlays(self.sources, files, self.values, self.target));
            let overlaid = overlays.apply((&name, text), objects.slots(), &|name| objects.named(name))?;
            match overlaid.edit {
                Edit::All(documents) => objects.replace_all(documents),
                Edit::Replace(replaced) => {
                    let has_list = replaced.iter().any(|(_, object)| object["kind"].text().ends_with("List"));
                    replaced.into_iter().for_each(|(at, object)| objects.set(at, object));
                    if has_list {
                        objects.replace_all(objects.slots().to_vec());
                    }
                }
            }
            self.warnings.extend(overlaid.warnings);
            overlaid.plain
        } else {
            let parsed = yaml::parse(&files.source(self.sources, path)?)?;
            if let Some(slip) = parsed.warnings.into_iter().next() {
                return Err(slip.with_severity(Severity::Error));
            }
            parsed.documents
        };
        let mut patcher =
            Patcher { sources: self.sources, schemas: &self.schemas, namespace: &self.target.namespace, objects };
        for patch in &flatten_lists(patches) {
            self.warnings.extend(patcher.apply(patch)?);
        }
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
