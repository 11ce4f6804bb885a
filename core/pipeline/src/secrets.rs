//! Collects what a render has marked as secret, in the form that records keep and that plans hide.

use std::collections::BTreeSet;

use pkg_document::{Diagnostic, Node, Report, Sources, names_something};
use pkg_plan::{Manifest, Redactor};
use pkg_render::Rendered;
use pkg_resource::{ObjectId, Resource};

/// The secret values and all that templates made of them. Stored objects and live ones have no marks, so these are what
/// identifies a secret there.
pub fn secret_values(sources: &Sources, rendered: &Rendered) -> Vec<String> {
    secret_values_in(sources, &rendered.documents)
}

pub fn secret_values_in<'a>(sources: &Sources, objects: impl IntoIterator<Item = &'a Node>) -> Vec<String> {
    let mut found: BTreeSet<String> = sources.secrets().values().into_iter().collect();
    if sources.secrets().exist() {
        for object in objects {
            collect(sources, &ObjectId::of(object), "", object, &mut found);
        }
    }
    found.into_iter().collect()
}

/// A redactor for objects that go to no cluster. Unlike a plan, it also hides a name that a secret has supplied.
pub fn offline_redactor(sources: &Sources, objects: &[&Node]) -> Result<Redactor, Diagnostic> {
    let names = |object: &Node| ["name", "namespace"].map(|key| object["metadata"][key].clone());
    let supplied = objects.iter().flat_map(|it| names(it)).filter(|name| name.origin.is_secret());
    let supplied: BTreeSet<String> = supplied.map(|name| name.text().to_owned()).collect();
    let objects_only = objects.iter().filter_map(|it| Resource::new((*it).clone()).ok());
    let mut manifest = Manifest { objects: objects_only.collect(), ..Manifest::default() };
    let secrets = [secret_values_in(sources, objects.iter().copied()), Redactor::data_of(&manifest)].concat();
    manifest.objects.retain(|it| names(it.node()).iter().all(|name| !supplied.contains(name.text())));
    Redactor::of_manifests(&[&manifest], &secrets)
}

/// Whether the scalar under `key` is hidden. The names and images that an overlay Secret itself adds are shown, so that
/// it can be reviewed; a search still hides any other secret in them.
pub(crate) fn is_hidden(sources: &Sources, key: &str, node: &Node) -> bool {
    node.origin.is_secret()
        && !matches!(key, "apiVersion" | "kind")
        && (!names_something(key) || sources.is_supplied_by_secret(node.origin))
}

fn collect(sources: &Sources, id: &ObjectId, key: &str, node: &Node, found: &mut BTreeSet<String>) {
    match node.type_name() {
        "list" => node.items().iter().for_each(|item| collect(sources, id, key, item, found)),
        "map" => node.fields().for_each(|(key, child)| collect(sources, id, key, child, found)),
        _ if !is_hidden(sources, key, node) || node.is_null() => {}
        // The rest of a configuration file must stay open to review.
        "string" if node.text().trim().contains('\n') && sources.secrets().are_all_found_in(node.text()) => {}
        "string" => _ = found.insert(node.text().to_owned()),
        _ => _ = found.insert(Redactor::field(id, key)),
    }
}

/// Hides each quoted name that holds a string from an attached Secret.
pub fn mask_names(mut report: Report, secrets: &[String]) -> Report {
    let is_secret = |name: &str| secrets.iter().any(|secret| !secret.is_empty() && name.contains(secret.as_str()));
    for text in std::iter::once(&mut report.message).chain(&mut report.hints) {
        let parts =
            text.split('`').enumerate().map(|(at, part)| if at % 2 == 1 && is_secret(part) { "…" } else { part });
        *text = parts.collect::<Vec<_>>().join("`");
    }
    report
}
