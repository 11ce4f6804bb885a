//! Kustomize's strategic merge, which differs from that of `kubectl patch`.
//!
//! The items that a patch names move to the front of their list. The whole object is tidied on the way: blank nulls
//! go, and of items with one key only the last stays. Where such a quirk loses something, there is a warning.

use foldhash::{HashMap, HashSet};
use pkg_document::{Diagnostic, Entry, Map, Node, Origin, Str, Value};
use pkg_resource::{ListKeys, ListMerge, Shape};

use crate::context::Context;
use crate::openapi::Schema;
use crate::resource::{Gvk, Resource};
use crate::{Merge, Result, loss, pods, spelling};

const DIRECTIVE: &str = "$patch";

/// Applies a patch. The object becomes null if the patch deletes it.
pub(crate) fn patch_object(cx: &Context, resource: &mut Resource, patch: &Node) -> Result<()> {
    let schemas = cx.schemas.borrow();
    // Kustomize gives a patch the object's `apiVersion` but leaves it its kind, whose schema serves if the object has none.
    let schema = match Schema::of(cx, &resource.id.gvk) {
        Schema::Unknown => Schema::of(cx, &Gvk { kind: patch["kind"].text().into(), ..resource.id.gvk.clone() }),
        known => known,
    };
    let place = Place { schema, shape: schemas.shape_of(&resource.node), in_pod: false };
    let subject = resource.id.to_string();
    let mut merger =
        Merger { cx, subject, merges: cx.options.merge, keeps_blanks: resource.history.json_patched, path: Vec::new() };
    resource.node = merger.merge(Some(std::mem::take(&mut resource.node)), Some(patch), place)?.unwrap_or_default();
    Ok(())
}

/// Merges values that have no schema, so that every list is replaced.
pub(crate) fn patch_values(cx: &Context, values: Node, patch: &Node) -> Result<Node> {
    let place = Place { schema: Schema::plain(), shape: Shape::default(), in_pod: false };
    let mut merger =
        Merger { cx, subject: "values".to_owned(), merges: Merge::Nothing, keeps_blanks: false, path: Vec::new() };
    Ok(merger.merge(Some(values), Some(patch), place)?.unwrap_or_else(Node::empty_map))
}

/// What Kustomize knows of a place in an object, and what we know.
#[derive(Clone, Copy)]
struct Place<'a> {
    schema: Schema<'a>,
    shape: Shape<'a>,
    /// Whether it is a Pod spec, or inside one.
    in_pod: bool,
}

impl Place<'_> {
    fn field(self, key: &str) -> Self {
        Self { schema: self.schema.field(key), shape: self.shape.field(key), ..self }
    }

    fn item(self) -> Self {
        Self { schema: self.schema.item(), shape: self.shape.item(), ..self }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Merge,
    Replace,
    Delete,
}

fn directive(map: &Node) -> Result<Directive> {
    match map.get(DIRECTIVE).map(Node::text) {
        None | Some("merge") => Ok(Directive::Merge),
        Some("replace") => Ok(Directive::Replace),
        Some("delete") => Ok(Directive::Delete),
        Some(_) => Err(Diagnostic::error("`$patch` must be merge, replace or delete").at(map[DIRECTIVE].origin)),
    }
}

/// Whether an item is a directive for its whole list.
fn is_list_directive(item: &Node) -> bool {
    item.as_map().is_some_and(|map| map.len() == 1 && map.contains_key(DIRECTIVE))
}

/// What tells the items of a list apart.
enum Keys<'a> {
    /// The items are scalars.
    Values,
    /// Kustomize's keys. The second, such as a port's protocol, may be left out.
    Fields(&'a str, &'a [&'a str]),
    /// Keys that Kustomize does not know.
    Known(ListKeys),
}

type Identity = (Str, Str);

impl Keys<'_> {
    fn identity(&self, item: &Node) -> Option<Identity> {
        let (first, second): Identity = match self {
            Self::Values if spelling::is_scalar(item) => return Some((spelling::plain(item), Str::default())),
            Self::Values => (item.to_json().into(), Str::default()),
            Self::Fields(first, rest) => {
                let rest: Vec<Str> = rest.iter().map(|key| spelling::plain(&item[*key])).collect();
                (spelling::plain(&item[*first]), rest.concat().into())
            }
            Self::Known(keys) => (keys.identity(item)?.into(), Str::default()),
        };
        (!first.is_empty()).then_some((first, second))
    }
}

struct Merger<'a> {
    cx: &'a Context<'a>,
    subject: String,
    merges: Merge,
    keeps_blanks: bool,
    path: Vec<Str>,
}

impl Merger<'_> {
    /// The merged node, or `None` if there is to be none.
    fn merge(&mut self, old: Option<Node>, patch: Option<&Node>, place: Place) -> Result<Option<Node>> {
        let Some(patch) = patch else { return old.map_or(Ok(None), |old| self.tidy(old, place)) };
        let old = old.filter(|old| !old.is_null());
        let fits = |old: &Node| {
            old.type_name() == patch.type_name() || (spelling::is_scalar(old) && spelling::is_scalar(patch))
        };
        if let Some(old) = old.as_ref().filter(|old| !patch.is_null() && !fits(old)) {
            let (path, from, to) = (self.path.join("."), old.type_name(), patch.type_name());
            let error = Diagnostic::error(format!("a patch cannot change `{path}` from {from} to {to}"));
            return Err(error.at(patch.origin).without_excerpt().label(old.origin, "set here"));
        }
        match &patch.value {
            Value::Null => Ok(None),
            Value::Map(_) => self.map(old, patch, place),
            Value::Seq(_) => self.list(old, patch, place),
            _ => Ok(Some(old.map_or_else(|| patch.clone(), |old| self.scalar(&old, patch)))),
        }
    }

    /// A new value keeps the old one's quotes, and so stays a string.
    fn scalar(&self, old: &Node, patch: &Node) -> Node {
        let stays_string = patch.as_str().is_none() && spelling::is_quoted(self.cx, old);
        let value = if stays_string { Value::Str(spelling::written(self.cx, patch)) } else { patch.value.clone() };
        Node::new(value, self.cx.replaced(patch.origin, old.origin))
    }

    /// What becomes of a node that the patch does not mention.
    fn tidy(&mut self, mut node: Node, place: Place) -> Result<Option<Node>> {
        match &node.value {
            Value::Null if !self.keeps_blanks && spelling::is_blank(self.cx, &node) => return Ok(None),
            Value::Map(_) => self.fields(&mut node, None, place)?,
            Value::Seq(_) => {
                if let Some(names) = place.schema.keys() {
                    self.items(&mut node, &[], &kustomize_keys(&names), place)?;
                }
            }
            _ => {}
        }
        Ok(Some(node))
    }

    fn map(&mut self, old: Option<Node>, patch: &Node, place: Place) -> Result<Option<Node>> {
        let mut node = match (directive(patch)?, old) {
            (Directive::Delete, _) => return Ok(None),
            (Directive::Merge, Some(old)) => old,
            (_, old) => Node::new(Map::new(), self.origin_over(patch, old.as_ref())),
        };
        let shape = place.shape.recognise(&node).recognise(patch);
        let place = Place { shape, in_pod: place.in_pod || shape.is_pod_spec(), ..place };
        self.fields(&mut node, patch.as_map(), place)?;
        Ok(Some(node))
    }

    fn origin_over(&self, patch: &Node, old: Option<&Node>) -> Origin {
        old.map_or(patch.origin, |old| self.cx.replaced(patch.origin, old.origin))
    }

    fn fields(&mut self, node: &mut Node, patch: Option<&Map>, place: Place) -> Result<()> {
        let Some(map) = node.as_map_mut() else { return Ok(()) };
        let patch_entries = patch.map(Map::entries).unwrap_or_default();
        let added: Vec<&Entry> =
            patch_entries.iter().filter(|entry| entry.key != DIRECTIVE && !map.contains_key(&entry.key)).collect();
        let mut removed: HashSet<Str> = HashSet::default();
        for (key, value) in map.iter_mut() {
            let patch = patch.and_then(|patch| patch.get(key));
            if patch.is_none() && spelling::is_scalar(value) && !value.is_null() {
                continue;
            }
            match self.field(key, Some(std::mem::take(value)), patch, place)? {
                Some(merged) => *value = merged,
                None => removed.extend([Str::new(key)]),
            }
        }
        if !removed.is_empty() {
            map.retain(|key, _| !removed.contains(key));
        }
        for entry in added {
            if let Some(node) = self.field(&entry.key, None, Some(&entry.node), place)? {
                map.insert_entry(Entry { key: entry.key.clone(), key_origin: entry.key_origin, node });
            }
        }
        Ok(())
    }

    fn field(&mut self, key: &str, old: Option<Node>, patch: Option<&Node>, place: Place) -> Result<Option<Node>> {
        self.path.push(key.into());
        let merged = self.merge(old, patch, place.field(key));
        self.path.pop();
        merged
    }

    fn list(&mut self, old: Option<Node>, patch: &Node, place: Place) -> Result<Option<Node>> {
        let names = place.schema.keys();
        let keys = match (&names, place.schema) {
            (Some(names), _) => kustomize_keys(names),
            (None, Schema::BuiltIn(_)) => return Ok(Some(self.replace_list(old.as_ref(), patch))),
            (None, _) => match (self.own_keys(old.as_ref(), patch, place), old.as_ref()) {
                (Some(keys), _) => Keys::Known(keys),
                (None, Some(old))
                    if self.merges != Merge::Nothing && pods::is_sole_container(&self.path, old, patch) =>
                {
                    let merged =
                        self.merge(Some(old[0].clone()), Some(&patch[0]), Place { in_pod: true, ..place.item() })?;
                    return Ok(Some(Node::new(Vec::from_iter(merged), old.origin)));
                }
                (None, old) => {
                    if let Some(old) = old {
                        let path = self.path.join(".");
                        loss::warn(self.cx, &self.subject, &path, old, patch, place.shape.list_merge(), place.shape);
                    }
                    return Ok(Some(self.replace_list(old, patch)));
                }
            },
        };
        let (directives, items): (Vec<&Node>, Vec<&Node>) =
            patch.items().iter().partition(|item| is_list_directive(item));
        match (directives.first().map_or(Ok(Directive::Merge), |item| directive(item))?, old) {
            (Directive::Delete, _) => Ok(None),
            (Directive::Merge, Some(mut old)) => {
                self.items(&mut old, &items, &keys, place)?;
                Ok(Some(old))
            }
            (_, old) => {
                let mut fresh = Vec::new();
                for item in items {
                    fresh.extend(self.merge(None, Some(item), place.item())?);
                }
                let mut list = Node::new(fresh, self.origin_over(patch, old.as_ref()));
                self.items(&mut list, &[], &keys, place)?;
                Ok(Some(list))
            }
        }
    }

    /// The keys by which a list is merged although Kustomize would replace it.
    fn own_keys(&self, old: Option<&Node>, patch: &Node, place: Place) -> Option<ListKeys> {
        let known = if let ListMerge::Keyed(keys) = place.shape.list_merge() { Some(keys) } else { None };
        // In a custom resource an empty list has always cleared the list, and so has an item without its key.
        let names_items = |keys: &ListKeys| {
            !patch.items().is_empty()
                && patch.items().iter().all(|item| is_list_directive(item) || keys.identity(item).is_some())
        };
        match self.merges {
            Merge::Nothing => None,
            Merge::Everything if known.is_some() => known,
            _ if place.in_pod => known.filter(names_items),
            _ => pods::keys_of_templates(old?, patch, known).filter(names_items),
        }
    }

    fn replace_list(&self, old: Option<&Node>, patch: &Node) -> Node {
        Node::new(patch.value.clone(), self.origin_over(patch, old))
    }

    fn items(&mut self, list: &mut Node, patch: &[&Node], keys: &Keys, place: Place) -> Result<()> {
        let Some(items) = list.as_seq_mut() else { return Ok(()) };
        let old = std::mem::take(items);
        let mut identities = old.iter().chain(patch.iter().copied()).filter_map(|item| keys.identity(item));
        *items = if identities.any(|(_, second)| !second.is_empty()) {
            self.by_two_keys(old, patch, keys, place.item())?
        } else {
            self.by_one_key(old, patch, keys, place.item())?
        };
        Ok(())
    }

    /// The patch's items in its order, then the others.
    fn by_one_key(&mut self, old: Vec<Node>, patch: &[&Node], keys: &Keys, place: Place) -> Result<Vec<Node>> {
        // Each item, and whether its key is repeated.
        let mut slots: Vec<Option<(Node, bool)>> = Vec::with_capacity(old.len());
        let mut positions: HashMap<Identity, usize> = HashMap::default();
        for item in old {
            let at = keys.identity(&item).map_or(slots.len(), |key| *positions.entry(key).or_insert(slots.len()));
            match slots.get_mut(at) {
                None => slots.push(Some((item, false))),
                Some(slot) => {
                    if let Some((first, _)) = slot.as_ref() {
                        self.warn_dropped(first, &item);
                    }
                    *slot = Some((item, true));
                }
            }
        }
        let mut merged = Vec::with_capacity(slots.len() + patch.len());
        let mut seen: HashSet<Identity> = HashSet::default();
        for &item in patch {
            let Some(key) = keys.identity(item) else {
                self.warn(
                    item,
                    "has no merge key, so Kustomize drops it and the items that the patch has not named yet",
                );
                slots.fill(None);
                continue;
            };
            let old = positions.get(&key).and_then(|&at| slots[at].take());
            if !seen.insert(key) {
                self.warn(item, "repeats the key of an earlier one, so Kustomize ignores it");
                continue;
            }
            merged.extend(match old {
                Some((old, true)) if directive(item)? != Directive::Delete => {
                    self.warn(item, "has a key that the object repeats, so Kustomize ignores it");
                    Some(old)
                }
                old => self.item(old.map(|(old, _)| old), item, place)?,
            });
        }
        for (item, _) in slots.into_iter().flatten() {
            merged.extend(self.tidy(item, place)?);
        }
        Ok(merged)
    }

    /// New items, then the old ones in their order. An item that leaves out the second key matches none that has it.
    fn by_two_keys(&mut self, old: Vec<Node>, patch: &[&Node], keys: &Keys, place: Place) -> Result<Vec<Node>> {
        let mut positions: HashMap<Identity, usize> = HashMap::default();
        for (at, item) in old.iter().enumerate().rev() {
            positions.extend(keys.identity(item).map(|key| (key, at)));
        }
        let all = old.iter().chain(patch.iter().copied()).filter_map(|item| keys.identity(item));
        let with_second: HashSet<Str> = all.filter(|key| !key.1.is_empty()).map(|key| key.0).collect();
        let mut slots: Vec<Option<Node>> = old.into_iter().map(Some).collect();
        let mut merged = Vec::new();
        let mut seen: HashSet<Identity> = HashSet::default();
        for &item in patch {
            let Some(key) = keys.identity(item).filter(|key| seen.insert(key.clone())) else {
                self.warn(item, "has no merge key of its own, so Kustomize ignores it");
                continue;
            };
            let at = positions.get(&key).copied();
            let unmatchable = if key.1.is_empty() {
                with_second.contains(&key.0) || directive(item)? == Directive::Delete
            } else {
                at.is_none() && positions.contains_key(&(key.0, Str::default()))
            };
            match at {
                _ if unmatchable => self.warn(
                    item,
                    "is ignored by Kustomize unless it and the item it is for both give every key, such as `protocol`",
                ),
                Some(at) => slots[at] = self.item(slots[at].take(), item, place)?,
                None => merged.extend(self.item(None, item, place)?),
            }
        }
        for item in self.without_repeats(slots.into_iter().flatten().collect(), keys) {
            merged.extend(self.tidy(item, place)?);
        }
        Ok(merged)
    }

    /// An item ousts earlier ones with its key, and without a second key all that share its first.
    fn without_repeats(&self, items: Vec<Node>, keys: &Keys) -> Vec<Node> {
        let mut kept: Vec<Node> = Vec::with_capacity(items.len());
        let mut later: HashMap<Identity, usize> = HashMap::default();
        for item in items.into_iter().rev() {
            if let Some(key) = keys.identity(&item) {
                if let Some(&at) = later.get(&key).or_else(|| later.get(&(key.0.clone(), Str::default()))) {
                    self.warn_dropped(&item, &kept[at]);
                    continue;
                }
                later.insert(key, kept.len());
            }
            kept.push(item);
        }
        kept.reverse();
        kept
    }

    fn item(&mut self, old: Option<Node>, patch: &Node, place: Place) -> Result<Option<Node>> {
        if old.is_some() && directive(patch)? == Directive::Replace {
            self.warn(patch, "has `$patch: replace`, and Kustomize ignores such an item");
            return Ok(old);
        }
        self.merge(old, Some(patch), place)
    }

    fn warn(&self, item: &Node, what: &str) {
        let message = format!("{}: this item of `{}` {what}", self.subject, self.path.join("."));
        self.cx.warn(Diagnostic::warning(message).at(item.origin).without_excerpt());
    }

    fn warn_dropped(&self, dropped: &Node, kept: &Node) {
        if dropped != kept {
            self.warn(dropped, "shares its key with a later one, so any strategic merge patch drops it");
        }
    }
}

fn kustomize_keys<'a>(names: &'a [&'a str]) -> Keys<'a> {
    names.split_first().map_or(Keys::Values, |(first, rest)| Keys::Fields(first, rest))
}
