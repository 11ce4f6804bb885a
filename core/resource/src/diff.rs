//! The fields in which two objects differ, with list items paired by their keys.

use std::collections::{HashMap, HashSet};

use pkg_document::{Node, Value};

use crate::path::key_value;
use crate::{Path, Segment};

/// The fields that tell the items of Kubernetes' lists apart, most specific first. Pairing only shapes a report, so
/// it goes by what the items hold and works for custom resources too.
const ITEM_KEYS: [&[&str]; 7] =
    [&["mountPath"], &["containerPort", "protocol"], &["name"], &["port", "protocol"], &["key"], &["type"], &["host"]];

/// One difference. A side is `None` where the field is absent.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    pub path: Path,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

/// Empty exactly when the two are equal. A keyed list in a new order is one change, whose sides list the keys.
pub fn diff(before: &Node, after: &Node) -> Vec<FieldChange> {
    let mut differ = Differ::default();
    differ.nodes(before, after);
    differ.changes
}

#[derive(Default)]
struct Differ {
    path: Path,
    changes: Vec<FieldChange>,
}

impl Differ {
    fn nodes(&mut self, before: &Node, after: &Node) {
        match (&before.value, &after.value) {
            _ if before.is_shared_with(after) => {}
            (Value::Map(old), Value::Map(new)) => {
                for entry in old.entries() {
                    self.child(Segment::Key(entry.key.clone()), Some(&entry.node), new.get(&entry.key));
                }
                for entry in new.entries().iter().filter(|entry| !old.contains_key(&entry.key)) {
                    self.child(Segment::Key(entry.key.clone()), None, Some(&entry.node));
                }
            }
            _ if before == after => {}
            (Value::Seq(old), Value::Seq(new)) => {
                match ITEM_KEYS.iter().find_map(|fields| keys(old, fields).zip(keys(new, fields))) {
                    Some((old_keys, new_keys)) => self.keyed(old, &old_keys, new, &new_keys),
                    None if old.len() == new.len() || old.starts_with(new) || new.starts_with(old) => {
                        for index in 0..old.len().max(new.len()) {
                            self.child(Segment::Index(index), old.get(index), new.get(index));
                        }
                    }
                    None => self.record(Some(before), Some(after)),
                }
            }
            _ => self.record(Some(before), Some(after)),
        }
    }

    fn keyed(&mut self, old: &[Node], old_keys: &[Segment], new: &[Node], new_keys: &[Segment]) {
        let old_items: HashMap<_, _> = old_keys.iter().zip(old).collect();
        let new_items: HashMap<_, _> = new_keys.iter().zip(new).collect();
        let common = |key: &&Segment| old_items.contains_key(key) && new_items.contains_key(key);
        if !old_keys.iter().filter(common).eq(new_keys.iter().filter(common)) {
            let name = |key: &Segment| Node::from(Path(vec![key.clone()]).to_string().trim_matches(['[', ']']));
            let order = |keys: &[Segment]| Node::from(keys.iter().map(name).collect::<Vec<_>>());
            self.record(Some(&order(old_keys)), Some(&order(new_keys)));
        }
        for (key, item) in old_keys.iter().zip(old) {
            self.child(key.clone(), Some(item), new_items.get(key).copied());
        }
        for (key, item) in new_keys.iter().zip(new).filter(|(key, _)| !old_items.contains_key(key)) {
            self.child(key.clone(), None, Some(item));
        }
    }

    fn child(&mut self, segment: Segment, before: Option<&Node>, after: Option<&Node>) {
        self.path.0.push(segment);
        match (before, after) {
            (Some(before), Some(after)) => self.nodes(before, after),
            _ => self.record(before, after),
        }
        self.path.0.pop();
    }

    fn record(&mut self, before: Option<&Node>, after: Option<&Node>) {
        self.changes.push(FieldChange { path: self.path.clone(), before: before.cloned(), after: after.cloned() });
    }
}

/// Each item's key, if all have one and no two share it.
fn keys(items: &[Node], fields: &[&str]) -> Option<Vec<Segment>> {
    let key = |item: &Node| {
        let pairs = fields.iter().map(|&field| Some((field.into(), key_value(item, field)?)));
        pairs.collect::<Option<_>>().map(Segment::Item)
    };
    let keys: Vec<Segment> = items.iter().map(key).collect::<Option<_>>()?;
    (keys.iter().collect::<HashSet<_>>().len() == keys.len()).then_some(keys)
}
