//! Runs one user's overlay file on objects that are already rendered, by any tool.

use std::rc::Rc;

use pkg_document::{Diagnostic, FileSet, Node, Op, Severity, Sources, Str};
use pkg_starlark::Thread;

use crate::library::Library;
use crate::overlay::{self, Patcher};
use crate::tree::{Item, Tree};
use crate::values::{SCHEMA, VALUES};
use crate::workspace::{Language, Workspace};
use crate::{Options, Release};

pub struct OverlayFile<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// What it may `load` and `data.read`. If these are a Secret's files, errors do not quote the overlay either.
    pub siblings: Option<&'a FileSet>,
}

#[derive(Debug, Default)]
pub struct Overlaid {
    pub documents: Vec<Node>,
    /// The file's documents that have no overlay annotation, evaluated.
    pub plain: Vec<Node>,
    /// The indices in `documents` of those that were changed or added.
    pub changed: Vec<usize>,
    pub removed: Vec<Node>,
    pub warnings: Vec<Diagnostic>,
}

/// Applies the file's overlays in order. It is always strict, and reads `values` as `data.values`.
pub fn overlay(
    sources: &Sources,
    file: &OverlayFile,
    documents: Vec<Node>,
    values: &Node,
    release: &Release,
) -> Result<Overlaid, Diagnostic> {
    pkg_document::free_discarded();
    let thread = Thread::new(sources);
    let source = sources.add_as(file.name, file.text, file.siblings.map(FileSet::sensitivity).unwrap_or_default());
    let library = Library::root(Rc::new(Workspace::new(file.siblings, release, true)), Options::default());
    let template = library.workspace.compile(&source, Language::Yaml)?;
    let evaluated = library.context(Tree::Plain(values.clone()), Vec::new()).run(&thread, template)?;

    // A document has no key, so that field can carry its number through the overlays.
    let numbered = |(index, node): (usize, &Node)| Item {
        key: Str::from(index.to_string()).into(),
        ..Item::of(Tree::Plain(node.clone()))
    };
    let mut items: Vec<Item> = documents.iter().enumerate().map(numbered).collect();
    let patcher = Patcher::new(&thread, Op::Overlay, true);
    let mut plain = Vec::new();
    for document in &evaluated.documents {
        if let Some(annotation) = document.annotation(VALUES).or(document.annotation(SCHEMA)) {
            let error = Diagnostic::error("an overlay runs after rendering, too late to set values").at(annotation.at);
            return Err(error.hint("pass this file as values instead"));
        } else if document.annotations.iter().any(|annotation| overlay::is_overlay(&annotation.name)) {
            if patcher.documents(&mut items, document)? == 0 {
                let warning = Diagnostic::warning("this overlay matches nothing, which its `#@overlay/match` allows");
                library.workspace.warn(warning.at(document.at));
            }
        } else if let Some(stray) = overlay::stray_annotation(document) {
            return Err(stray.with_severity(Severity::Error));
        } else if !document.value.is_empty() {
            plain.push(document.value.to_node()?);
        }
    }
    thread.report_steps()?;
    Ok(Overlaid { plain, warnings: library.workspace.take_warnings(&thread), ..compare(documents, &items)? })
}

fn compare(before: Vec<Node>, after: &[Item]) -> Result<Overlaid, Diagnostic> {
    let mut before: Vec<Option<Node>> = before.into_iter().map(Some).collect();
    let mut result = Overlaid::default();
    for item in after.iter().filter(|item| !item.value.is_empty()) {
        let node = item.value.to_node()?;
        let original = item.key.text.parse().ok().and_then(|index: usize| before[index].take());
        if original.is_none_or(|original| !original.is_shared_with(&node) && original != node) {
            result.changed.push(result.documents.len());
        }
        result.documents.push(node);
    }
    result.removed = before.into_iter().flatten().collect();
    Ok(result)
}
