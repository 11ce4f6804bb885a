//! `generators`, `transformers` and `validators`: the built-in ones configured as objects. No other kind is run.

use pkg_document::{Diagnostic, Node};

use crate::context::Context;
use crate::directory::Directory;
use crate::field_spec::{Create, FieldSpec, unexpected};
use crate::generate::{self, Generator};
use crate::resource::{Gvk, Resource};
use crate::selector::Selector;
use crate::set::ResourceSet;
use crate::shape::{self, Fields, Strictness, choice, given, is_on};
use crate::transform::{self, Affix, Namespace, Subjects};
use crate::{Result, helm, images, patches, provenance, replace, spelling, syntax};

/// The checked settings of a built-in plugin of one of the `known` kinds.
fn settings(cx: &Context, plugin: &Resource, known: Fields) -> Result<Node> {
    let (api_version, kind) = (plugin.node["apiVersion"].text(), plugin.id.gvk.kind.as_str());
    let fail = |message: String| Diagnostic::error(message).at(plugin.origin()).without_excerpt();
    if api_version != "builtin" {
        return Err(fail(format!("the plugin {} ({api_version}) is not supported", plugin.id))
            .note("exec, container and Go plugins are never run; only those with `apiVersion: builtin` are")
            .hint("run the plugin beforehand and list its output under `resources`"));
    }
    match known.iter().find(|(name, _)| *name == kind) {
        Some((_, shape)) => shape::conform(cx, &plugin.node, *shape, Strictness::Loose),
        None => Err(fail(format!("the built-in plugin `{kind}` is not supported in this list"))
            .suggest(kind, known.iter().map(|(name, _)| *name))),
    }
}

fn record(plugin: &Resource) -> Option<Node> {
    provenance::of_plugin(plugin.history.source.as_ref(), &plugin.id.gvk.kind, &plugin.node["metadata"])
}

pub(crate) fn generate(cx: &Context, directory: &Directory, set: &mut ResourceSet, plugin: &Resource) -> Result<()> {
    let mut entry = settings(cx, plugin, syntax::GENERATORS)?;
    let kind = match plugin.id.gvk.kind.as_str() {
        "ConfigMapGenerator" => "ConfigMap",
        "SecretGenerator" => "Secret",
        _ => return helm::inflate(cx, directory, set, &entry, record(plugin)),
    };
    for key in ["name", "namespace"] {
        if given(&entry[key]).is_none() {
            let value = entry["metadata"][key].clone();
            entry.set(&[key], value);
        }
    }
    Generator { kind, entry: &entry, defaults: &Node::default(), source: record(plugin) }.run(cx, directory, set)
}

pub(crate) fn transform(cx: &Context, directory: &Directory, set: &mut ResourceSet, plugin: &Resource) -> Result<()> {
    let settings = settings(cx, plugin, syntax::TRANSFORMERS)?;
    run(cx, directory, set, &settings).map_err(|error| error.or_at(plugin.origin()))?;
    provenance::note_transformer(cx, set, record(plugin))
}

/// Runs a transformer that must change nothing.
pub(crate) fn validate(cx: &Context, directory: &Directory, set: &mut ResourceSet, plugin: &Resource) -> Result<()> {
    let snapshot = |set: &ResourceSet| set.iter().map(|(_, resource)| resource.node.clone()).collect::<Vec<_>>();
    let before = snapshot(set);
    run(cx, directory, set, &settings(cx, plugin, syntax::TRANSFORMERS)?)?;
    if snapshot(set) != before {
        return Err(Diagnostic::error(format!("the validator {} changes objects", plugin.id)).at(plugin.origin()));
    }
    Ok(())
}

fn run(cx: &Context, directory: &Directory, set: &mut ResourceSet, settings: &Node) -> Result<()> {
    let specs = FieldSpec::read_all(&settings["fieldSpecs"]);
    match settings["kind"].text() {
        "AnnotationsTransformer" => transform::pairs(cx, set, &settings["annotations"], &specs),
        "LabelTransformer" => transform::pairs(cx, set, &settings["labels"], &specs),
        "HashTransformer" => generate::add_hashes(cx, set),
        "ImageTagTransformer" => images::apply(cx, set, &[&settings["imageTag"]], &specs),
        "NamespaceTransformer" => {
            let modes = ["defaultOnly", "allServiceAccounts", "none"];
            let subjects = match choice(&settings["setRoleBindingSubjects"], "setRoleBindingSubjects", &modes)? {
                "defaultOnly" => Subjects::NamedDefault,
                "allServiceAccounts" => Subjects::ServiceAccounts,
                _ => Subjects::None,
            };
            let (name, unset_only) = (&settings["metadata"]["namespace"], is_on(&settings["unsetOnly"]));
            Namespace { name, specs: &specs, unset_only, subjects }.apply(cx, set)
        }
        "PatchJson6902Transformer" => patches::json(cx, directory, set, settings, "jsonOp"),
        "PatchStrategicMergeTransformer" => {
            let entries: Vec<Node> = settings["paths"].items().iter().chain(settings.get("patches")).cloned().collect();
            patches::strategic(cx, directory, set, &entries)
        }
        "PatchTransformer" => patches::patch(cx, directory, set, settings),
        "ReplacementTransformer" => replace::apply(cx, directory, set, settings["replacements"].items()),
        "ReplicaCountTransformer" => transform::replicas(cx, set, &settings["replica"], &specs),
        "ValueAddTransformer" => add_value(cx, directory, set, settings),
        // The three that add a prefix, a suffix or both.
        _ if settings.get("fieldSpecs").is_none() => Err(Diagnostic::error("this transformer needs `fieldSpecs`")),
        _ => {
            transform::affix(cx, set, Affix::Prefix, &settings["prefix"], &specs)?;
            transform::affix(cx, set, Affix::Suffix, &settings["suffix"], &specs)
        }
    }
}

/// `ValueAddTransformer`: sets a field, or inserts a part into the file path that it holds.
fn add_value(cx: &Context, directory: &Directory, set: &mut ResourceSet, settings: &Node) -> Result<()> {
    let own_name = directory.path.rsplit('/').next().filter(|name| !matches!(*name, "" | ".."));
    let Some(text) = Some(settings["value"].text().trim()).filter(|text| !text.is_empty()).or(own_name) else {
        return Err(Diagnostic::error("this transformer needs a `value`")
            .note("the name of the directory being built is no part of a package, so it cannot stand in"));
    };
    let value = Node::new(text, settings["value"].origin.or(settings.origin));
    let mut targets = settings["targets"].items().to_vec();
    if let Some(file) = settings.get("targetFilePath") {
        let more = shape::conform(cx, &directory.settings(cx, file)?, syntax::VALUE_TARGETS, Strictness::Loose)?;
        targets.extend_from_slice(more["targets"].items());
    }
    if targets.is_empty() {
        return Err(Diagnostic::error("this transformer needs `targets`"));
    }
    for target in &targets {
        let spec = FieldSpec::new(Gvk::default(), target["fieldPath"].text(), true);
        let position = usize::try_from(target["filePathPosition"].as_i64().unwrap_or_default())
            .map_err(|_| Diagnostic::error("`filePathPosition` cannot be negative").at(target.origin))?;
        let namespace = Namespace { name: &value, specs: &[], unset_only: false, subjects: Subjects::NamedDefault };
        for at in Selector::read(&target["selector"])?.patch_targets(set) {
            set.edit(cx, at, |resource| {
                if spec.is(&["metadata", "namespace"]) {
                    return namespace.apply_to(cx, resource);
                }
                spec.visit(&mut resource.node, Create::Scalar(value.origin), &mut |node| {
                    if !spelling::is_scalar(node) {
                        return Err(unexpected("a scalar", node));
                    }
                    let new = insert_part(&spelling::plain(node), position, text);
                    cx.overwrite(node, new, value.origin);
                    Ok(())
                })
            })?;
        }
    }
    Ok(())
}

/// `path` with `part` at `position`, counted from 1; for position 0, just `part`.
fn insert_part(path: &str, position: usize, part: &str) -> String {
    let Some(index) = position.checked_sub(1) else { return part.to_owned() };
    let mut parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    parts.insert(index.min(parts.len()), part);
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
