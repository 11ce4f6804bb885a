//! The warning for a list that Kustomize replaces, for want of a schema, where the patch was meant to merge.

use foldhash::HashMap;
use pkg_document::{Diagnostic, Node};
use pkg_resource::{Key, ListKeys, ListMerge, Shape};

use crate::context::Context;

/// How many lost fields a warning names.
const MAX_NAMED: usize = 12;

/// Warns if `patch`, put in place of the list `old`, loses what a merge would keep.
pub(crate) fn warn(cx: &Context, subject: &str, path: &str, old: &Node, patch: &Node, known: ListMerge, shape: Shape) {
    if patch.items().is_empty() || patch.items().iter().any(|item| item["$patch"].text() == "replace") {
        return;
    }
    let mut lost = Vec::new();
    let hint = match known {
        ListMerge::Keyed(keys) => {
            compare_items(old, patch, &keys, shape, "", &mut lost);
            "pass `--merge-crds` to merge the list by key, or give Kustomize a schema with `openapi`"
        }
        ListMerge::Unknown | ListMerge::Atomic => {
            // Without known keys, only an item that is named again with less in it shows the intent to merge.
            let by_name = ListKeys(vec![Key { name: "name".into(), default: None }]);
            compare_items(old, patch, &by_name, shape, "", &mut lost);
            lost.retain(|field| !field.ends_with(']'));
            "repeat the fields in the patch, use a JSON patch, or give Kustomize a schema with `openapi`"
        }
        ListMerge::Set => return,
    };
    if lost.is_empty() {
        return;
    }
    let list = path.rsplit('.').next().unwrap_or(path);
    let mut named: Vec<String> = lost.iter().take(MAX_NAMED).map(|field| format!("{list}{field}")).collect();
    if lost.len() > MAX_NAMED {
        named.push(format!("and {} more", lost.len() - MAX_NAMED));
    }
    let message = format!("{subject}: this patch replaces the whole list `{path}`, and so drops {}", named.join(", "));
    cx.warn(
        Diagnostic::warning(message)
            .at(patch.origin)
            .without_excerpt()
            .label(old.origin, "the list that is replaced")
            .note("Kustomize merges a list only where it has a schema that gives the list a key")
            .hint(hint),
    );
}

fn compare_items(old: &Node, patch: &Node, keys: &ListKeys, shape: Shape, path: &str, lost: &mut Vec<String>) {
    let patched: HashMap<String, &Node> =
        patch.items().iter().filter_map(|item| Some((keys.identity(item)?, item))).collect();
    for item in old.items() {
        let Some(identity) = keys.identity(item) else { continue };
        let path = format!("{path}[{identity}]");
        match patched.get(&identity) {
            Some(patch) => compare(item, patch, shape.item(), &path, lost),
            None => lost.push(path),
        }
    }
}

fn compare(old: &Node, patch: &Node, shape: Shape, path: &str, lost: &mut Vec<String>) {
    if patch.as_seq().is_some() {
        if let ListMerge::Keyed(keys) = shape.list_merge() {
            compare_items(old, patch, &keys, shape, path, lost);
        }
    } else if patch.as_map().is_some() && patch.get("$patch").is_none() {
        let shape = shape.recognise(old);
        for (key, value) in old.fields().filter(|(_, value)| !value.is_null()) {
            let path = format!("{path}.{key}");
            match patch.get(key) {
                Some(patch) => compare(value, patch, shape.field(key), &path, lost),
                None => lost.push(path),
            }
        }
    }
}
