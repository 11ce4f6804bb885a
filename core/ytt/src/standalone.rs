//! Runs users' overlay files on objects that are already rendered, by any tool.

use std::collections::BTreeSet;
use std::rc::Rc;

use pkg_document::{Diagnostic, FileSet, Node, Op, Sensitivity, Severity, Sources, Str};
use pkg_starlark::{Result, Thread};

use crate::library::Library;
use crate::overlay::{self, NameIndex, Patcher};
use crate::tree::{Item, Tree};
use crate::values::{SCHEMA, VALUES};
use crate::workspace::{Language, Workspace};
use crate::{Options, Release};

/// What the overlay files of one directory or Secret share. They are always strict.
pub struct Overlays<'a> {
    sources: &'a Sources,
    workspace: Rc<Workspace>,
    sensitivity: Sensitivity,
    values: &'a Node,
}

#[derive(Debug)]
pub struct Overlaid {
    pub edit: Edit,
    /// The file's documents that have no overlay annotation, evaluated.
    pub plain: Vec<Node>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
pub enum Edit {
    /// What takes the place of some of the documents. Null removes one.
    Replace(Vec<(usize, Node)>),
    /// The overlay has added documents, and these are all that there now are.
    All(Vec<Node>),
}

impl<'a> Overlays<'a> {
    /// The overlays may `load` and `data.read` the `files`, and read `values` as `data.values`. If the files are a
    /// Secret's, errors do not quote the overlays.
    pub fn new(sources: &'a Sources, files: &FileSet, values: &'a Node, release: &Release) -> Self {
        Self {
            sources,
            workspace: Workspace::new([files], release, true).into(),
            sensitivity: files.sensitivity(),
            values,
        }
    }

    /// Applies a file's overlays in order. A null among `documents` is no document. `named` gives the positions that may
    /// have a `metadata.name`, so that a file whose overlays all give one costs nothing for the other documents.
    pub fn apply(
        &self,
        (name, text): (&str, &str),
        documents: &[Node],
        named: &dyn Fn(&str) -> Vec<usize>,
    ) -> Result<Overlaid> {
        pkg_document::free_discarded();
        let thread = Thread::new(self.sources);
        let template = self.workspace.compile(&self.sources.add_as(name, text, self.sensitivity), Language::Yaml)?;
        let library = Library::root(self.workspace.clone(), Options::default());
        let evaluated = library.context(Tree::Plain(self.values.clone()), Vec::new()).run(&thread, template)?;

        let (mut overlays, mut plain) = (Vec::new(), Vec::new());
        for document in &evaluated.documents {
            if let Some(annotation) = document.annotation(VALUES).or(document.annotation(SCHEMA)) {
                let error =
                    Diagnostic::error("an overlay runs after rendering, too late to set values").at(annotation.at);
                return Err(error.hint("pass this file as values instead"));
            } else if document.annotations.iter().any(|annotation| overlay::is_overlay(&annotation.name)) {
                overlays.push(document);
            } else if let Some(stray) = overlay::stray_annotation(document) {
                return Err(stray.with_severity(Severity::Error));
            } else if !document.value.is_empty() {
                plain.push(document.value.to_node()?);
            }
        }
        let names: Option<Vec<&Str>> = overlays.iter().map(|it| overlay::only_name(it)).collect();
        let chosen = names.map(|names| names.into_iter().flat_map(|name| named(name)).collect::<BTreeSet<_>>());
        // After a failure, run again on all the documents, so that the error can suggest the one that was meant.
        let edit = match chosen.and_then(|chosen| self.run(&thread, &overlays, documents, chosen).ok()) {
            Some(edit) => edit,
            None => self.run(&thread, &overlays, documents, 0..documents.len())?,
        };
        thread.report_steps()?;
        Ok(Overlaid { edit, plain, warnings: self.workspace.take_warnings(&thread) })
    }

    fn run(
        &self,
        thread: &Thread,
        overlays: &[&Item],
        documents: &[Node],
        chosen: impl IntoIterator<Item = usize>,
    ) -> Result<Edit> {
        let chosen: Vec<usize> = chosen.into_iter().filter(|&at| !documents[at].is_null()).collect();
        // A document has no key, so that field can carry its position through the overlays.
        let numbered = |&at: &usize| Item {
            key: Str::from(at.to_string()).into(),
            ..Item::of(Tree::Plain(documents[at].clone()))
        };
        let mut items: Vec<Item> = chosen.iter().map(numbered).collect();
        let (patcher, mut names, mut idle) =
            (Patcher::new(thread, Op::Overlay, true), NameIndex::default(), Vec::new());
        for overlay in overlays {
            idle.extend((patcher.documents(&mut items, &mut names, overlay)? == 0).then_some(overlay.at));
        }
        items.retain(|item| !item.value.is_empty());
        let edit = compare(documents, &chosen, &items)?;
        for at in idle {
            let warning = Diagnostic::warning("this overlay matches nothing, which its `#@overlay/match` allows");
            self.workspace.warn(warning.at(at));
        }
        Ok(edit)
    }
}

/// `after` is what has become of the `chosen` documents.
fn compare(documents: &[Node], chosen: &[usize], after: &[Item]) -> Result<Edit> {
    if after.iter().any(|item| item.key.text.is_empty()) {
        return after.iter().map(|item| item.value.to_node()).collect::<Result<_>>().map(Edit::All);
    }
    let (mut after, mut replaced) = (after.iter().peekable(), Vec::new());
    for &at in chosen {
        let item = after.next_if(|item| item.key.text.parse() == Ok(at));
        let node = item.map(|item| item.value.to_node()).transpose()?.unwrap_or_default();
        replaced.extend((!node.is_shared_with(&documents[at])).then_some((at, node)));
    }
    Ok(Edit::Replace(replaced))
}
