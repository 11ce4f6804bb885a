//! Keeps what a platform or an operator has filled in, so that it is no drift and an upgrade does not take it away.
//!
//! This module only applies the [table of rules](rules::RULES).

mod rules;

use pkg_document::Node;
use pkg_resource::{Path, Segment};

use crate::Step;
use crate::fields::{self, Hold, Manager};
use rules::{Keep, RULES};

/// The rules for an object, each with one of the fields that it is about.
fn rules_for(step: &Step, object: &Node) -> Vec<(&'static Keep, Path)> {
    let rules = RULES.iter().filter(|rule| rule.kinds.iter().any(|(group, kind)| step.id.is(group, kind)));
    let paths = |text: &str| Path::parse(text).map(|path| path.expand(object)).unwrap_or_default();
    rules.flat_map(|rule| paths(rule.path).into_iter().map(|path| (&rule.keep, path))).collect()
}

/// Whether a value only stands in for one that is yet to come: it is empty, or it is a line break or `{}` in base64.
fn is_placeholder(value: &Node) -> bool {
    matches!(value.as_str(), Some("" | "Cg==" | "e30=" | "e30K"))
}

/// The controllers that manage a field. Tools such as kubectl do not count, because their changes are drift.
fn controllers<'a>(live: &'a Node, path: &Path) -> impl Iterator<Item = Manager<'a>> {
    fields::managers(live).filter(move |it| !it.is_us() && !it.is_tool() && it.hold(live, path).is_some())
}

fn is_ours(live: &Node, path: &Path) -> bool {
    fields::managers(live).any(|it| it.is_us() && it.hold(live, path) == Some(Hold::Itself))
}

/// Removes the fields that are never sent.
pub(crate) fn omit(step: &Step, object: &mut Node) {
    for (keep, path) in rules_for(step, object) {
        let is_omitted = match keep {
            Keep::OmittedBeside(field) => !object[*field].is_null(),
            Keep::InjectedCertificate => path.get(object).is_some_and(is_placeholder),
            _ => false,
        };
        if is_omitted {
            path.remove(object);
        }
    }
}

/// Whether the package gives a field a real value that its previous revision did not give it.
fn is_changed(step: &Step, object: &Node, path: &Path) -> bool {
    // OpenShift's templates have a space for an image that a trigger sets.
    let real = path.get(object).filter(|value| !value.is_null() && !is_placeholder(value) && value.text() != " ");
    real.is_some() && step.previous.as_ref().is_some_and(|previous| path.get(previous) != real)
}

/// Whether a trigger in the annotation names the container whose image is at `path`.
fn is_triggered(annotation: &Node, object: &Node, path: &Path) -> bool {
    let triggers = Node::from_json(annotation.text().as_bytes()).unwrap_or_default();
    triggers.items().iter().any(|trigger| {
        // OpenShift reads no JSONPath but `[?(@.name=="app")]` and `[0]`.
        let field = trigger["fieldPath"].text().replace("?(@.name==", "name=").replace(")]", "]");
        let named = Path::parse(&field).and_then(|field| field.get(object));
        named.zip(path.get(object)).is_some_and(|(named, image)| std::ptr::eq(named, image))
    })
}

/// The fields of `object` that keep their live value.
pub(crate) fn filled_fields(step: &Step, object: &Node, live: &Node) -> Vec<Path> {
    let mut filled = Vec::new();
    for (keep, path) in rules_for(step, object) {
        let is_filled = |path: &Path| controllers(live, path).next().is_some();
        let is_kept = match keep {
            Keep::InjectedCertificate => is_filled(&path),
            Keep::Placeholder | Keep::SecretPlaceholder => {
                let is_filled = |path: &Path| {
                    let was_placeholder =
                        step.previous.as_ref().and_then(|it| path.get(it)).is_some_and(is_placeholder);
                    let is_set = path.get(live).is_some_and(|value| !is_placeholder(value));
                    is_filled(path)
                        || matches!(keep, Keep::SecretPlaceholder) && was_placeholder && is_set && !is_ours(live, path)
                };
                let keys = path.get(object).into_iter().flat_map(Node::fields);
                let places = keys.map(|(key, _)| path.join(Segment::Key(key.into()))).chain([path.clone()]);
                filled.extend(places.filter(|it| it.get(object).is_some_and(is_placeholder) && is_filled(it)));
                false
            }
            Keep::MarkedWith(marks) => {
                let has = |section: &str| marks.iter().any(|mark| object["metadata"][section].get(mark).is_some());
                (has("annotations") || has("labels")) && is_filled(&path)
            }
            Keep::TriggeredBy(mark) => {
                is_triggered(&object["metadata"]["annotations"][*mark], object, &path) && is_filled(&path)
            }
            Keep::SetBy(name) => controllers(live, &path).any(|manager| manager.name == *name),
            Keep::AddedKey => {
                let map = Path(path.0[..path.0.len() - 1].to_vec());
                map.get(object).is_some_and(|map| map.as_map().is_some()) && path.get(live).is_some()
            }
            _ => false,
        };
        filled.extend((is_kept && !is_changed(step, object, &path)).then_some(path));
    }
    filled
}

/// Adds to `object` the items that a platform has added to its lists.
pub(crate) fn keep_items(step: &Step, object: &mut Node, live: &Node) {
    let rules = rules_for(step, object);
    // `whole` is what the server treats as one value: the list itself, or the selector that holds it.
    for (keep, whole) in &rules {
        let list = match keep {
            Keep::AddedReferences(_) => whole.clone(),
            Keep::AddedRequirements(_) | Keep::ExcludedNamespaces(_) => {
                whole.join(Segment::Key("matchExpressions".into()))
            }
            _ => continue,
        };
        let previous = step.previous.as_ref();
        let was_sent = previous.is_some_and(|previous| whole.get(previous).is_some()) || is_ours(live, whole);
        if whole.get(object).is_none() && !was_sent {
            continue;
        }
        let items_of = |object: &Node| list.get(object).map(Node::items).unwrap_or_default().to_vec();
        let (mut items, previous) = (items_of(object), previous.map(items_of));
        // Without an earlier manifest, an item that a controller manages may be one that the package dropped.
        let by_controller = previous.is_some() && controllers(live, whole).next().is_some();
        let before = items.len();
        for (index, item) in items_of(live).into_iter().enumerate() {
            let is_packages =
                items.contains(&item) || previous.as_ref().is_some_and(|previous| previous.contains(&item));
            // Several platforms may add to one list. Taking all their items in one pass keeps the list's order.
            let is_theirs = rules.iter().any(|(keep, path)| path == whole && is_added(keep, &item, by_controller));
            if is_theirs && !is_packages {
                items.insert(index.min(items.len()), item);
            }
        }
        if items.len() > before {
            list.set(object, items.into());
        }
    }
}

fn is_added(keep: &Keep, item: &Node, by_controller: bool) -> bool {
    match keep {
        Keep::AddedReferences(mark) => by_controller || item["name"].text().contains(mark),
        Keep::AddedRequirements(keys) => {
            keys.contains(&item["key"].text()) && matches!(item["operator"].text(), "NotIn" | "DoesNotExist")
        }
        Keep::ExcludedNamespaces(prefix) => {
            item["key"].text() == "kubernetes.io/metadata.name"
                && item["operator"].text() == "NotIn"
                && item["values"].items().iter().any(|name| name.text().starts_with(prefix))
        }
        _ => false,
    }
}
