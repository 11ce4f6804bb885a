//! Finds documents by their `metadata.name`, so that an overlay which gives one need not try them all.

use foldhash::HashMap;
use pkg_document::{Str, Value as Data};

use crate::tree::{Item, Tree};

pub(crate) fn name_of(document: &Tree) -> Option<Str> {
    match document.get("metadata")?.get("name")?.scalar()? {
        Data::Str(name) => Some(name.clone()),
        _ => None,
    }
}

#[derive(Default)]
pub(crate) struct NameIndex {
    /// Where each name is or once was.
    positions: HashMap<Str, Vec<usize>>,
    /// How many documents are in `positions`.
    indexed: usize,
}

impl NameIndex {
    /// The positions that may have this name, in order. Between calls, documents may be added at the end or
    /// [changed](NameIndex::note_change). After any other change, start a new index.
    pub(super) fn find(&mut self, documents: &[Item], name: &str) -> Vec<usize> {
        let unseen = std::mem::replace(&mut self.indexed, documents.len())..documents.len();
        unseen.for_each(|at| self.note_change(at, &documents[at]));
        self.positions.get(name).cloned().unwrap_or_default()
    }

    pub(super) fn note_change(&mut self, at: usize, document: &Item) {
        let Some(name) = (at < self.indexed).then(|| name_of(&document.value)).flatten() else { return };
        let positions = self.positions.entry(name).or_default();
        if let Err(place) = positions.binary_search(&at) {
            positions.insert(place, at);
        }
    }
}
