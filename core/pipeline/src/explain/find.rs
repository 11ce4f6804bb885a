//! Finds the object, field or value that the user named.

use pkg_document::{Diagnostic, Node, some_of};
use pkg_plan::Manifest;
use pkg_render::OverlayEffect;
use pkg_resource::{Path, Resource, Segment};

/// How many candidates an error lists.
const LISTED: usize = 20;

/// kubectl's short names, for when there is no cluster to ask.
const SHORT_NAMES: [(&str, &str); 14] = [
    ("cj", "cronjob"),
    ("cm", "configmap"),
    ("crd", "customresourcedefinition"),
    ("deploy", "deployment"),
    ("ds", "daemonset"),
    ("hpa", "horizontalpodautoscaler"),
    ("ing", "ingress"),
    ("netpol", "networkpolicy"),
    ("ns", "namespace"),
    ("pdb", "poddisruptionbudget"),
    ("pvc", "persistentvolumeclaim"),
    ("sa", "serviceaccount"),
    ("sts", "statefulset"),
    ("svc", "service"),
];

/// `text` is `KIND[.GROUP]/NAME` or `KIND[.GROUP]/NAMESPACE/NAME`.
pub(super) fn object<'a>(manifest: &'a Manifest, text: &str, home: &str) -> Result<&'a Resource, Diagnostic> {
    let (word, rest) = text.split_once('/').ok_or_else(|| {
        Diagnostic::error(format!("`{text}` does not name an object")).hint("write KIND/NAME, such as deployment/web")
    })?;
    let (namespace, name) = rest.split_once('/').map_or((None, rest), |(namespace, name)| (Some(namespace), name));
    let word = word.to_lowercase();
    let (kind, group) = word.split_once('.').map_or((word.as_str(), None), |(kind, group)| (kind, Some(group)));
    let all = || manifest.objects.iter().chain(&manifest.hooks);
    let fits = |object: &&Resource| {
        let id = object.id();
        id.name == name
            && is_kind(kind, &id.kind.to_lowercase())
            && group.is_none_or(|group| id.group == group)
            && namespace.is_none_or(|namespace| id.namespace == namespace)
    };
    let mut found: Vec<&Resource> = all().filter(fits).collect();
    if found.iter().any(|object| object.id().namespace == home) {
        found.retain(|object| object.id().namespace == home);
    }
    match found[..] {
        [object] => Ok(object),
        [] => {
            let names: Vec<String> =
                all().map(|it| format!("{}/{}", it.id().kind.to_lowercase(), it.id().name)).collect();
            Err(Diagnostic::error(format!("no {text} is rendered")).suggest(text, &names).note(there_are(&names)))
        }
        _ => {
            let spell = |it: &&Resource| format!("{}.{}/{}/{name}", it.id().kind, it.id().group, it.id().namespace);
            let names: Vec<String> = found.iter().map(spell).collect();
            Err(Diagnostic::error(format!("`{text}` could be more than one object")).note(there_are(&names)))
        }
    }
}

fn is_kind(word: &str, kind: &str) -> bool {
    word.strip_prefix(kind).is_some_and(|ending| matches!(ending, "" | "s" | "es"))
        || word.strip_suffix("ies").is_some_and(|stem| kind.strip_suffix('y') == Some(stem))
        || SHORT_NAMES.contains(&(word, kind))
}

fn there_are(names: &[String]) -> String {
    format!("there are: {}", some_of(names, LISTED))
}

pub(super) fn path(text: &str) -> Result<Path, Diagnostic> {
    Path::parse(text).ok_or_else(|| {
        Diagnostic::error(format!("`{text}` is not a path"))
            .hint("write it as in `spec.containers[name=app].ports[0]` or `metadata.labels[\"a.b/c\"]`")
    })
}

/// The nodes that a path stands for; `owner` says what `root` is.
pub(super) fn nodes<'a>(root: &'a Node, path: &Path, owner: &str) -> Result<Vec<(Path, &'a Node)>, Diagnostic> {
    let found: Vec<_> = path.expand(root).into_iter().filter_map(|path| path.get(root).map(|it| (path, it))).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let error = Diagnostic::error(format!("{owner} has no `{path}`"));
    let mut node = root;
    for segment in &path.0 {
        if let Some(next) = segment.get(node) {
            node = next;
            continue;
        }
        let keys = node.fields().map(|(key, _)| key.to_owned());
        let named = node.items().iter().filter_map(|item| Some(format!("[name={}]", item["name"].as_str()?)));
        let names: Vec<String> = keys.chain(named).collect();
        if names.is_empty() {
            break;
        }
        return Err(error.suggest(&Path(vec![segment.clone()]).to_string(), &names).note(there_are(&names)));
    }
    Err(error)
}

/// The fields of an object that `text` names, or without it the whole object.
pub(super) fn fields<'a>(
    object: &'a Resource,
    text: Option<&str>,
    effects: &[OverlayEffect],
) -> Result<Vec<(Path, &'a Node)>, Diagnostic> {
    let mut path = text.map(path).transpose()?.unwrap_or_default();
    if object.id().is_secret() && path.starts_with_keys(&["stringData"]) {
        path.0[0] = Segment::Key("data".into());
    }
    nodes(object.node(), &path, &object.id().to_string()).map_err(|error| {
        let removed_it = |effect: &&OverlayEffect| {
            let changes =
                effect.changes.iter().filter(|it| it.id.kind == object.id().kind && it.id.name == object.id().name);
            changes.flat_map(|change| &change.paths).any(|changed| *changed == path.to_string())
        };
        match effects.iter().rfind(removed_it) {
            Some(effect) => error.note(format!("the overlay {} removed it", effect.overlay)),
            None => error,
        }
    })
}
