//! The values that a strict schema need not declare, because they are meant for another part of the package.
//!
//! A schema still checks those that it does declare, and still refuses a value that no part of the package knows.

use std::collections::BTreeSet;

use pkg_document::Node;

use super::child_path;
use crate::Package;
use crate::listed::GLOBAL;

#[derive(Clone, Default)]
pub(crate) struct Exemptions {
    /// Where the checked values lie among the user's, for messages. It is empty outside a named source.
    pub(crate) values_path: String,
    /// Top-level keys. If the schema declares one, it decides on all below it.
    keys: BTreeSet<String>,
    /// Paths that are exempt with all that lies below them.
    trees: Vec<Vec<String>>,
}

impl Exemptions {
    pub(crate) fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.trees.is_empty()
    }

    /// Whether a schema that has no key for this path lets the value pass.
    pub(crate) fn cover(&self, path: &[String]) -> bool {
        matches!(path, [key] if self.keys.contains(key))
            || self.trees.iter().any(|tree| path.starts_with(tree) || tree.starts_with(path))
    }

    pub(crate) fn with_keys(mut self, keys: impl IntoIterator<Item = String>) -> Self {
        self.keys.extend(keys);
        self
    }

    /// Adds the values that a package's `sources` give a meaning to: its conditions, its names, and with those `global`.
    /// Names that `is_declared` are left to the schema.
    pub(crate) fn with_sources_of(mut self, package: &Package, is_declared: &dyn Fn(&str) -> bool) -> Self {
        for listed in package.sources().iter().map(|source| &source.listed) {
            let keys = listed.name.iter().flat_map(|name| [name.as_str(), GLOBAL]).filter(|key| !is_declared(key));
            self.trees.extend(keys.map(|key| vec![key.to_owned()]));
            self.trees.extend(listed.condition.iter().map(|it| it.path.split('.').map(str::to_owned).collect()));
        }
        // A package without a name shares these values, so its sources count too.
        for (_, nested) in package.nested().filter(|(listed, _)| listed.name.is_none()) {
            self = self.with_sources_of(nested, is_declared);
        }
        self.trees.sort();
        self.trees.dedup();
        self
    }

    /// Those that hold within a named source: `global`, and the conditions that lie under its name.
    pub(crate) fn within(&self, name: &str) -> Self {
        let below = self.trees.iter().filter(|tree| tree.len() > 1 && tree[0] == name).map(|tree| tree[1..].to_vec());
        Self {
            values_path: child_path(&self.values_path, name),
            keys: BTreeSet::new(),
            trees: below.chain([vec![GLOBAL.to_owned()]]).collect(),
        }
    }

    /// `values` without the exempt ones that a ytt schema lacks. `declared` holds the schema's defaults.
    pub(crate) fn prune(&self, values: &Node, declared: &Node) -> Node {
        let mut values = values.clone();
        self.prune_at(&mut Vec::new(), &mut values, declared);
        values
    }

    fn prune_at(&self, path: &mut Vec<String>, values: &mut Node, declared: &Node) {
        let Some(map) = values.as_map_mut() else { return };
        map.retain(|key, child| {
            path.push(key.to_owned());
            let (is_exempt, known) = (self.cover(path), declared.get(key));
            // A default that is null or empty does not say which keys the value may have.
            if let Some(known) = known.filter(|known| is_exempt && known.fields().next().is_some()) {
                self.prune_at(path, child, known);
            }
            path.pop();
            !is_exempt || known.is_some()
        });
    }
}
