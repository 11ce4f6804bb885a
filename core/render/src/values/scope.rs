//! Derives the values of a nested package from those of the package that lists it.

use pkg_document::{Diagnostic, Map, Node, Sources};

use super::{Layered, Step, fill, merge};
use crate::listed::GLOBAL;
use crate::{Inputs, Package};

impl Layered {
    /// The values of a package that is a source without a name: all of these, over its own defaults.
    pub(crate) fn for_unnamed(&self, sources: &Sources, package: &Package) -> Result<Self, Diagnostic> {
        let mut inner = Self::new(sources, package, None, &Inputs::default())?;
        self.new_lists.iter().for_each(|list| inner.add_new_list(list.clone()));
        for step in self.defaults.iter().cloned().map(Step::Plain).chain(self.steps.iter().cloned()) {
            match step {
                Step::Plain(values) => inner.push(sources, values),
                computed => inner.steps.push(computed),
            }
        }
        inner.user = self.user.clone();
        Ok(inner)
    }

    /// The values of a named source: its own defaults, then those under its name, then `global`. `lowest` lies below
    /// all of this package's layers.
    pub(crate) fn for_named(
        &self,
        sources: &Sources,
        package: &Package,
        name: &str,
        lowest: &Node,
    ) -> Result<Self, Diagnostic> {
        let given = &self.merged[name];
        if !given.is_null() && given.as_map().is_none() {
            let message = format!("the values under `{name}` must be a map, not of type {}", given.type_name());
            let error = Diagnostic::error(message).at(given.origin).without_excerpt();
            return Err(error.hint(format!("set one of the source's values, as in `{name}.KEY`")));
        }
        let mut inner = Self::new(sources, package, None, &Inputs::default())?;
        for list in self.new_lists.iter().filter(|list| list.keys.first().is_some_and(|key| key == name)) {
            let mut list = list.clone();
            list.keys.remove(0);
            inner.add_new_list(list);
        }
        // Each layer is passed on by itself, so that a value's history has all of them in their order.
        let plain = self.steps.iter().filter_map(|step| if let Step::Plain(it) = step { Some(it) } else { None });
        let layers: Vec<&Node> = [lowest].into_iter().chain(&self.defaults).chain(plain).collect();
        maps_at(&layers, name).for_each(|values| inner.push(sources, values.clone()));
        maps_at(&layers, GLOBAL).for_each(|values| inner.push(sources, as_global(values)));
        for values in maps_at(&[&self.user], name).cloned().chain(maps_at(&[&self.user], GLOBAL).map(as_global)) {
            merge(sources, &mut inner.user, &values);
        }
        Ok(inner)
    }

    /// The same with further values, none of which any layer gives.
    pub(crate) fn with_fallback(&self, values: Node) -> Self {
        let mut layered = self.clone();
        fill(&mut layered.merged, &values);
        layered.steps.insert(0, Step::Plain(values));
        layered
    }
}

/// The maps that the layers have at `key`. Anything else there, such as null, drops those of the layers below.
fn maps_at<'n>(layers: &[&'n Node], key: &str) -> impl Iterator<Item = &'n Node> + use<'n> {
    let found: Vec<&Node> = layers.iter().filter_map(|layer| layer.get(key)).collect();
    let dropped = found.iter().rposition(|node| node.as_map().is_none()).map_or(0, |last| last + 1);
    found.into_iter().skip(dropped)
}

fn as_global(values: &Node) -> Node {
    let mut layer = Node::new(Map::new(), values.origin);
    layer.set(&[GLOBAL], values.clone());
    layer
}
