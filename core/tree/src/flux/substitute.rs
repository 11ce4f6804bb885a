//! A Kustomization's `postBuild`. Flux substitutes in an object's YAML text, so a variable can change a field's type.

use std::collections::BTreeSet;

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Diagnostic, Node, Op, Origin, Sources, Step};
use pkg_resource::ObjectId;

use crate::Result;
use crate::envsubst::substitute;
use crate::fields::scalar_text;
use crate::job::Job;

/// The variables by their names. Those that are written in the Kustomization win.
pub(super) fn variables(job: &Job, post_build: &Node) -> Result<Node> {
    let mut all = Node::empty_map();
    let mut add = |variables: &Node| {
        for (name, value) in variables.fields() {
            all.set(&[name], Node::new(scalar_text(value).replace('\n', ""), value.origin));
        }
    };
    for reference in post_build["substituteFrom"].items() {
        job.find(reference, job.namespace)?.iter().for_each(|object| add(&job.data_of(object)));
    }
    add(&post_build["substitute"]);
    let is_valid = |name: &str| {
        !name.starts_with(|it: char| it.is_ascii_digit())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    if let Some((name, value)) = all.fields().find(|(name, _)| !is_valid(name)) {
        return Err(Diagnostic::error(format!("`{name}` cannot be a variable's name"))
            .at(value.origin)
            .without_excerpt());
    }
    Ok(all)
}

/// Without variables, Flux substitutes nothing, not even defaults.
pub(super) fn substitute_all(job: &Job, objects: &mut [Node], variables: &Node) -> Result<()> {
    let is_disabled = |object: &Node| {
        ["labels", "annotations"]
            .iter()
            .any(|it| object["metadata"][*it]["kustomize.toolkit.fluxcd.io/substitute"].text() == "disabled")
    };
    for object in objects.iter_mut().filter(|object| variables.fields().next().is_some() && !is_disabled(object)) {
        let (text, id, mut undefined) = (yaml::emit(object), ObjectId::of(object), BTreeSet::new());
        if !text.contains("${") && !text.contains("$$") {
            continue;
        }
        note_secret_parts(job.sources(), &text, variables);
        let expanded = substitute(&text, &mut |name, has_default| {
            undefined.extend((!has_default && variables.get(name).is_none()).then(|| name.to_owned()));
            variables[name].as_str().map(str::to_owned)
        });
        let at = |error: Diagnostic| {
            error.context(format_args!("cannot substitute in {id}")).at(object.origin).without_excerpt()
        };
        // The parser's own message could quote a variable's value.
        let invalid = |_| at(Diagnostic::error("the result is not valid YAML"));
        let parsed =
            yaml::parse_with(&expanded.map_err(at)?, Dialect::Kubernetes, |_| Origin::NONE).map_err(invalid)?;
        let mut changed = parsed.documents.into_iter().next().unwrap_or_default();
        trace(job.sources(), &mut changed, object, variables);
        for name in undefined {
            let warning = Diagnostic::warning(format!("{id}: the variable `{name}` is not defined, and becomes empty"));
            let warning = warning.at(first_use(object, &name).unwrap_or(object.origin)).without_excerpt();
            job.used.findings.borrow_mut().push(warning.suggest(&name, variables.fields().map(|(name, _)| name)));
        }
        *object = changed;
    }
    Ok(())
}

/// Notes what an expression such as `${TOKEN^^}` makes of a secret, so that a search finds it in a name or a patch.
fn note_secret_parts(sources: &Sources, text: &str, variables: &Node) {
    let mut starts = Vec::new();
    for (at, mark) in text.match_indices(['{', '}']) {
        if mark == "{" {
            starts.push(at);
        } else if let Some(start) = starts.pop().filter(|start| text[..*start].ends_with('$')) {
            let mut is_secret = false;
            let part = substitute(&text[start - 1..=at], &mut |name, _| {
                is_secret |= variables[name].origin.is_secret();
                variables[name].as_str().map(str::to_owned)
            });
            part.iter().filter(|_| is_secret).for_each(|part| sources.secrets().note(part));
        }
    }
}

fn first_use(node: &Node, name: &str) -> Option<Origin> {
    let mut children = node.items().iter().chain(node.fields().map(|(_, child)| child));
    node.text()
        .contains(&format!("${{{name}"))
        .then_some(node.origin)
        .or_else(|| children.find_map(|child| first_use(child, name)))
}

/// Gives `node` the origins of what it was made from: `original`, and the variables in that.
fn trace(sources: &Sources, node: &mut Node, original: &Node, variables: &Node) {
    fn spread(node: &mut Node, origin: Origin) {
        node.origin = origin;
        node.as_seq_mut().into_iter().flatten().for_each(|item| spread(item, origin));
        node.as_map_mut().into_iter().flat_map(|map| map.iter_mut()).for_each(|(_, child)| spread(child, origin));
    }
    if let Some(text) = original.as_str() {
        let mut origin = original.origin;
        _ = substitute(text, &mut |name, _| {
            if let Some(value) = variables.get(name) {
                origin =
                    sources.derive(Step { at: origin, op: Op::Template, from: value.origin, previous: Origin::NONE });
            }
            None
        });
        return spread(node, origin);
    }
    node.origin = original.origin;
    for (index, item) in node.as_seq_mut().into_iter().flatten().enumerate() {
        trace(sources, item, &original[index], variables);
    }
    for (key, child) in node.as_map_mut().into_iter().flat_map(|map| map.iter_mut()) {
        let renamed = || {
            let expands = |old: &str| substitute(old, &mut |name, _| variables[name].as_str().map(str::to_owned));
            original.fields().find(|(old, _)| expands(old).is_ok_and(|new| new == key)).map(|(_, child)| child)
        };
        match original.get(key).or_else(renamed) {
            Some(before) => trace(sources, child, before, variables),
            None => sources.secrets().mark_found(child),
        }
    }
}
