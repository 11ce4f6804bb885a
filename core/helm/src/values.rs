//! Lays the user's values over those of a chart and its subcharts, by Helm's rules for nulls and globals.

use pkg_document::{Budget, Diagnostic, Entry, Map, Node, Op, Sources};

use crate::dependencies::Instance;
use crate::{HelmVersion, Result};

/// Merges the documents of one values file. The later wins.
pub(crate) fn overlay(mut lower: Node, upper: Node) -> Node {
    let (Some(map), Some(more)) = (lower.as_map_mut(), upper.as_map()) else { return upper };
    for entry in more.entries() {
        let node = overlay(map.get(&entry.key).cloned().unwrap_or_default(), entry.node.clone());
        map.insert_entry(Entry { node, ..entry.clone() });
    }
    lower
}

pub(crate) fn at_path<'n>(values: &'n Node, path: &str) -> Option<&'n Node> {
    path.split('.').try_fold(values, |node, key| node.get(key))
}

fn is_map(node: &Node) -> bool {
    node.as_map().is_some()
}

fn holds_null(node: &Node) -> bool {
    node.fields().any(|(_, item)| item.is_null() || holds_null(item))
}

fn drop_nulls(node: &mut Node) {
    if holds_null(node)
        && let Some(map) = node.as_map_mut()
    {
        map.retain(|_, item| {
            drop_nulls(item);
            !item.is_null()
        });
    }
}

pub(crate) struct Coalescer<'a> {
    pub(crate) sources: &'a Sources,
    pub(crate) version: HelmVersion,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Coalescer<'_> {
    /// `values` with the defaults filled in. Unless `keep_nulls`, a null removes the default that it meets.
    pub(crate) fn coalesce(&mut self, chart: &Instance<'_>, mut values: Node, keep_nulls: bool) -> Result<Node> {
        let origin = values.origin;
        let Some(map) = values.as_map_mut() else {
            return Err(
                Diagnostic::error(format!("the values for the chart `{}` must be a map", chart.name)).at(origin)
            );
        };
        self.fill(chart, map, keep_nulls);
        for child in &chart.children {
            let mut inner = map.get(&child.name).cloned().unwrap_or_else(Node::empty_map);
            if is_map(&inner) {
                map.get("global").map_or(Ok(()), |globals| Budget::current().allocate_copy(globals))?;
                self.pass_globals(&mut inner, map.get("global"));
            }
            map.insert(child.name.as_str(), self.coalesce(child, inner, keep_nulls)?);
        }
        Ok(values)
    }

    fn fill(&mut self, chart: &Instance<'_>, map: &mut Map, keep_nulls: bool) {
        for entry in chart.values.as_map().into_iter().flat_map(Map::entries) {
            let keeps = keep_nulls
                || map.contains_key(&entry.key) && chart.children.iter().any(|child| child.name == entry.key.as_str());
            let cleans = !keeps && self.version == HelmVersion::Four;
            let mut default = entry.node.clone();
            if cleans {
                drop_nulls(&mut default);
            }
            match map.get_mut(&entry.key) {
                None if cleans && default.is_null() => {}
                None => _ = map.insert_entry(Entry { node: default, ..entry.clone() }),
                Some(given) if given.is_null() && !keep_nulls => _ = map.remove(&entry.key),
                Some(given) => self.under(given, &default, &entry.key, keeps),
            }
        }
    }

    /// Fills in what `upper`, the value of `key`, lacks from `lower`.
    pub(crate) fn under(&mut self, upper: &mut Node, lower: &Node, key: &str, keep_nulls: bool) {
        if keep_nulls && upper.is_shared_with(lower) {
            return;
        }
        let (Some(map), Some(defaults)) = (upper.as_map_mut(), lower.as_map()) else {
            return self.replace(upper, lower, key);
        };
        for entry in defaults.entries() {
            let removes = !keep_nulls && (self.version == HelmVersion::Three || !entry.node.is_null());
            match map.get_mut(&entry.key) {
                None => _ = map.insert_entry(entry.clone()),
                Some(given) if given.is_null() && removes => _ = map.remove(&entry.key),
                Some(given) => self.under(given, &entry.node, &entry.key, keep_nulls),
            }
        }
    }

    fn replace(&mut self, upper: &mut Node, lower: &Node, key: &str) {
        if lower.fields().next().is_some() && !upper.is_null() {
            let warning =
                Diagnostic::warning(format!("`{key}` is set to a {}, which drops the chart's map", upper.type_name()));
            self.warnings.push(warning.at(upper.origin).without_excerpt().label(lower.origin, "the default is here"));
        }
        if upper.origin != lower.origin && !upper.origin.is_none() {
            upper.origin = self.sources.replaced(upper.origin, Op::Override, lower.origin);
        }
    }

    /// A parent's globals win over those given for the subchart.
    fn pass_globals(&mut self, values: &mut Node, parent: Option<&Node>) {
        let mut globals = values.get("global").cloned().unwrap_or_else(Node::empty_map);
        let Some(map) = globals.as_map_mut().filter(|_| parent.is_none_or(is_map)) else { return };
        for entry in parent.and_then(Node::as_map).into_iter().flat_map(Map::entries) {
            let mut entry = entry.clone();
            match map.get(&entry.key) {
                Some(own) if is_map(own) != is_map(&entry.node) => continue,
                Some(own) if is_map(own) => self.under(&mut entry.node, own, &entry.key, true),
                _ => {}
            }
            map.insert_entry(entry);
        }
        values.set(&["global"], globals);
    }
}
