//! Shared CRDs, such as those of a chart's `crds/`. Any release may bring one up to date; none owns or deletes it.

use pkg_document::{Diagnostic, Node, Remedy};
use pkg_resource::ObjectId;
use pkg_versions::Version;

use crate::release::marking_tool;
use crate::{Observed, PlanInput, ReleaseId};

/// The annotation that makes a CRD shared. Its value is `PACKAGE@VERSION`.
pub(crate) const MARK: &str = "pkg/shared";

pub(crate) fn is_shared(object: &Node) -> bool {
    object["metadata"]["annotations"].get(MARK).is_some()
}

/// A warning that says why the live CRD stays as it is, if it must.
pub(crate) fn reason_to_leave(
    wanted: &Node,
    live: &Node,
    input: &PlanInput,
    observed: &Observed,
) -> Option<Diagnostic> {
    let leave = |why: String| Diagnostic::warning(format!("{} is left as it is: {why}", ObjectId::of(live)));
    let owner = match ReleaseId::owner_of(live) {
        Some(owner) if owner == *input.release => None,
        Some(_) if observed.abandoned.contains(&ObjectId::of(live)) => None,
        Some(owner) => Some(owner.to_string()),
        None => marking_tool(live).filter(|_| !is_shared(live) && !input.options.adopt),
    };
    if let Some(owner) = owner {
        return Some(leave(format!("it belongs to {owner}")));
    }
    let why = sign_of_newer(wanted, live).filter(|_| !input.options.downgrade_crds)?;
    Some(leave(why).remedy(Remedy::DowngradeCrds, "pass --downgrade-crds to write this package's all the same"))
}

/// Versions decide where they can be compared. Otherwise a CRD counts as newer if it has what the other lacks.
fn sign_of_newer(wanted: &Node, live: &Node) -> Option<String> {
    let newer = |ours: &str, theirs: &str| Some(Version::parse(theirs).ok()?.cmp(&Version::parse(ours).ok()?));
    let [ours, theirs] = [wanted, live].map(|crd| crd["metadata"]["annotations"][MARK].text().rsplit_once('@'));
    if let (Some((name, ours)), Some((other, theirs))) = (ours, theirs)
        && name == other
        && let Some(order) = newer(ours, theirs)
    {
        return order.is_gt().then(|| format!("it comes from {name} {theirs}, which is newer than {ours}"));
    }
    for section in ["labels", "annotations"] {
        // controller-gen's annotation gives its own version.
        let is_version = |key: &str| key.ends_with("version") && !key.starts_with("controller-gen.");
        for (key, ours) in wanted["metadata"][section].fields().filter(|(key, _)| is_version(key)) {
            let theirs = live["metadata"][section][key].text();
            if let Some(order) = newer(ours.text(), theirs).filter(|order| order.is_ne()) {
                return order.is_gt().then(|| format!("its `{key}` is {theirs}, which is newer than {}", ours.text()));
            }
        }
    }
    live["spec"]["versions"].items().iter().find_map(|theirs| {
        let name = theirs["name"].text();
        let Some(ours) = wanted["spec"]["versions"].items().iter().find(|ours| ours["name"].text() == name) else {
            return Some(format!("it has the version {name}, which this package's lacks"));
        };
        let field = lost_field(&ours["schema"]["openAPIV3Schema"], &theirs["schema"]["openAPIV3Schema"])?;
        Some(format!("it has the field `{field}`, which this package's lacks"))
    })
}

fn lost_field(ours: &Node, theirs: &Node) -> Option<String> {
    let named = theirs["properties"].fields().find_map(|(key, field)| match ours["properties"].get(key) {
        Some(own) => lost_field(own, field).map(|inner| format!("{key}.{inner}")),
        None => Some(key.to_owned()),
    });
    named.or_else(|| ["items", "additionalProperties"].iter().find_map(|key| lost_field(&ours[*key], theirs.get(key)?)))
}
