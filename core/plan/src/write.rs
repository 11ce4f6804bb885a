//! What is sent for one object, given the live one. This is where server-side apply's traps are avoided.
//!
//! Two things can go wrong with applying a package's object as it stands. It can take back a field that belongs to a
//! controller, or reset one that is passing to it. And a field that the package dropped can stay, because another
//! manager or a default holds it. The first is cured by changing what is sent; the second by first recording such
//! fields as ours, so that the one apply removes them.

use std::collections::HashSet;

use pkg_document::{Node, Str};
use pkg_resource::Path;
use serde_json::json;

use crate::fields::{self, Hold, Manager, Member};
use crate::policy::{Rebase, Side};
use crate::{FIELD_MANAGER, Step, kapp, platform, pod_spec_path};

#[derive(Debug)]
pub struct Write {
    /// The object to apply.
    pub object: Node,
    /// The `managedFields` to store before applying.
    pub managed_fields: Option<Node>,
    /// The fields that the apply removes only because those `managedFields` make them ours.
    stale_fields: Vec<Member>,
    /// A strategy that is invalid while the old strategy's fields remain, and the live strategy.
    strategy: Option<(Path, Node)>,
}

impl Write {
    /// For an object that does not exist, or whose `predecessor` is deleted first.
    pub fn create(step: &Step, predecessor: Option<&Node>) -> Self {
        let mut object = step.desired.clone().unwrap_or_default();
        platform::omit(step, &mut object);
        for rebase in step.policy.rebases.iter().filter(|rebase| rebase.sides.is_empty()) {
            rebase.path.expand(&object).iter().rev().for_each(|path| _ = path.remove(&mut object));
        }
        if let Some(predecessor) = predecessor {
            kapp::keep_labels(&mut object, predecessor);
        }
        Self { object, managed_fields: None, stale_fields: Vec::new(), strategy: None }
    }

    pub fn update(step: &Step, live: &Node) -> Self {
        let mut write = Self::create(step, Some(live));
        platform::keep_items(step, &mut write.object, live);
        let mut spared = Vec::new();
        for rebase in yielded(step, &write.object, live).iter().chain(&step.policy.rebases) {
            if rebase.sides.contains(&Side::Live) {
                spared.extend(rebase.path.expand(&write.object));
            }
            write.rebase(rebase, live);
        }
        write.claim(step, live, &spared);
        write
    }

    /// The object for a dry run, which cannot follow a change of `managedFields`.
    pub fn probe(&self) -> Node {
        let mut probe = self.object.clone();
        if let Some((path, live_type)) = &self.strategy {
            path.set(&mut probe, live_type.clone());
        }
        probe
    }

    /// What the real apply leaves, given what the probe left. `None` if that is the same.
    pub fn after_claim(&self, probed: &Node) -> Option<Node> {
        let mut result = probed.clone();
        for member in &self.stale_fields {
            fields::locate(&result, member).and_then(|path| path.remove(&mut result));
        }
        if let Some((path, _)) = &self.strategy {
            path.set(&mut result, path.get(&self.object)?.clone());
        }
        (result != *probed).then_some(result)
    }

    /// Whether the field stands beside one that the probe leaves and the real apply removes, as `valueFrom` does
    /// beside `value`.
    pub(crate) fn has_stale_field_beside(&self, field: &str, live: &Node) -> bool {
        let is_port = |member: &Member| field.contains("ports") && is_renumbered_port(member, &self.object, live);
        self.stale_fields.iter().any(|member| is_beside(member, field, live) || is_port(member))
    }

    /// Whether the apply removes the field at `path` only thanks to the claim.
    pub(crate) fn removes(&self, path: &Path, live: &Node) -> bool {
        let mut stale_fields = self.stale_fields.iter().filter_map(|member| fields::locate(live, member)?.get(live));
        path.get(live).is_some_and(|field| stale_fields.any(|stale| fields::contains(field, stale)))
    }

    fn rebase(&mut self, rebase: &Rebase, live: &Node) {
        for path in rebase.path.expand(&self.object) {
            let (ours, theirs) = (path.get(&self.object).is_some(), path.get(live));
            let side = rebase.sides.iter().find(|side| if **side == Side::Live { theirs.is_some() } else { ours });
            let holds = |us: bool, hold| {
                fields::managers(live).any(|it| it.is_us() == us && it.hold(live, &path) == Some(hold))
            };
            match (side, theirs) {
                (Some(Side::Package), _) => {}
                // Leaving out a field that only we hold would reset it, and part of an atomic list cannot be left out.
                (Some(Side::Live), Some(value)) if ours || holds(true, Hold::Itself) || holds(true, Hold::Around) => {
                    if holds(false, Hold::Itself) && !holds(true, Hold::Itself) && value.fields().next().is_none() {
                        path.remove(&mut self.object);
                    } else {
                        path.set(&mut self.object, value.clone());
                    }
                }
                (Some(Side::Live), Some(value)) if passes_through_list(&path) || holds(false, Hold::Around) => {
                    path.set(&mut self.object, value.clone());
                }
                _ => _ = path.remove(&mut self.object),
            }
        }
    }

    /// `spared` are the fields that keep their live value. Claiming one that is not sent would remove it.
    fn claim(&mut self, step: &Step, live: &Node, spared: &[Path]) {
        let dropped = |member: &Member| {
            let was_sent = step.previous.as_ref().is_some_and(|previous| fields::locate(previous, member).is_some())
                || is_ours(live, member);
            let is_in_the_way = step.contested.iter().any(|field| is_beside(member, field, live));
            (was_sent || is_in_the_way || is_renumbered_port(member, &self.object, live))
                && fields::locate(&self.object, member).is_none()
        };
        let mut claimed: HashSet<Member> = HashSet::new();
        for manager in fields::managers(live).filter(|manager| manager.is_tool() && manager.subresource.is_empty()) {
            let takes_all = step.adopted_from.is_some() && manager.is_deployer();
            claimed.extend(fields::members(manager.fields).into_iter().filter(|member| takes_all || dropped(member)));
        }
        let spared: Vec<&Node> = spared.iter().filter_map(|path| path.get(live)).collect();
        claimed
            .retain(|member| fields::locate(&self.object, member).is_some() || !fields::lies_in(live, member, &spared));
        claimed.extend(self.stale_defaults(step, live));
        if claimed.is_empty() {
            return;
        }

        let mut entries = Vec::new();
        for entry in live["metadata"]["managedFields"].items() {
            let manager = Manager::of(entry);
            if manager.is_tool() && manager.subresource.is_empty() {
                let rest: Vec<_> =
                    fields::members(manager.fields).into_iter().filter(|it| !claimed.contains(it)).collect();
                entries.extend((!rest.is_empty()).then(|| with_fields(entry.clone(), rest)));
            } else if !manager.is_us() {
                entries.push(entry.clone());
            }
        }
        let held_by_others = |member: &Member| entries.iter().any(|entry| fields::reaches(&entry["fieldsV1"], member));
        let is_stale = |member: &&Member| fields::locate(&self.object, member).is_none() && !held_by_others(member);
        self.stale_fields = claimed.iter().filter(is_stale).cloned().collect();
        self.stale_fields.sort();

        let ours = fields::our_fields(live).map(fields::members).unwrap_or_default();
        let entry = json!({
            "manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": step.api_version, "fieldsType": "FieldsV1",
        });
        let present = claimed.into_iter().filter(|member| fields::locate(live, member).is_some());
        entries.push(with_fields(entry.into(), present.chain(ours)));
        self.managed_fields = Some(entries.into());
    }

    /// Fields that the server once filled in, and that would now contradict the package or undo its change.
    fn stale_defaults(&mut self, step: &Step, live: &Node) -> Vec<Member> {
        let member = |keys: &[&str], last: &str| -> Member {
            keys.iter().chain([&last]).map(|key| Str::from(format!("f:{key}"))).collect()
        };
        let mut stale: Vec<Member> = Vec::new();
        for strategy in ["strategy", "updateStrategy"].into_iter().filter(|_| step.id.group == "apps") {
            let (wanted, current) = (&self.object["spec"][strategy], &live["spec"][strategy]);
            let stops_rolling =
                matches!(wanted["type"].text(), "Recreate" | "OnDelete") && wanted["type"] != current["type"];
            if stops_rolling && wanted.get("rollingUpdate").is_none() && current.get("rollingUpdate").is_some() {
                stale.push(member(&["spec", strategy], "rollingUpdate"));
                stale.extend(
                    current["rollingUpdate"].fields().map(|(key, _)| member(&["spec", strategy, "rollingUpdate"], key)),
                );
                self.strategy = Some((Path::of_keys(&["spec", strategy, "type"]), current["type"].clone()));
            }
        }
        // The server copies `serviceAccountName` to this older field, and back again once the newer one is dropped.
        if let Some(keys) = pod_spec_path(live) {
            let names_account = |object: &Node| {
                let spec = Path::of_keys(keys).get(object);
                spec.is_some_and(|spec| spec.get("serviceAccountName").or(spec.get("serviceAccount")).is_some())
            };
            let was_set = step.previous.as_ref().map_or(step.adopted_from.is_some(), names_account)
                || is_ours(live, &member(keys, "serviceAccountName"));
            if was_set && step.id.kind != "Pod" && names_account(live) && !names_account(&self.object) {
                stale.extend(["serviceAccount", "serviceAccountName"].map(|field| member(keys, field)));
            }
        }
        stale
    }
}

/// Whether the member lies in the same map as the field that a refusal names.
fn is_beside(member: &[Str], field: &str, live: &Node) -> bool {
    let holder = field.rsplit_once('.').map_or(field, |(holder, _)| holder);
    holder.contains('.')
        && fields::locate(live, member).is_some_and(|path| path.to_string().starts_with(&format!("{holder}.")))
}

/// Whether the member lies in a port that has the name of a wanted one, and another number. A port is known by its
/// number, so someone who edits that has replaced the item, and two ports cannot have one name.
fn is_renumbered_port(member: &[Str], object: &Node, live: &Node) -> bool {
    let Some(item) = member.iter().position(|key| key == "f:ports").and_then(|at| member.get(..at + 2)) else {
        return false;
    };
    let Some(port) = fields::locate(live, item).and_then(|path| path.get(live)) else { return false };
    let wanted = fields::locate(object, &item[..item.len() - 1]).and_then(|path| path.get(object));
    let needs_name = port.get("name").is_some() || object["kind"].text() == "Service";
    needs_name
        && fields::locate(object, item).is_none()
        && wanted.is_some_and(|ports| ports.items().iter().any(|it| it["name"].text() == port["name"].text()))
}

/// Whether our last write set the member. The latest revision cannot tell, as its run may not have reached the object.
fn is_ours(live: &Node, member: &[Str]) -> bool {
    fields::our_fields(live).is_some_and(|ours| fields::reaches(ours, member))
}

/// Whether the path passes through a list, which may be atomic and so lose what is left out of it.
fn passes_through_list(path: &Path) -> bool {
    path.0.iter().any(|segment| matches!(segment, pkg_resource::Segment::Index(_)))
}

fn with_fields(mut entry: Node, members: impl IntoIterator<Item = Member>) -> Node {
    entry.set(&["fieldsV1"], fields::field_set(members));
    entry
}

/// The fields that controllers are known to look after: an autoscaler's replicas, and what a platform fills in.
fn yielded(step: &Step, object: &Node, live: &Node) -> Vec<Rebase> {
    let controllers = || fields::managers(live).filter(|manager| !manager.is_us() && !manager.is_tool());
    let replicas = Path::of_keys(&["spec", "replicas"]);
    // Kubernetes' own controller stays in `managedFields` after its autoscaler is deleted.
    let is_retired = |manager: &Manager| manager.name == "kube-controller-manager" && step.autoscaled == Some(false);
    let scaled = step.autoscaled == Some(true)
        || controllers().any(|it| it.subresource == "scale" && !is_retired(&it) && it.hold(live, &replicas).is_some());
    // An autoscaler ignores a workload with zero replicas, so the package controls scaling to and from zero.
    let at_zero = |object: &Node| object["spec"]["replicas"].as_i64() == Some(0);
    let paused_by_us = at_zero(live) && !controllers().any(|it| it.hold(live, &replicas).is_some());
    let pausing = at_zero(object) && !step.previous.as_ref().is_some_and(at_zero);

    let mut paths = platform::filled_fields(step, object, live);
    paths.extend((scaled && !paused_by_us && !pausing).then_some(replicas));
    paths.into_iter().map(|path| Rebase { path, sides: vec![Side::Live, Side::Package] }).collect()
}
