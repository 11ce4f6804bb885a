//! What the guard must know of the cluster besides the object that it judges.

use std::collections::{BTreeSet, HashMap, HashSet};

use pkg_document::{Node, Str};
use pkg_resource::ObjectId;

use crate::discovery::is_built_in;

/// Owner references may form a cycle, and no real chain is this long.
const LONGEST_CHAIN: usize = 16;

/// What to read before some objects can be judged.
#[derive(Debug, Default)]
pub struct SurveyScope {
    /// The namespaces whose claims are needed. The empty one stands for the whole cluster, with its volumes and
    /// Namespaces.
    pub namespaces: BTreeSet<Str>,
    /// Whether the owners of that data are needed, and their owners in turn.
    pub owners: bool,
    /// The Namespaces and CRDs whose contents are needed.
    pub containers: Vec<Node>,
    /// The CRDs whose objects are needed whole, each in these versions.
    pub narrowed_crds: Vec<(Node, Vec<Str>)>,
    /// Whether to search for what earlier runs of the release kept.
    pub left_behind: bool,
    /// Whether data may be deleted, so that its users and contents are needed too.
    pub deletes_data: bool,
}

impl SurveyScope {
    /// Adds what it takes to judge the deletion of an object.
    pub fn add(&mut self, live: &Node) {
        let id = ObjectId::of(live);
        let is_custom = !is_built_in(&id.group);
        self.owners |= is_custom || super::is_claim(&id) && owner_references(live).next().is_some();
        if id.is_crd() || id.is("", "Namespace") {
            self.containers.push(live.clone());
        } else if is_custom || !id.namespace.is_empty() {
            self.namespaces.insert(id.namespace);
        }
    }
}

/// The objects in a Namespace, or of a CRD's kind.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub objects: Vec<Node>,
    /// The groups and kinds that such objects can have.
    pub kinds: HashSet<(Str, Str)>,
    /// Describes what could not be listed.
    pub unknown: Vec<String>,
}

/// The answers to a [`SurveyScope`]. What is missing from it counts as unknown, never as absent.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The claims of each namespace that could be listed, keyed as in [`SurveyScope::namespaces`].
    pub data: HashMap<Str, Vec<Node>>,
    /// The owners that could be looked up, by UID. `None` is one that is gone.
    pub owners: HashMap<Str, Option<Node>>,
    pub contents: HashMap<ObjectId, Contents>,
    /// Data and Secrets that have the release's labels.
    pub left_behind: Vec<Node>,
    /// The Pods in the namespaces of those claims.
    pub pods: Vec<Node>,
    /// The StatefulSets that use one of the claims above.
    pub sets: Vec<Node>,
    /// The Secrets that have an owner, where a claim or one of those StatefulSets has one too.
    pub secrets: Vec<Node>,
}

pub(super) fn uid(object: &Node) -> &str {
    object["metadata"]["uid"].text()
}

pub(super) fn is_terminating(object: &Node) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// An object's owner references, without the [anchor](super::marks).
pub(super) fn owner_references(object: &Node) -> impl Iterator<Item = &Node> {
    object["metadata"]["ownerReferences"].items().iter().filter(move |it| it["uid"].text() != uid(object))
}

impl Survey {
    /// The references that lead from `objects` to owners which have not been looked up, with each one's namespace.
    pub fn unknown_owners<'a>(&'a self, objects: impl Iterator<Item = &'a Node>) -> Vec<(Str, Node)> {
        let mut seen = HashSet::new();
        let mut unknown = Vec::new();
        for object in objects {
            let namespace = object["metadata"]["namespace"].text();
            for reference in owner_references(object).flat_map(|first| self.ancestry(first)) {
                if !self.owners.contains_key(reference["uid"].text()) && seen.insert(reference["uid"].text()) {
                    unknown.push((namespace.into(), reference.clone()));
                }
            }
        }
        unknown
    }

    /// A reference, and the references of its owners as far as those are known.
    pub(super) fn ancestry<'a>(&'a self, reference: &'a Node) -> Vec<&'a Node> {
        let mut found = vec![reference];
        let mut next = 0;
        while next < found.len().min(LONGEST_CHAIN) {
            if let Some(Some(owner)) = self.owners.get(found[next]["uid"].text()) {
                found.extend(owner_references(owner));
            }
            next += 1;
        }
        found
    }

    /// The data that an object of this identity could own, if that could be listed.
    pub(super) fn data_near(&self, id: &ObjectId) -> Option<&[Node]> {
        self.data.get(&id.namespace).map(Vec::as_slice)
    }

    /// Why it is unknown which data an object owns. With `indirectly`, ownership through other objects counts too.
    pub(super) fn gap(&self, id: &ObjectId, indirectly: bool) -> Option<String> {
        let Some(data) = self.data_near(id) else {
            let place = if id.namespace.is_empty() { "of the whole cluster" } else { "of its namespace" };
            return Some(format!("you may not list the claims {place}"));
        };
        let (_, reference) = self.unknown_owners(data.iter().filter(|_| indirectly)).into_iter().next()?;
        Some(format!("you may not read {}/{}, which owns a claim", reference["kind"].text(), reference["name"].text()))
    }
}
