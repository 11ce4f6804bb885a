//! Ranks a render's values by how likely each is to be the cause of a failure.

use std::collections::HashMap;

use pkg_document::{Node, Origin, Sources};
use pkg_render::Rendered;

/// The positions of the values that the user gave or that differ from `good`, the values of the last good revision. A
/// change counts for more than who wrote it.
pub(crate) fn suspects(sources: &Sources, rendered: &Rendered, good: &Node) -> HashMap<Origin, u8> {
    fn walk(sources: &Sources, [value, given, good]: [&Node; 3], is_first: bool, found: &mut HashMap<Origin, u8>) {
        for (key, child) in value.fields() {
            walk(sources, [child, &given[key], &good[key]], is_first, found);
        }
        for (index, item) in value.items().iter().enumerate() {
            walk(sources, [item, &given[index], &good[index]], is_first, found);
        }
        let rank = u8::from(!given.is_null()) + 2 * u8::from(!is_first && value != good);
        if rank > 0 && value.as_map().is_none() && value.as_seq().is_none() {
            found.insert(sources.written_at(value.origin), rank);
        }
    }
    let mut found = HashMap::new();
    walk(sources, [&rendered.values, &rendered.user_values, good], good.is_null(), &mut found);
    found
}
