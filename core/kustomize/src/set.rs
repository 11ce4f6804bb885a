//! The objects gathered so far, indexed so that a patch or reference finds its object without a scan.
//!
//! An object keeps its position for good, and the indexes only grow. A lookup therefore gives candidates, which the
//! caller still has to test.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use foldhash::HashMap;
use pkg_document::{Diagnostic, Str};

use crate::context::Context;
use crate::pattern::Mask;
use crate::resource::{Id, Resource};
use crate::{Result, spelling};

type Index<K> = HashMap<K, BTreeSet<usize>>;

/// How many masks are indexed. Each costs a pass over all names, and memory.
const MAX_MASKS: usize = 500;

/// The first `seen` names of a set, as one mask covers them.
#[derive(Default)]
struct Masked {
    seen: usize,
    names: HashMap<String, Vec<Str>>,
}

#[derive(Default)]
pub(crate) struct ResourceSet {
    slots: Vec<Option<Resource>>,
    by_name: Index<Str>,
    /// The keys of `by_name`, oldest first.
    names: Vec<Str>,
    by_mask: RefCell<HashMap<Mask, Masked>>,
    /// By name and namespace.
    by_place: Index<(Str, Str)>,
    /// Made on first use, as few builds select by label.
    by_label: OnceCell<Index<(Str, Str)>>,
}

impl ResourceSet {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &Resource)> {
        self.slots.iter().enumerate().filter_map(|(at, slot)| Some((at, slot.as_ref()?)))
    }

    pub(crate) fn into_resources(self) -> impl Iterator<Item = Resource> {
        self.slots.into_iter().flatten()
    }

    pub(crate) fn get(&self, at: usize) -> Option<&Resource> {
        self.slots.get(at)?.as_ref()
    }

    /// The objects that may have or have had this name.
    pub(crate) fn named(&self, name: &str) -> Vec<(usize, &Resource)> {
        self.at(self.by_name.get(name))
    }

    /// The same, for a name in which a dot stands for any character.
    pub(crate) fn named_like(&self, pattern: &str) -> Vec<(usize, &Resource)> {
        let (mut by_mask, mask) = (self.by_mask.borrow_mut(), Mask::of(pattern));
        if by_mask.len() >= MAX_MASKS {
            by_mask.clear();
        }
        let masked = by_mask.entry(Mask::of(pattern)).or_default();
        for name in &self.names[masked.seen..] {
            if let Some((covered, "")) = mask.cover(name) {
                masked.names.entry(covered).or_default().push(name.clone());
            }
        }
        masked.seen = self.names.len();
        let names = masked.names.get(pattern).into_iter().flatten();
        self.at(Some(&names.flat_map(|name| &self.by_name[name]).copied().collect()))
    }

    /// The objects that may have or have had this name in this namespace.
    pub(crate) fn placed(&self, name: &str, namespace: &str) -> Vec<(usize, &Resource)> {
        self.at(self.by_place.get(&(Str::from(name), Str::from(namespace))))
    }

    /// The objects that may have this label.
    pub(crate) fn labelled(&self, key: &str, value: &str) -> Vec<(usize, &Resource)> {
        let index = self.by_label.get_or_init(|| {
            let mut index = Index::default();
            self.iter().for_each(|(at, resource)| index_labels(&mut index, at, resource));
            index
        });
        self.at(index.get(&(Str::from(key), Str::from(value))))
    }

    fn at(&self, positions: Option<&BTreeSet<usize>>) -> Vec<(usize, &Resource)> {
        positions.into_iter().flatten().filter_map(|&at| Some((at, self.get(at)?))).collect()
    }

    /// The object that has or has had this identity. It is an error if several do.
    pub(crate) fn find(&self, id: &Id) -> Result<Option<usize>> {
        let mut found = self.placed(&id.name, &id.namespace);
        found.retain(|(_, resource)| resource.ids().any(|known| known == id));
        match found.as_slice() {
            [(_, first), (_, second), ..] => Err(ambiguous(format!("several objects are or were {id}"), first, second)),
            found => Ok(found.first().map(|(at, _)| *at)),
        }
    }

    pub(crate) fn push(&mut self, resource: Resource) -> Result<()> {
        let at = self.slots.len();
        self.slots.push(Some(resource));
        self.index(at, true);
        self.check_unique(at)
    }

    /// Fails if another object has the identity of the one at `at`.
    pub(crate) fn check_unique(&self, at: usize) -> Result<()> {
        let Some(resource) = self.get(at) else { return Ok(()) };
        let neighbours = self.placed(&resource.id.name, &resource.id.namespace);
        match neighbours.into_iter().find(|(other_at, other)| *other_at != at && other.id == resource.id) {
            Some((_, other)) => Err(Diagnostic::error(format!("{} is defined twice", resource.id))
                .at(resource.origin())
                .without_excerpt()
                .label(other.origin(), "the other definition")
                .hint("include it once, or change it with a patch")),
            None => Ok(()),
        }
    }

    /// Changes one object. A change that leaves it null removes it.
    pub(crate) fn edit(
        &mut self,
        cx: &Context,
        at: usize,
        change: impl FnOnce(&mut Resource) -> Result<()>,
    ) -> Result<()> {
        let Some(resource) = self.slots.get_mut(at).and_then(Option::as_mut) else { return Ok(()) };
        if let Err(error) = change(resource) {
            return Err(error.context(&resource.id));
        }
        if resource.node.fields().next().is_none() {
            self.slots[at] = None;
            return Ok(());
        }
        let id = Id::of(cx, &resource.node);
        let renamed = id != resource.id;
        if renamed {
            for earlier in &mut resource.history.ids {
                earlier.gvk.group = id.gvk.group.clone();
                earlier.gvk.version = id.gvk.version.clone();
            }
            resource.id = id;
        }
        self.index(at, renamed);
        Ok(())
    }

    pub(crate) fn edit_all(&mut self, cx: &Context, mut change: impl FnMut(&mut Resource) -> Result<()>) -> Result<()> {
        (0..self.slots.len()).try_for_each(|at| self.edit(cx, at, &mut change))
    }

    fn index(&mut self, at: usize, names_too: bool) {
        let Some(resource) = &self.slots[at] else { return };
        if let Some(index) = self.by_label.get_mut() {
            index_labels(index, at, resource);
        }
        for id in resource.ids().filter(|_| names_too) {
            self.names.extend((!self.by_name.contains_key(&id.name)).then(|| id.name.clone()));
            self.by_name.entry(id.name.clone()).or_default().insert(at);
            // A reference pairs an old name with the present namespace, and a patch may pair a new one with the first.
            for namespace in [&id.namespace, &resource.id.namespace, &resource.original_id().namespace] {
                self.by_place.entry((id.name.clone(), namespace.clone())).or_default().insert(at);
            }
        }
    }
}

fn index_labels(index: &mut Index<(Str, Str)>, at: usize, resource: &Resource) {
    for (key, value) in resource.node["metadata"]["labels"].fields() {
        index.entry((key.into(), spelling::plain(value))).or_default().insert(at);
    }
}

/// An error that shows two of the objects that match where only one may.
pub(crate) fn ambiguous(message: String, first: &Resource, second: &Resource) -> Diagnostic {
    Diagnostic::error(message).label(first.origin(), first.id.to_string()).label(second.origin(), second.id.to_string())
}
