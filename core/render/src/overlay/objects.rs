//! The objects that overlays work on. Each overlay costs time for the objects that it names, and not for the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use pkg_document::{Diagnostic, Node, Str};
use pkg_resource::flatten_lists;

use crate::validate::Size;

fn name_of(object: &Node) -> &str {
    object["metadata"]["name"].text()
}

#[derive(Default)]
pub(super) struct Objects {
    /// A removed object leaves null, so that positions stay valid.
    slots: Vec<Node>,
    removed: usize,
    /// Where each name is or once was.
    positions: HashMap<Str, BTreeSet<usize>>,
    /// What was at each position that the current overlay has written.
    before: BTreeMap<usize, Node>,
    /// The bytes of each slot when it was last measured, their sum, and the slots that were written since.
    sizes: Vec<usize>,
    bytes: usize,
    unmeasured: BTreeSet<usize>,
}

impl Objects {
    pub(super) fn new(documents: Vec<Node>) -> Self {
        let mut objects = Self::default();
        flatten_lists(documents).into_iter().for_each(|object| objects.push(object));
        objects.before.clear();
        objects
    }

    pub(super) fn into_documents(self) -> Vec<Node> {
        self.slots.into_iter().filter(|object| !object.is_null()).collect()
    }

    /// With null for each object that was removed.
    pub(super) fn slots(&self) -> &[Node] {
        &self.slots
    }

    /// The positions of the objects that have this name, in order.
    pub(super) fn named(&self, name: &str) -> Vec<usize> {
        let has_it = |at: &usize| !self.slots[*at].is_null() && name_of(&self.slots[*at]) == name;
        self.positions.get(name).into_iter().flatten().copied().filter(has_it).collect()
    }

    pub(super) fn push(&mut self, object: Node) {
        self.slots.push(Node::default());
        self.sizes.push(0);
        self.removed += 1;
        self.set(self.slots.len() - 1, object);
    }

    /// Null removes the object.
    pub(super) fn set(&mut self, at: usize, object: Node) {
        self.change(at, |slot| *slot = object);
    }

    pub(super) fn change<T>(&mut self, at: usize, change: impl FnOnce(&mut Node) -> T) -> T {
        let slot = &mut self.slots[at];
        self.before.entry(at).or_insert_with(|| slot.clone());
        self.removed -= usize::from(slot.is_null());
        let outcome = change(slot);
        if slot.is_null() {
            self.removed += 1;
        } else {
            self.positions.entry(name_of(slot).into()).or_default().insert(at);
        }
        self.unmeasured.insert(at);
        outcome
    }

    /// Puts `documents` in the place of all the objects.
    pub(super) fn replace_all(&mut self, documents: Vec<Node>) {
        (0..self.slots.len()).for_each(|at| self.set(at, Node::default()));
        flatten_lists(documents).into_iter().for_each(|object| self.push(object));
    }

    /// Refuses objects that are too large together.
    pub(super) fn check_size(&mut self) -> Result<(), Diagnostic> {
        self.unmeasured.iter().for_each(|&at| self.bytes -= std::mem::take(&mut self.sizes[at]));
        for &at in self.unmeasured.iter().filter(|&&at| !self.slots[at].is_null()) {
            let mut size = Size::of_bytes(self.bytes);
            size.add(&self.slots[at..=at])?;
            (self.sizes[at], self.bytes) = (size.bytes() - self.bytes, size.bytes());
        }
        self.unmeasured.clear();
        Ok(())
    }

    /// The objects that the current overlay has written and those that share a name with one, as they were and as they are.
    pub(super) fn written(&self) -> (Vec<Node>, Vec<Node>) {
        let versions = self.before.iter().flat_map(|(&at, before)| [before, &self.slots[at]]);
        let names: BTreeSet<&str> = versions.filter(|object| !object.is_null()).map(name_of).collect();
        let positions: BTreeSet<usize> =
            names.into_iter().flat_map(|name| self.named(name)).chain(self.before.keys().copied()).collect();
        let before = positions.iter().map(|at| self.before.get(at).unwrap_or(&self.slots[*at]));
        let after = positions.iter().map(|&at| &self.slots[at]);
        let existing = |object: &&Node| !object.is_null();
        (before.filter(existing).cloned().collect(), after.filter(existing).cloned().collect())
    }

    /// Ends the current overlay, and keeps what it has written.
    pub(super) fn commit(&mut self) {
        self.before.clear();
        if self.removed > self.slots.len() / 2 {
            *self = Self::new(std::mem::take(&mut self.slots));
        }
    }

    /// Ends the current overlay, and undoes what it has written.
    pub(super) fn roll_back(&mut self) {
        std::mem::take(&mut self.before).into_iter().for_each(|(at, object)| self.set(at, object));
        self.commit();
    }
}
