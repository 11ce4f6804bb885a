//! Our strategic merge: it touches only what the patch mentions, keeps the order of lists and the types it is given.

use std::collections::{HashMap, HashSet};

use pkg_document::{Diagnostic, Entry, Map, Node, Op, Origin, Sources, Value, counted};

use crate::{ListKeys, ListMerge, ObjectId, Schemas, Shape};

const DIRECTIVE: &str = "$patch";

/// What `kubectl apply` writes into the patches that it computes.
const KUBECTL_DIRECTIVES: [&str; 3] = ["$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"];

/// Merges `patch` into `object`, and returns a warning for each list that lost items for want of a key,
/// and for each container that was added without `$patch: add`.
///
/// Null deletes a key. `$patch: delete` deletes the map or item that holds it, `$patch: replace` puts its map in place
/// of the old one (or, as an item of its own, its list), and `$patch: add` insists that an item is new.
/// After an error `object` is as it was.
pub fn strategic_merge(
    sources: &Sources,
    schemas: &Schemas,
    object: &mut Node,
    patch: &Node,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut merger = Merger { sources, object: ObjectId::of(object), path: Vec::new(), warnings: Vec::new() };
    *object = merger.merge(object.clone(), patch, schemas.shape_of(object))?;
    Ok(merger.warnings)
}

#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Merge,
    Add,
    Replace,
    Delete,
}

impl Directive {
    fn of(patch: &Node) -> Result<Self, Diagnostic> {
        let Some(word) = patch.get(DIRECTIVE) else { return Ok(Self::Merge) };
        match word.text() {
            "merge" => Ok(Self::Merge),
            "add" => Ok(Self::Add),
            "replace" => Ok(Self::Replace),
            "delete" => Ok(Self::Delete),
            other => Err(Diagnostic::error("`$patch` must be `merge`, `add`, `replace` or `delete`")
                .at(word.origin)
                .suggest(other, ["merge", "add", "replace", "delete"])),
        }
    }
}

struct Merger<'a> {
    sources: &'a Sources,
    object: ObjectId,
    /// Steps such as `.spec` and `[name=web]`.
    path: Vec<String>,
    warnings: Vec<Diagnostic>,
}

impl Merger<'_> {
    /// `old` is null, with no origin, where there was nothing.
    fn merge(&mut self, old: Node, patch: &Node, shape: Shape<'_>) -> Result<Node, Diagnostic> {
        match &patch.value {
            Value::Map(fields) => self.map(old, patch, fields, shape),
            Value::Seq(_) => self.list(old, patch, shape),
            scalar => Ok(Node { value: scalar.clone(), origin: self.replacing(patch, &old) }),
        }
    }

    fn below(&mut self, step: String, old: Node, patch: &Node, shape: Shape<'_>) -> Result<Node, Diagnostic> {
        self.path.push(step);
        let merged = self.merge(old, patch, shape);
        self.path.pop();
        merged
    }

    fn replacing(&self, patch: &Node, old: &Node) -> Origin {
        self.sources.replaced(patch.origin, Op::Overlay, old.origin)
    }

    fn place(&self) -> String {
        format!("`{}` of {}", self.path.concat().trim_start_matches('.'), self.object)
    }

    fn map(&mut self, old: Node, patch: &Node, fields: &Map, shape: Shape<'_>) -> Result<Node, Diagnostic> {
        let shape = shape.recognise(&old).recognise(patch);
        let (mut map, origin) = match old.as_map() {
            Some(map) if Directive::of(patch)? != Directive::Replace => (map.clone(), old.origin),
            _ => (Map::new(), self.replacing(patch, &old)),
        };
        let mut deleted = HashSet::new();
        for Entry { key, key_origin, node } in fields.entries().iter().filter(|entry| entry.key != DIRECTIVE) {
            if KUBECTL_DIRECTIVES.iter().any(|directive| key.starts_with(*directive)) {
                let error = Diagnostic::error(format!("the directive `{key}` is not supported")).at(*key_origin);
                return Err(error.hint("use null, `$patch: delete` or `$patch: replace`"));
            }
            if node.is_null() || Directive::of(node)? == Directive::Delete {
                deleted.insert(key.as_str());
                continue;
            }
            let before = map.get(key).cloned().unwrap_or_default();
            let merged = self.below(format!(".{key}"), before, node, shape.field(key))?;
            *map.get_or_insert(key, *key_origin) = merged;
        }
        if !deleted.is_empty() {
            map.retain(|key, _| !deleted.contains(key));
        }
        Ok(Node::new(map, origin))
    }

    fn list(&mut self, old: Node, patch: &Node, shape: Shape<'_>) -> Result<Node, Diagnostic> {
        let is_marker = |item: &Node| item[DIRECTIVE].text() == "replace" && item.fields().count() == 1;
        let given: Vec<&Node> = patch.items().iter().filter(|item| !is_marker(item)).collect();
        let replace = given.len() < patch.items().len();
        let merges = !replace && old.as_seq().is_some();
        let kept = if merges { old.items() } else { &[] };
        let origin = if merges { old.origin } else { self.replacing(patch, &old) };
        match shape.list_merge() {
            ListMerge::Keyed(keys) => Ok(Node::new(self.keyed(kept, &given, &keys, shape.item())?, origin)),
            ListMerge::Set => {
                let mut seen: HashSet<String> = kept.iter().map(Node::to_json).collect();
                let added = self.unkeyed(&given, shape.item())?.into_iter().filter(|item| seen.insert(item.to_json()));
                Ok(Node::new(kept.iter().cloned().chain(added).collect::<Vec<_>>(), origin))
            }
            merge => {
                let items = self.unkeyed(&given, shape.item())?;
                // Nobody expects `args` and the like to merge.
                if merge == ListMerge::Unknown || kept.iter().any(|item| item.as_map().is_some()) {
                    self.warn_of_loss(kept, &items, patch.origin);
                }
                Ok(Node::new(items, self.replacing(patch, &old)))
            }
        }
    }

    fn unkeyed(&mut self, given: &[&Node], shape: Shape<'_>) -> Result<Vec<Node>, Diagnostic> {
        let mut items = Vec::with_capacity(given.len());
        for (index, &item) in given.iter().enumerate() {
            if item.get(DIRECTIVE).is_some() {
                let message = format!("`$patch` cannot pick an item of {}, which has no known key", self.place());
                return Err(Diagnostic::error(message).at(item.origin).hint("use a JSON patch or a ytt overlay"));
            }
            items.push(self.below(format!("[{index}]"), Node::default(), item, shape)?);
        }
        Ok(items)
    }

    fn warn_of_loss(&mut self, old: &[Node], new: &[Node], at: Origin) {
        let kept: HashSet<String> = new.iter().map(canonical).collect();
        let lost = old.iter().filter(|item| !kept.contains(&canonical(item))).count();
        if lost > 0 {
            let message = format!("this patch replaces the whole list {}, which has no known key", self.place());
            let warning = Diagnostic::warning(message)
                .at(at)
                .without_excerpt()
                .note(format!("that drops {lost} of its {}", counted(old.len(), "item", "items")))
                .hint("to add to the list, use a JSON patch or a ytt overlay")
                .hint("if you mean to replace it, add the item `- $patch: replace`");
            self.warnings.push(warning);
        }
    }

    fn keyed(
        &mut self,
        old: &[Node],
        given: &[&Node],
        keys: &ListKeys,
        shape: Shape<'_>,
    ) -> Result<Vec<Node>, Diagnostic> {
        let mut index: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, item) in old.iter().enumerate() {
            if let Some(identity) = keys.identity(item) {
                index.entry(identity).or_default().push(at);
            }
        }
        let mut items: Vec<Option<Node>> = old.iter().cloned().map(Some).collect();
        let mut written: HashMap<String, Origin> = HashMap::new();
        for &item in given {
            let identity = keys.identity(item).ok_or_else(|| self.keyless(item, keys))?;
            let mut matches = index.get(&identity).cloned().unwrap_or_else(|| partial_matches(old, item, keys));
            matches.retain(|&at| items[at].is_some());
            let directive = Directive::of(item)?;
            if directive != Directive::Delete
                && let Some(first) = written.insert(identity.clone(), item.origin)
            {
                let message = format!("this patch gives the item `{identity}` of {} twice", self.place());
                return Err(Diagnostic::error(message).at(item.origin).label(first, "the first is here"));
            }
            let step = format!("[{identity}]");
            match (directive, matches.as_slice()) {
                (Directive::Delete, []) => return Err(self.unmatched(item, &identity, old, keys)),
                (Directive::Delete, found) => found.iter().for_each(|&at| items[at] = None),
                (Directive::Merge, []) if self.is_among_containers(old) => {
                    self.check_new_container(item, &identity, old, keys)?;
                    items.push(Some(self.below(step, Node::default(), item, shape)?));
                }
                (_, []) => items.push(Some(self.below(step, Node::default(), item, shape)?)),
                (Directive::Merge | Directive::Replace, &[at]) => {
                    let before = items[at].take().unwrap_or_default();
                    items[at] = Some(self.below(step, before, item, shape)?);
                }
                (_, found) => {
                    let count = if found.len() == 1 { "an item" } else { "several items" };
                    let error = Diagnostic::error(format!("{} already has {count} with `{identity}`", self.place()));
                    return Err(found.iter().fold(error.at(item.origin), |all, &at| all.label(old[at].origin, "here")));
                }
            }
        }
        Ok(items.into_iter().flatten().collect())
    }

    fn is_among_containers(&self, old: &[Node]) -> bool {
        self.path.last().is_some_and(|step| step == ".containers" || step == ".initContainers")
            && old.iter().any(|container| !container["image"].is_null())
    }

    /// A new container may be a change meant for one that was renamed or misspelt. It surely is if it has no image, or
    /// would run the same program as another.
    fn check_new_container(
        &mut self,
        item: &Node,
        identity: &str,
        old: &[Node],
        keys: &ListKeys,
    ) -> Result<(), Diagnostic> {
        let hint = "to add a container, mark it with `$patch: add`";
        let is_twin = item["command"].is_null()
            && item["args"].is_null()
            && old.iter().any(|other| program(other) == program(item));
        if item["image"].is_null() || is_twin {
            return Err(self.unmatched(item, identity, old, keys).hint(hint));
        }
        let warning = Diagnostic::warning(format!("{} has no item with `{identity}`, so one is added", self.place()));
        self.warnings.push(warning.at(item.origin).without_excerpt().hint(hint));
        Ok(())
    }

    fn keyless(&self, item: &Node, keys: &ListKeys) -> Diagnostic {
        let names: Vec<&str> = keys.0.iter().map(|key| key.name.as_str()).collect();
        Diagnostic::error(format!("an item of {} needs its key, `{}`", self.place(), names.join("` and `")))
            .at(item.origin)
            .without_excerpt()
    }

    fn unmatched(&self, item: &Node, identity: &str, old: &[Node], keys: &ListKeys) -> Diagnostic {
        const SHOWN: usize = 10;
        let error = Diagnostic::error(format!("{} has no item with `{identity}`", self.place())).at(item.origin);
        let others = old.iter().filter_map(|other| Some((other.origin, keys.identity(other)?)));
        others.take(SHOWN).fold(error, |error, (origin, other)| error.label(origin, format!("it has `{other}`")))
    }
}

/// A container's image without its registry, path, tag and digest.
fn program(container: &Node) -> &str {
    let name = container["image"].text().rsplit('/').next().unwrap_or_default();
    name.split([':', '@']).next().unwrap_or_default()
}

/// The items that agree with `item` on the keys that it gives, if it leaves out one that has no default.
fn partial_matches(old: &[Node], item: &Node, keys: &ListKeys) -> Vec<usize> {
    if keys.0.iter().all(|key| key.value(item).is_some()) {
        return Vec::new();
    }
    let agrees =
        |other: &Node| keys.0.iter().all(|key| key.value(item).is_none_or(|own| key.value(other) == Some(own)));
    (0..old.len()).filter(|&at| agrees(&old[at])).collect()
}

/// A text that is equal for equal nodes, whatever the order of their keys.
fn canonical(node: &Node) -> String {
    match &node.value {
        Value::Map(map) => {
            let mut fields: Vec<String> =
                map.iter().map(|(key, node)| format!("{key:?}:{}", canonical(node))).collect();
            fields.sort_unstable();
            format!("{{{}}}", fields.join(","))
        }
        Value::Seq(items) => format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(",")),
        _ => node.to_json(),
    }
}
