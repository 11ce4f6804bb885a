//! A map that keeps its keys in order and remembers where each was written.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Node, Origin, Str};

/// Up to this many keys a scan beats hashing, and nearly all maps in Kubernetes objects are that small.
const SCAN_LIMIT: usize = 16;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[derive(Clone, Default)]
pub struct Map {
    entries: Vec<Entry>,
    /// Positions in `entries`. Present exactly when there are more than [`SCAN_LIMIT`].
    index: Option<Box<HashTable<u32>>>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Str,
    pub key_origin: Origin,
    pub node: Node,
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), index: None }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Node)> + DoubleEndedIterator {
        self.entries.iter().map(|entry| (entry.key.as_str(), &entry.node))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Node)> {
        self.entries.iter_mut().map(|entry| (entry.key.as_str(), &mut entry.node))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.key.as_str())
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            None => self.entries.iter().position(|entry| entry.key == key),
            Some(index) => {
                index.find(HASHER.hash_one(key), |&at| self.entries[at as usize].key == key).map(|&at| at as usize)
            }
        }
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.position(key).map(|at| &self.entries[at])
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.position(key).map(|at| &mut self.entries[at].node)
    }

    /// The value of `key`, which is added as null if it is absent.
    pub fn get_or_insert(&mut self, key: &str, origin: Origin) -> &mut Node {
        let at = self.position(key).unwrap_or_else(|| {
            self.push(Entry { key: key.into(), key_origin: origin, node: Node { origin, ..Node::default() } });
            self.len() - 1
        });
        &mut self.entries[at].node
    }

    /// Sets a key, which takes the node's origin, and returns the value that it had.
    pub fn insert(&mut self, key: impl Into<Str>, node: impl Into<Node>) -> Option<Node> {
        let node = node.into();
        self.insert_entry(Entry { key: key.into(), key_origin: node.origin, node }).map(|entry| entry.node)
    }

    /// Sets a key, and returns the entry that it replaces. A key that exists keeps its place.
    pub fn insert_entry(&mut self, entry: Entry) -> Option<Entry> {
        match self.position(&entry.key) {
            Some(at) => Some(std::mem::replace(&mut self.entries[at], entry)),
            None => {
                self.push(entry);
                None
            }
        }
    }

    /// Removes one key in linear time; [`Map::retain`] removes many.
    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let entry = self.entries.remove(self.position(key)?);
        self.reindex();
        Some(entry.node)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Node) -> bool) {
        self.entries.retain_mut(|entry| keep(&entry.key, &mut entry.node));
        self.reindex();
    }

    pub fn sort_by(&mut self, mut compare: impl FnMut(&str, &str) -> std::cmp::Ordering) {
        self.entries.sort_by(|a, b| compare(&a.key, &b.key));
        self.reindex();
    }

    fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
        match &mut self.index {
            Some(index) => index_entry(index, &self.entries, self.entries.len() - 1),
            None => self.reindex(),
        }
    }

    fn reindex(&mut self) {
        self.index = (self.len() > SCAN_LIMIT).then(|| {
            let mut index = HashTable::with_capacity(self.len());
            (0..self.len()).for_each(|at| index_entry(&mut index, &self.entries, at));
            Box::new(index)
        });
    }
}

fn index_entry(index: &mut HashTable<u32>, entries: &[Entry], at: usize) {
    let hash = |at: &u32| HASHER.hash_one(entries[*at as usize].key.as_str());
    index.insert_unique(hash(&(at as u32)), at as u32, hash);
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, node)| other.get(key) == Some(node))
    }
}

impl std::fmt::Debug for Map {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter().map(|(key, node)| (key, &node.value))).finish()
    }
}

impl FromIterator<Entry> for Map {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        for entry in entries {
            map.insert_entry(entry);
        }
        map
    }
}

impl<K: Into<Str>> FromIterator<(K, Node)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Node)>>(pairs: I) -> Self {
        pairs.into_iter().map(|(key, node)| Entry { key: key.into(), key_origin: node.origin, node }).collect()
    }
}
