//! Which built-in kinds a version of Kubernetes serves, and what to use in place of one that it does not.

use pkg_document::{Diagnostic, Severity};
use pkg_resource::{FIELDS, Field, split_api_version};

use super::unless_newer;
use crate::finding::{Rule, Site};

/// A CRD's group has a dot, so a group without one is built in or misspelt.
pub(crate) fn is_built_in(group: &str) -> bool {
    !group.contains('.') || FIELDS.apis.keys().any(|api| split_api_version(api).0 == group)
}

/// The structure that the object is decoded into. If there is none, that is reported.
pub(super) fn type_of(site: &mut Site<'_>) -> Option<&'static str> {
    let (object, version) = (site.object, site.version);
    let (api, kind) = (object.api_version(), object.id().kind.as_str());
    let kinds = FIELDS.apis.get(api).map(Vec::as_slice).unwrap_or_default();
    let known = kinds.iter().find(|known| known.name == kind);
    if let Some(known) = known.filter(|known| known.is_in(version.0)) {
        return Some(known.of);
    }
    let error = Diagnostic::error(format!("Kubernetes {version} does not serve {kind} in `{api}`"));
    let at = object.node()["apiVersion"].origin;
    let problem = match (successor(site), known) {
        (Some(successor), _) => error.at(at).hint(format!("use `{successor}`, whose fields may differ")),
        (None, Some(known)) if version.0 < *known.versions.start() => error.at(at).note("it came in a later version"),
        (None, Some(_)) if kind == "PodSecurityPolicy" => {
            error.at(at).hint("it was removed; label the namespace for Pod Security Admission instead")
        }
        (None, Some(_)) => error.at(at).note("it was removed, and no API has a kind of this name"),
        (None, None) => error.at(object.node()["kind"].origin).suggest(kind, kinds.iter().map(|known| known.name)),
    };
    // A server that lacks an alpha API's feature gate leaves it out of its document.
    let problem = match known {
        None if api.contains("alpha") && api.contains('.') => problem.with_severity(Severity::Warning),
        None if api.contains('.') => unless_newer(problem, version),
        _ => problem,
    };
    site.report(Rule::UnknownApi, problem);
    None
}

/// The most mature API that serves the object's kind, in its own group if there is one.
fn successor(site: &Site<'_>) -> Option<&'static str> {
    let id = site.object.id();
    let serves = |kinds: &[Field]| kinds.iter().any(|kind| id.kind == kind.name && kind.is_in(site.version.0));
    let candidates = FIELDS.apis.iter().filter(|(_, kinds)| serves(kinds)).map(|(api, _)| *api);
    candidates.max_by_key(|api| (id.group == split_api_version(api).0, !api.contains("alpha"), !api.contains("beta")))
}
