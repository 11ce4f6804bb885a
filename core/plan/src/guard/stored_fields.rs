//! Finds what a narrower CRD would erase. The server drops a field that the schema lacks at an object's next write.

use pkg_document::{Node, Str};
use pkg_resource::{ObjectId, Path, Segment};

use super::{Guard, Survey};
use crate::{KeepReason, Step, fields};

const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";

fn schema<'a>(crd: &'a Node, version: &str) -> Option<&'a Node> {
    let versions = crd["spec"]["versions"].items();
    versions.iter().find(|it| it["name"].text() == version).map(|it| &it["schema"]["openAPIV3Schema"])
}

fn preserves(schema: &Node) -> bool {
    schema[PRESERVES].as_bool() == Some(true)
}

/// The schema of a map's field, if the map's schema names one.
fn of_field<'a>(schema: &'a Node, key: &str) -> Option<&'a Node> {
    schema["properties"].get(key).or(schema.get("additionalProperties"))
}

/// Whether `old` lets an object store something that `new` does not.
fn is_narrower(new: &Node, old: &Node) -> bool {
    let loses = |new_part: Option<&Node>, old: &Node| new_part.map_or(!preserves(new), |new| is_narrower(new, old));
    preserves(old) && (!preserves(new) || new.get("properties") != old.get("properties"))
        || old["properties"].fields().any(|(key, old)| loses(of_field(new, key), old))
        || ["items", "additionalProperties"].iter().any(|key| old.get(key).is_some_and(|old| loses(new.get(key), old)))
}

/// Collects the fields of `value` that `new` has no place for. A default that `old` fills in is no loss.
fn pruned(value: &Node, (new, old): (&Node, &Node), here: &Path, found: &mut Vec<Path>) {
    for (index, item) in value.items().iter().enumerate().filter(|_| new.get("items").is_some()) {
        pruned(item, (&new["items"], &old["items"]), &here.join(Segment::Index(index)), found);
    }
    let is_object = here.0.is_empty() || new["x-kubernetes-embedded-resource"].as_bool() == Some(true);
    for (key, field) in value.fields() {
        if is_object && matches!(key, "apiVersion" | "kind" | "metadata") {
            continue;
        }
        let (path, old) = (here.join(Segment::Key(key.into())), of_field(old, key).unwrap_or(&old["properties"][key]));
        match of_field(new, key) {
            Some(new) if new.as_map().is_some() => pruned(field, (new, old), &path, found),
            None if !preserves(new) && old.get("default") != Some(field) => found.push(path),
            _ => {}
        }
    }
}

impl Step {
    /// The served versions in which the desired CRD has less room than the live one.
    pub fn narrowed_versions(&self) -> Vec<Str> {
        let (Some(desired), Some(live), true) = (&self.desired, &self.live, self.id.is_crd()) else {
            return Vec::new();
        };
        let narrows = |version: &Str| Some(is_narrower(schema(desired, version)?, schema(live, version)?));
        crate::Kind::of_crd(live).versions.into_iter().filter(|it| narrows(it) == Some(true)).collect()
    }
}

impl Guard {
    /// Why a CRD must not be written as the step says: objects store a field that it drops.
    ///
    /// The operator that comes with a newer CRD no longer has a status field which that drops. After a rollback it may
    /// come back, and need what the status held.
    pub(super) fn reason_not_to_narrow(&self, step: &Step, survey: &Survey, is_rollback: bool) -> Option<KeepReason> {
        if self.options.downgrade_crds || step.narrowed_versions().is_empty() {
            return None;
        }
        let (desired, live) = (step.desired.as_ref()?, step.live.as_ref()?);
        let Some(contents) = survey.contents.get(&step.id).filter(|it| it.unknown.is_empty()) else {
            return Some(KeepReason::CannotTell("it drops a field, and you may not list its objects".into()));
        };
        contents.objects.iter().find_map(|object| {
            let (_, version) = pkg_resource::split_api_version(object["apiVersion"].text());
            let mut lost = Vec::new();
            pruned(object, (schema(desired, version)?, schema(live, version)?), &Path::default(), &mut lost);
            // Fields that the release itself set do not count, because this run removes them.
            let is_ours = |path: &Path| {
                self.release.owns(object)
                    && fields::managers(object).any(|it| it.is_us() && it.hold(object, path).is_some())
            };
            let counts = |path: &Path| is_rollback || path.0.first() != Some(&Segment::Key("status".into()));
            let field = lost.into_iter().find(|path| counts(path) && !is_ours(path))?.to_string();
            Some(KeepReason::StoresField { object: ObjectId::of(object).seen_from(&self.release.namespace), field })
        })
    }
}
