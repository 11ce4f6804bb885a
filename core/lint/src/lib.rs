//! Finds, without a cluster, what an API server would refuse and what would not work once it is accepted.
//!
//! An error is something that the server refuses. Whatever depends on the cluster, or could not be checked, is a
//! warning. No message quotes a field's value, other than the names by which objects refer to things.

mod builtin;
mod custom;
mod finding;
mod relations;
mod scalars;
mod version;

use std::collections::HashSet;

use pkg_document::{Diagnostic, Node, Severity, Sources, counted};
use pkg_resource::{ObjectId, Resource, Schemas};

use custom::Definitions;
use finding::Site;
pub use finding::{Finding, Rule};
pub use version::Version;

/// How many findings one call gives. Errors are kept first.
const MAX_FINDINGS: usize = 1000;

/// Checks objects against their schemas and each other. CRDs among `objects` come before those in `crds`.
pub fn lint(sources: &Sources, objects: &[&Resource], crds: &[Node], version: Version) -> Vec<Finding> {
    let mut definitions = Definitions::new(crds.iter().chain(objects.iter().map(|object| object.node())));
    let mut undefined = HashSet::new();
    let mut found = Vec::new();
    for &object in objects {
        let mut site = Site::new(object, version, &mut found);
        if check_schema(&mut site, &mut definitions) {
            continue;
        }
        builtin::check_metadata(&mut site, object.node());
        if undefined.insert((object.api_version(), &object.id().kind)) {
            let message = format!("there is no schema for {} of `{}`", object.id().kind, object.api_version());
            let warning = Diagnostic::warning(message).at(object.node()["kind"].origin);
            site.report(Rule::NoSchema, warning.hint("pass its CustomResourceDefinition with --crds FILE"));
        }
    }
    relations::check(objects, &|_| false, &mut found);
    finish(sources, objects, found)
}

/// Those of `objects` that have a schema and keep to it.
pub fn conforming<'a>(objects: &[&'a Resource], crds: &[Node]) -> HashSet<&'a ObjectId> {
    let mut definitions = Definitions::new(crds.iter());
    let conforms = |object: &&&Resource| {
        let mut found = Vec::new();
        let has_schema = check_schema(&mut Site::new(object, Version::newest(), &mut found), &mut definitions);
        has_schema && found.iter().all(|it| it.diagnostic.severity() != Severity::Error && it.rule != Rule::Duplicate)
    };
    objects.iter().filter(conforms).map(|object| object.id()).collect()
}

/// Only the checks that look beyond a schema: selectors, mounts and references. They need no table.
/// `is_provided` tells whether something else brings an object that they refer to.
pub fn lint_relations(
    sources: &Sources,
    objects: &[&Resource],
    is_provided: &dyn Fn(&ObjectId) -> bool,
) -> Vec<Finding> {
    let mut found = Vec::new();
    relations::check(objects, is_provided, &mut found);
    finish(sources, objects, found)
}

/// Checks an object against its CRD or its built-in schema, and tells whether it has either.
fn check_schema(site: &mut Site<'_>, definitions: &mut Definitions<'_>) -> bool {
    if definitions.check(site) {
        return true;
    }
    let is_built_in = builtin::is_built_in(&site.object.id().group);
    if is_built_in {
        builtin::check_object(site);
        check_repeats(site);
    }
    is_built_in
}

/// Some of these lists take a repeated key when an object is created, but none when it is applied.
fn check_repeats(site: &mut Site<'_>) {
    for repeat in Schemas::new().duplicates(site.object.node()) {
        let warning = Diagnostic::warning(format!("`{}` has two items with `{}`", repeat.path, repeat.key));
        site.report(Rule::Duplicate, warning.at(repeat.second).label(repeat.first, "the first is here"));
    }
}

fn finish(sources: &Sources, objects: &[&Resource], mut found: Vec<Finding>) -> Vec<Finding> {
    if found.len() > MAX_FINDINGS {
        let rest = counted(found.len() - MAX_FINDINGS, "more finding is", "more findings are");
        let message = format!("{rest} past the limit of {MAX_FINDINGS}");
        found.sort_by_key(|finding| finding.diagnostic.severity() != Severity::Error);
        found.truncate(MAX_FINDINGS);
        found.push(Finding { rule: Rule::Unchecked, diagnostic: Diagnostic::warning(message) });
    }
    if found.is_empty() {
        return found;
    }
    // In JSON, or in a `List` in flow style, another object may share its line with a Secret.
    let line_of = |origin| sources.locate(origin).map(|location| (location.file, location.line));
    let secrets = objects.iter().filter(|object| object.id().is_secret()).map(|object| object.node());
    let values = secrets.flat_map(|secret| secret["data"].fields().chain(secret["stringData"].fields()));
    let secret_lines: HashSet<_> = values.filter_map(|(_, value)| line_of(value.origin)).collect();
    let place = |Finding { rule, mut diagnostic }: Finding| {
        if line_of(diagnostic.origin()).is_some_and(|line| secret_lines.contains(&line)) {
            diagnostic = diagnostic.without_excerpt();
        }
        if let Some(supplier) = sources.locate_supplier(diagnostic.origin()) {
            diagnostic = diagnostic.note(format!("the value comes from {supplier}"));
        }
        Finding { rule, diagnostic }
    };
    found.into_iter().map(place).collect()
}
