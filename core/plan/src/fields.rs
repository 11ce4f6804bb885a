//! Reads and rewrites `metadata.managedFields`, the server's record of who set each field.
//!
//! A field set is a tree whose keys are `f:NAME` for a field, `k:JSON` for the list item with those key fields,
//! `v:JSON` for a member of a set, `i:N` for a position, and `.` for the node itself. A leaf is an empty map.

use pkg_document::{Node, Str};
use pkg_resource::{Path, Segment};

use crate::FIELD_MANAGER;
use crate::hash::Hasher;

/// The keys that lead to one member of a field set.
pub(crate) type Member = Vec<Str>;

#[derive(Clone, Copy)]
pub(crate) struct Manager<'a> {
    pub(crate) name: &'a str,
    pub(crate) subresource: &'a str,
    pub(crate) time: &'a str,
    pub(crate) fields: &'a Node,
    applies: bool,
}

impl<'a> Manager<'a> {
    pub(crate) fn of(entry: &'a Node) -> Self {
        Self {
            name: entry["manager"].text(),
            subresource: entry["subresource"].text(),
            time: entry["time"].text(),
            fields: &entry["fieldsV1"],
            applies: entry["operation"].text() == "Apply",
        }
    }

    pub(crate) fn is_us(&self) -> bool {
        self.name == FIELD_MANAGER && self.applies && self.subresource.is_empty()
    }

    /// Whether it is a tool that deploys whole manifests, which adoption replaces.
    pub(crate) fn is_deployer(&self) -> bool {
        const DEPLOYERS: [&str; 8] = [
            "before-first-apply",
            "helm",
            "kapp",
            "kubectl",
            "kubectl-client-side-apply",
            "kubectl-create",
            "kubectl-last-applied",
            "kubectl-replace",
        ];
        self.subresource.is_empty() && DEPLOYERS.contains(&self.name)
    }

    /// Whether it is a tool that people run, and so not a controller that would set its fields again.
    pub(crate) fn is_tool(&self) -> bool {
        self.is_deployer() || self.name.starts_with("kubectl") || self.name == "k9s"
    }

    /// How this manager holds the field at `path` in `live`, if it does.
    pub(crate) fn hold(&self, live: &Node, path: &Path) -> Option<Hold> {
        let (mut fields, mut node) = (self.fields, live);
        for segment in &path.0 {
            if is_leaf(fields) {
                return Some(Hold::Around);
            }
            let next = segment.get(node)?;
            fields = match segment {
                Segment::Key(key) => fields.get(&format!("f:{key}"))?,
                _ => fields.fields().find(|(key, _)| names(key, node, next))?.1,
            };
            node = next;
        }
        Some(Hold::Itself)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    /// The field, or something in it.
    Itself,
    /// An atomic list or map that the field is part of.
    Around,
}

pub(crate) fn managers(live: &Node) -> impl Iterator<Item = Manager<'_>> {
    live["metadata"]["managedFields"].items().iter().map(Manager::of)
}

pub(crate) fn our_fields(live: &Node) -> Option<&Node> {
    managers(live).find(Manager::is_us).map(|manager| manager.fields)
}

/// A hash of which fields are ours and of their values. It changes when anyone takes, changes or removes one.
pub(crate) fn hash_of_ours(live: &Node) -> Str {
    fn walk(hasher: &mut Hasher, fields: &Node, node: &Node) {
        if is_leaf(fields) {
            return hasher.node(node);
        }
        for (key, below) in fields.fields() {
            hasher.text(b'(', key);
            if let Some(next) = child(node, key) {
                walk(hasher, below, next);
            }
            hasher.text(b')', "");
        }
    }
    let mut hasher = Hasher::default();
    if let Some(fields) = our_fields(live) {
        walk(&mut hasher, fields, live);
    }
    hasher.finish()
}

fn is_leaf(fields: &Node) -> bool {
    fields.fields().next().is_none()
}

fn position(list: &Node, key: &str) -> Option<usize> {
    let (tag, text) = key.split_once(':')?;
    if tag == "i" {
        return text.parse().ok().filter(|index| *index < list.items().len());
    }
    let wanted = Node::from_json(text.as_bytes()).ok()?;
    list.items().iter().position(|item| fits(tag, &wanted, item))
}

/// Whether a list's item has the key fields (`k`) or is the value (`v`) that a field set asks for.
fn fits(tag: &str, wanted: &Node, item: &Node) -> bool {
    // What we send may leave out a key field that the server defaults; only a port's protocol is one.
    let has = |(field, value): (&str, &Node)| item.get(field).map_or(value.text() == "TCP", |own| own == value);
    if tag == "k" { wanted.fields().all(has) } else { item == wanted }
}

/// Whether a field set's key stands for this item of the list. It does not search the list.
fn names(key: &str, list: &Node, item: &Node) -> bool {
    match key.split_once(':') {
        Some((tag @ ("k" | "v"), text)) => Node::from_json(text.as_bytes()).is_ok_and(|it| fits(tag, &it, item)),
        _ => child(list, key).is_some_and(|found| std::ptr::eq(found, item)),
    }
}

fn child<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    match key.strip_prefix("f:") {
        Some(name) => node.get(name),
        None => position(node, key).map(|at| &node[at]),
    }
}

/// Where a member lies in an object, if the object has it.
pub(crate) fn locate(object: &Node, member: &[Str]) -> Option<Path> {
    let mut node = object;
    let segments = member.iter().map(|key| {
        let segment = match key.strip_prefix("f:") {
            Some(name) => Segment::Key(name.into()),
            None => Segment::Index(position(node, key)?),
        };
        node = segment.get(node)?;
        Some(segment)
    });
    segments.collect::<Option<_>>().map(Path)
}

/// Whether a member is one of these nodes of `object`, or lies inside one.
pub(crate) fn lies_in(object: &Node, member: &[Str], nodes: &[&Node]) -> bool {
    let Some(found) = member.iter().try_fold(object, |node, key| child(node, key)) else { return false };
    nodes.iter().any(|node| contains(node, found))
}

/// The members of a field set, parents before their children.
pub(crate) fn members(fields: &Node) -> Vec<Member> {
    fn walk(fields: &Node, here: &mut Member, found: &mut Vec<Member>) {
        if !here.is_empty() && (is_leaf(fields) || fields.get(".").is_some()) {
            found.push(here.clone());
        }
        for (key, below) in fields.fields().filter(|(key, _)| *key != ".") {
            here.push(key.into());
            walk(below, here, found);
            here.pop();
        }
    }
    let mut found = Vec::new();
    walk(fields, &mut Vec::new(), &mut found);
    found
}

/// The field set with these members.
pub(crate) fn field_set(members: impl IntoIterator<Item = Member>) -> Node {
    let mut members: Vec<Member> = members.into_iter().collect();
    members.sort();
    members.dedup();
    let mut fields = Node::empty_map();
    for (index, member) in members.iter().enumerate() {
        let has_children = members.get(index + 1).is_some_and(|next| next.starts_with(member));
        let keys: Vec<&str> = member.iter().map(Str::as_str).chain(has_children.then_some(".")).collect();
        fields.set(&keys, Node::empty_map());
    }
    fields
}

/// Whether a field set has the member, or anything below it.
pub(crate) fn reaches(fields: &Node, member: &[Str]) -> bool {
    member.iter().try_fold(fields, |fields, key| fields.get(key)).is_some()
}

/// Whether `inner` is the very node `outer`, or one inside it.
pub(crate) fn contains(outer: &Node, inner: &Node) -> bool {
    let mut children = outer.items().iter().chain(outer.fields().map(|(_, child)| child));
    std::ptr::eq(outer, inner) || children.any(|child| contains(child, inner))
}
