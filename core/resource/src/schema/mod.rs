//! What is known of a kind's fields: its scope, and how each of its lists merges.
//!
//! The knowledge comes from a table of the built-in kinds, from CRDs, and from recognising a Pod spec.

mod builtin;
mod keys;
mod table;

use std::collections::HashMap;

use pkg_document::{Node, Str};

use crate::{ObjectId, split_api_version};
use builtin::{Field, Kind};
pub use keys::{Duplicate, Key, ListKeys};

/// Whether a built-in kind lives outside namespaces; `None` for any other kind.
pub fn is_cluster_scoped(group: &str, kind: &str) -> Option<bool> {
    Kind::find(group, kind).map(|kind| kind.cluster_scoped)
}

/// The built-in kinds, and those that the added CRDs define.
#[derive(Clone, Debug, Default)]
pub struct Schemas {
    /// The `spec` of each CRD, by group and kind.
    custom: HashMap<(Str, Str), Node>,
}

impl Schemas {
    pub fn new() -> Self {
        Self::default()
    }

    /// Learns from those of `objects` that are CRDs. A later one replaces an earlier one for the same kind.
    pub fn add_crds<'a>(&mut self, objects: impl IntoIterator<Item = &'a Node>) {
        for crd in objects.into_iter().filter(|object| ObjectId::of(object).is_crd()) {
            let spec = &crd["spec"];
            self.custom.insert((spec["group"].text().into(), spec["names"]["kind"].text().into()), spec.clone());
        }
    }

    /// Whether a kind lives outside namespaces; `None` if the kind is unknown.
    pub fn is_cluster_scoped(&self, group: &str, kind: &str) -> Option<bool> {
        is_cluster_scoped(group, kind).or_else(|| Some(self.crd(group, kind)?["scope"].text() == "Cluster"))
    }

    /// The shape of a whole object, from its `apiVersion` and `kind`.
    pub fn shape_of(&self, object: &Node) -> Shape<'_> {
        self.shape(object["apiVersion"].text(), object["kind"].text())
    }

    pub fn shape(&self, api_version: &str, kind: &str) -> Shape<'_> {
        let (group, version) = split_api_version(api_version);
        if let Some(kind) = Kind::find(group, kind) {
            return Shape { builtin: Builtin::of(kind.of), custom: None, is_object: true };
        }
        let custom = self.crd(group, kind).and_then(|spec| {
            let served = spec["versions"].items().iter().find(|served| served["name"].text() == version);
            let own = served.and_then(|served| served["schema"].get("openAPIV3Schema"));
            own.or_else(|| spec["validation"].get("openAPIV3Schema"))
        });
        Shape { builtin: Builtin::Unknown, custom, is_object: true }
    }

    fn crd(&self, group: &str, kind: &str) -> Option<&Node> {
        self.custom.get(&(Str::from(group), Str::from(kind)))
    }
}

/// What is known of one place in an object. The default knows nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape<'a> {
    builtin: Builtin,
    /// The OpenAPI schema that a CRD gives for this place.
    custom: Option<&'a Node>,
    is_object: bool,
}

#[derive(Clone, Copy, Debug, Default)]
enum Builtin {
    #[default]
    Unknown,
    /// Part of a built-in type, with no list that merges at or below it.
    Plain,
    Map(u16),
    List(&'static Field),
}

impl Builtin {
    fn of(place: Option<u16>) -> Self {
        place.map_or(Self::Plain, Self::Map)
    }
}

/// How a patch's list joins the list that is there.
#[derive(Clone, Debug, PartialEq)]
pub enum ListMerge {
    /// Items with equal keys are one item.
    Keyed(ListKeys),
    /// Scalars that are not yet there are added.
    Set,
    /// A schema describes the list, and gives it no key.
    Atomic,
    Unknown,
}

impl<'a> Shape<'a> {
    /// The shape of a key of the map at this place.
    pub fn field(self, name: &str) -> Shape<'a> {
        let builtin = match self.builtin {
            _ if self.is_object && name == "metadata" => Builtin::Map(table::OBJECT_META),
            Builtin::Unknown => Builtin::Unknown,
            Builtin::Plain | Builtin::List(_) => Builtin::Plain,
            Builtin::Map(of) => match Field::find(of, name) {
                Some(field) if field.is_list => Builtin::List(field),
                Some(field) => Builtin::of(field.of),
                None => Builtin::Plain,
            },
        };
        let custom =
            self.custom.and_then(|schema| schema["properties"].get(name).or(schema.get("additionalProperties")));
        Shape { builtin, custom, is_object: false }
    }

    /// The shape of the items of the list at this place.
    pub fn item(self) -> Shape<'a> {
        let builtin = match self.builtin {
            Builtin::Unknown => Builtin::Unknown,
            Builtin::Plain | Builtin::Map(_) => Builtin::Plain,
            Builtin::List(field) => Builtin::of(field.of),
        };
        Shape { builtin, custom: self.custom.and_then(|schema| schema.get("items")), is_object: false }
    }

    /// This shape, with the keys of a Pod spec added if `node`, the map at this place, looks like one. A CRD's own
    /// keys still come first.
    pub fn recognise(self, node: &Node) -> Shape<'a> {
        let named = |key: &str| {
            let items = node[key].items();
            !items.is_empty() && items.iter().all(|item| item["name"].as_str().is_some())
        };
        match self.builtin {
            Builtin::Unknown | Builtin::Plain if named("containers") || named("initContainers") => {
                Shape { builtin: Builtin::Map(table::POD_SPEC), ..self }
            }
            _ => self,
        }
    }

    /// Whether this place is a Pod spec, by its schema or because it was [recognised](Shape::recognise).
    pub fn is_pod_spec(self) -> bool {
        matches!(self.builtin, Builtin::Map(table::POD_SPEC))
    }

    /// How the list at this place merges.
    pub fn list_merge(self) -> ListMerge {
        if let Some(merge) = self.custom.and_then(declared_merge) {
            return merge;
        }
        match self.builtin {
            Builtin::List(Field { keys: Some([]), .. }) => ListMerge::Set,
            Builtin::List(Field { keys: Some(keys), .. }) => {
                let keys =
                    keys.iter().map(|&(name, default)| Key { name: name.into(), default: default.map(Node::from) });
                ListMerge::Keyed(ListKeys(keys.collect()))
            }
            Builtin::Unknown if self.custom.is_none() => ListMerge::Unknown,
            _ => ListMerge::Atomic,
        }
    }
}

/// The way of merging that an OpenAPI schema declares for a list.
fn declared_merge(schema: &Node) -> Option<ListMerge> {
    let mut names = schema["x-kubernetes-list-map-keys"].items();
    if names.is_empty() {
        names = schema.get("x-kubernetes-patch-merge-key").map(std::slice::from_ref).unwrap_or_default();
    }
    if names.is_empty() {
        let merges = schema["x-kubernetes-patch-strategy"].text().contains("merge");
        return (merges || schema["x-kubernetes-list-type"].text() == "set").then_some(ListMerge::Set);
    }
    let properties = &schema["items"]["properties"];
    let key = |name: &Node| Key { name: name.text().into(), default: properties[name.text()].get("default").cloned() };
    Some(ListMerge::Keyed(ListKeys(names.iter().map(key).collect())))
}
