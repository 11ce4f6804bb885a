//! Catches an overlay that leaves two items with one key in a list where Kubernetes wants keys to be unique.

use foldhash::HashMap;
use pkg_document::{Diagnostic, Str};
use pkg_starlark::Result;

use super::mismatch::field_text;
use crate::tree::Item;

/// How often each key occurs.
type Counts = HashMap<(&'static str, Str), usize>;

/// The field that identifies an item of the list called `list`, with its value.
fn key(list: &str, item: &Item) -> Option<(&'static str, Str)> {
    let field = |name: &'static str| Some((name, field_text(&item.value, name)?));
    match list {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "volumes"
        | "env"
        | "imagePullSecrets"
        | "resourceClaims"
        | "schedulingGates"
        | "sysctls"
        | "webhooks"
        | "listeners"
        | "versions" => field("name"),
        "volumeMounts" => field("mountPath"),
        "volumeDevices" => field("devicePath"),
        "hostAliases" => field("ip"),
        "ports" => {
            let (name, number) = field("containerPort").or_else(|| field("port"))?;
            Some((name, format!("{number}/{}", field_text(&item.value, "protocol").as_deref().unwrap_or("TCP")).into()))
        }
        _ => None,
    }
}

pub(super) fn count(list: &str, items: &[Item]) -> Counts {
    let mut counts = Counts::default();
    items.iter().filter_map(|item| key(list, item)).for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

/// Repeats that were there `before` are not the overlay's doing.
pub(super) fn check(list: &str, before: &Counts, after: &[Item], overlay: &[Item]) -> Result<()> {
    let counts = count(list, after);
    let is_new_repeat = |key: &(&'static str, Str)| counts[key] > before.get(key).copied().unwrap_or(0).max(1);
    let Some(repeated) = after.iter().filter_map(|item| key(list, item)).find(is_new_repeat) else { return Ok(()) };
    let culprit = overlay.iter().rfind(|item| key(list, item).as_ref() == Some(&repeated)).or(overlay.last());
    let (field, value) = repeated;
    Err(Diagnostic::error(format!("the overlay leaves two items with the {field} `{value}` in `{list}`"))
        .at(culprit.map(|item| item.at).unwrap_or_default())
        .hint(format!("to change the one that is there, put `#@overlay/match by=\"{field}\"` above this item")))
}
