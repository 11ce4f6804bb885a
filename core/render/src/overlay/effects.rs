//! Compares the objects before and after an overlay: says what it changed, and refuses what it doubled.

use std::collections::{HashMap, VecDeque};

use pkg_document::{Diagnostic, Node};
use pkg_resource::{ObjectId, Schemas, diff};
use serde::{Deserialize, Serialize};

use crate::validate::placed;

/// What one overlay did. It holds paths, never values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OverlayEffect {
    pub overlay: String,
    pub changes: Vec<ObjectChange>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectChange {
    /// As rendered: its namespace may be empty.
    pub id: ObjectId,
    pub action: Action,
    /// The fields of a changed object.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Added,
    Changed,
    Removed,
}

pub(crate) fn review(
    before: &[Node],
    after: &[Node],
    schemas: &Schemas,
    namespace: &str,
) -> Result<Vec<ObjectChange>, Diagnostic> {
    let identity = |object: &Node| placed(ObjectId::of(object), schemas, namespace);
    let change =
        |object: &Node, action: Action, paths: Vec<String>| ObjectChange { id: ObjectId::of(object), action, paths };
    let mut unpaired: HashMap<ObjectId, VecDeque<usize>> = HashMap::with_capacity(before.len());
    for (at, object) in before.iter().enumerate() {
        unpaired.entry(identity(object)).or_default().push_back(at);
    }
    let mut seen: HashMap<ObjectId, &Node> = HashMap::with_capacity(after.len());
    let mut changes = Vec::new();
    for object in after {
        let id = identity(object);
        let old = unpaired.get_mut(&id).and_then(VecDeque::pop_front).map(|at| &before[at]);
        let is_named = !id.name.is_empty();
        let twin = seen.insert(id, object).filter(|_| is_named);
        match (old, twin) {
            (Some(old), _) if old == object => {}
            (Some(old), _) => {
                check_keys(Some(old), object, schemas)?;
                let paths = diff(old, object).iter().map(|field| field.path.to_string()).collect();
                changes.push(change(object, Action::Changed, paths));
            }
            (None, Some(twin)) => {
                let message = format!("it leaves two of {}", ObjectId::of(object).seen_from(namespace));
                return Err(Diagnostic::error(message).at(object.origin).label(twin.origin, "the other is here"));
            }
            (None, None) => {
                check_keys(None, object, schemas)?;
                changes.push(change(object, Action::Added, Vec::new()));
            }
        }
    }
    let mut removed: Vec<usize> = unpaired.into_values().flatten().collect();
    removed.sort_unstable();
    changes.extend(removed.into_iter().map(|at| change(&before[at], Action::Removed, Vec::new())));
    Ok(changes)
}

/// Refuses two list items with one key, unless the package had them already: charts do repeat `env` names.
fn check_keys(old: Option<&Node>, new: &Node, schemas: &Schemas) -> Result<(), Diagnostic> {
    let mut excused: HashMap<(String, String), usize> = HashMap::new();
    for duplicate in old.map(|old| schemas.duplicates(old)).unwrap_or_default() {
        *excused.entry((duplicate.path, duplicate.key)).or_default() += 1;
    }
    for duplicate in schemas.duplicates(new) {
        match excused.get_mut(&(duplicate.path.clone(), duplicate.key.clone())) {
            Some(count) if *count > 0 => *count -= 1,
            _ => {
                let place = format!("`{}` of {}", duplicate.path, ObjectId::of(new));
                return Err(Diagnostic::error(format!("it leaves two items with `{}` in {place}", duplicate.key))
                    .at(duplicate.second)
                    .without_excerpt()
                    .label(duplicate.first, "the other is here")
                    .hint("to change the item that is there, match it, as with `#@overlay/match by=\"name\"`"));
            }
        }
    }
    Ok(())
}
