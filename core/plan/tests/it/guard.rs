//! Whatever the release, the cluster and the command, a run deletes only what the release made, and data only when
//! asked. Each case is planned, and then carried out on a model of the cluster that has a garbage collector.

use std::collections::{BTreeMap, BTreeSet};

use pkg_document::Node;
use pkg_plan::{
    Action, Admission, Allow, ApiError, Check, Contents, Discovery, Entry, History, HookEvent, Inventory, Kind,
    Manifest, Observed, Operation, Plan, PlanInput, Step, Survey, Verdict,
};
use pkg_resource::{ObjectId, Resource};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::{object, release};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    ConfigMap,
    Password,
    Claim,
    /// With one claim, which Kubernetes deletes with it or does not.
    StatefulSet(bool),
    /// It owns a claim through another object, and has a finalizer that deletes the claim or has none.
    Custom(bool),
    /// With a claim of someone else's in it, which a cluster-scoped object owns, or with nothing.
    Namespace(bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Dropped,
    Wanted,
    /// Wanted, with a change that the server refuses to make in place.
    Immutable,
    Hook,
}

#[derive(Clone, Debug)]
struct Case {
    shape: Shape,
    role: Role,
    is_recorded: bool,
    /// The release whose labels the live object has.
    owner: Option<&'static str>,
    is_marked: bool,
    is_claim_marked: bool,
    adopted_in: Option<u32>,
}

#[derive(Clone, Debug)]
struct Command {
    operation: Operation,
    baseline: u32,
    options: Allow,
    may_list_claims: bool,
}

fn case() -> impl Strategy<Value = Case> {
    let shape = (0..6_usize, any::<bool>()).prop_map(|(index, flag)| {
        use Shape::*;
        [ConfigMap, Password, Claim, StatefulSet(flag), Custom(flag), Namespace(flag)][index]
    });
    let role = select(vec![Role::Dropped, Role::Dropped, Role::Wanted, Role::Immutable, Role::Hook]);
    let owner = select(vec![Some("app"), Some("app"), Some("app"), Some("app"), Some("other"), None]);
    let [recorded, marked] = [0.9, 0.15].map(prop::bool::weighted);
    (shape, role, recorded, owner, marked, marked, prop::option::weighted(0.2, 1..4_u32)).prop_map(
        |(shape, role, is_recorded, owner, is_marked, is_claim_marked, adopted_in)| {
            let is_recorded = is_recorded && role != Role::Hook;
            Case { shape, role, is_recorded, owner, is_marked, is_claim_marked, adopted_in }
        },
    )
}

fn command() -> impl Strategy<Value = Command> {
    let operation = select(vec![Operation::Upgrade, Operation::Rollback, Operation::Uninstall]);
    (operation, 0..4_u32, any::<[bool; 3]>(), prop::bool::weighted(0.9)).prop_map(
        |(operation, baseline, [adopt, recreate, delete_data], may_list_claims)| {
            let mut options = Allow::default();
            (options.adopt, options.recreate, options.delete_data) = (adopt, recreate, delete_data);
            Command { operation, baseline, options, may_list_claims }
        },
    )
}

fn desired(case: &Case, name: &str) -> Value {
    let mut new = match case.shape {
        Shape::ConfigMap => object("v1", "ConfigMap", name),
        Shape::Password => object("v1", "Secret", name),
        Shape::Claim => object("v1", "PersistentVolumeClaim", name),
        Shape::StatefulSet(_) => object("apps/v1", "StatefulSet", name),
        Shape::Custom(_) => object("example.com/v1", "Database", name),
        Shape::Namespace(_) => return object("v1", "Namespace", name),
    };
    new["metadata"]["namespace"] = "home".into();
    if let Shape::StatefulSet(deletes) = case.shape {
        new["spec"] = json!({
            "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": if deletes { "Delete" } else { "Retain" }},
        });
    }
    new
}

/// The objects by their UIDs, which are their names.
type Cluster = BTreeMap<String, Node>;

fn put(cluster: &mut Cluster, mut object: Value, owner: Option<&Value>, is_marked: bool) -> Value {
    object["metadata"]["uid"] = object["metadata"]["name"].clone();
    object["metadata"]["annotations"]["pkg/keep"] = is_marked.to_string().into();
    if let Some(owner) = owner {
        let name = &owner["metadata"]["name"];
        object["metadata"]["ownerReferences"] =
            json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": name}]);
    }
    cluster.insert(object["metadata"]["name"].as_str().unwrap().to_owned(), object.clone().into());
    object
}

fn claim_of(name: &str) -> String {
    format!("data-{name}-0")
}

fn populate(cluster: &mut Cluster, case: &Case, name: &str) {
    let mut live = desired(case, name);
    if let Some(owner) = case.owner {
        live["metadata"]["labels"] = json!({"pkg/release": owner, "pkg/namespace": "home"});
    }
    if case.shape == Shape::Custom(true) {
        live["metadata"]["finalizers"] = json!(["example.com/cleanup"]);
    }
    let live = put(cluster, live, None, case.is_marked);
    let mut claim = object("v1", "PersistentVolumeClaim", &claim_of(name));
    claim["metadata"]["namespace"] = if matches!(case.shape, Shape::Namespace(_)) { name } else { "home" }.into();
    let owner = match case.shape {
        Shape::StatefulSet(deletes) => deletes.then_some(live),
        Shape::Custom(_) => {
            let mut member = object("example.com/v1", "Member", &format!("{name}-member"));
            member["metadata"]["namespace"] = "home".into();
            Some(put(cluster, member, Some(&live), false))
        }
        Shape::Namespace(true) => {
            Some(put(cluster, object("example.com/v1", "Tenant", &format!("{name}-t")), None, false))
        }
        _ => return,
    };
    put(cluster, claim, owner.as_ref(), case.is_claim_marked);
}

fn is_claim(object: &Node) -> bool {
    object["kind"].text() == "PersistentVolumeClaim"
}

fn survey(cluster: &Cluster, may_list_claims: bool) -> Survey {
    let within = |namespace: &str| -> Vec<Node> {
        cluster.values().filter(|it| it["metadata"]["namespace"].text() == namespace).cloned().collect()
    };
    let mut survey = Survey::default();
    survey.data.extend(may_list_claims.then(|| ("home".into(), within("home").into_iter().filter(is_claim).collect())));
    survey.owners = cluster.iter().map(|(uid, object)| (uid.into(), Some(object.clone()))).collect();
    for (name, namespace) in cluster.iter().filter(|(_, it)| it["kind"].text() == "Namespace") {
        survey.contents.insert(ObjectId::of(namespace), Contents { objects: within(name), ..Contents::default() });
    }
    survey
}

fn plan(cases: &[Case], command: &Command, cluster: &Cluster, survey: &Survey) -> (Plan, Manifest) {
    let (mut manifest, mut entries, mut catalog) = (Manifest::default(), Vec::new(), Discovery::default());
    let mut passwords = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let mut new = desired(case, &format!("n{index}"));
        let id = ObjectId::of(&new.clone().into());
        let (group, kind, namespaced) = (id.group.clone(), id.kind.clone(), !id.namespace.is_empty());
        catalog.add(Kind { group, kind, namespaced, versions: vec!["v1".into()], ..Kind::default() });
        let entry = Entry::new(&id, "v1");
        entries.extend(case.is_recorded.then(|| case.adopted_in.into_iter().fold(entry, Entry::adopted_in)));
        passwords.extend((case.shape == Shape::Password).then_some(id));
        if case.role == Role::Hook {
            new["metadata"]["annotations"] =
                json!({"helm.sh/hook": "test", "helm.sh/hook-delete-policy": "before-hook-creation"});
            manifest.hooks.push(Resource::new(new.into()).unwrap());
        } else if case.role != Role::Dropped && command.operation != Operation::Uninstall {
            manifest.objects.push(Resource::new(new.into()).unwrap());
        }
    }
    let manifest = manifest.prepare(&release("app"), Some(&catalog), &mut Vec::new()).unwrap();
    let live = cluster.values().map(|object| (ObjectId::of(object), object.clone())).collect();
    let Command { operation, baseline, options, .. } = *command;
    let mut plan = Plan::draft(
        &PlanInput {
            release: &release("app"),
            manifest: &manifest,
            previous: &Manifest::default(),
            inventory: &Inventory::from(entries),
            history: History { operation, baseline, is_unfinished: false, passwords: &passwords },
            options,
            peers: &Default::default(),
            secrets: &[],
            is_lenient: false,
        },
        &Observed { live, catalog: catalog.clone().into(), ..Observed::default() },
    )
    .unwrap();
    let status = json!({"details": {"causes": [{"field": "spec", "message": "field is immutable"}]}});
    let refused = || Check {
        live: None,
        answer: Err(ApiError::parse(422, status.to_string().as_bytes())),
        replacement: Some(Ok(())),
    };
    let is_immutable =
        |step: &Step| step.needs_check() && cases[step.id.name[1..].parse::<usize>().unwrap()].role == Role::Immutable;
    let checks = plan.steps.iter().enumerate().filter(|(_, step)| is_immutable(step)).map(|(at, _)| (at, refused()));
    plan.conclude(checks.collect(), &[], survey);
    (plan, manifest)
}

/// Deletes as the executor does, and then as the cluster does: an operator, a Namespace and the garbage collector.
fn delete(cluster: &mut Cluster, plan: &Plan, step: &Step, survey: &Survey) {
    let Some(live) = cluster.get(step.id.name.as_str()).cloned() else { return };
    let Verdict::Delete(dependents) = plan.guard.judge(step, &live, survey) else {
        panic!("the guard does not let the executor delete {}", step.id)
    };
    for dependent in dependents {
        let Some(data) = cluster.get_mut(dependent.object["metadata"]["name"].text()) else { continue };
        for (key, value) in dependent.protection(data, &release("app")).unwrap_or_default()["metadata"].fields() {
            data.set(&["metadata", key], value.clone());
        }
    }
    cluster.remove(step.id.name.as_str());
    if !live["metadata"]["finalizers"].is_null() {
        cluster.remove(&claim_of(&step.id.name));
    }
    cluster.retain(|_, object| object["metadata"]["namespace"].text() != step.id.name);
    for _depth in 0..2 {
        let existing: BTreeSet<String> = cluster.keys().cloned().collect();
        cluster.retain(|_, object| {
            let owners = object["metadata"]["ownerReferences"].items();
            owners.is_empty() || owners.iter().any(|owner| existing.contains(owner["uid"].text()))
        });
    }
}

/// The names of what is deleted or replaced, and of what a hook overwrites. `None` if the run is refused.
fn run(cases: &[Case], command: &Command) -> Option<(BTreeSet<String>, BTreeSet<String>)> {
    let mut cluster = Cluster::new();
    cases.iter().enumerate().for_each(|(index, case)| populate(&mut cluster, case, &format!("n{index}")));
    let (before, survey) = (cluster.clone(), survey(&cluster, command.may_list_claims));
    let (plan, manifest) = plan(cases, command, &cluster, &survey);
    let mut steps = Vec::new();
    for hook in manifest.hooks_at(HookEvent::Test) {
        match plan.guard.admit(&hook, cluster.get(hook.step.id.name.as_str()), (None, false), &survey) {
            Admission::Run(step) => steps.push(*step),
            Admission::Skip(_) | Admission::Refuse(_) => {}
        }
    }
    let overwritten = steps.iter().map(|step| step.id.name.to_string()).collect();
    plan.problems.is_empty().then_some(())?;
    for step in steps.iter().chain(&plan.steps).filter(|step| matches!(step.action, Action::Delete | Action::Recreate))
    {
        delete(&mut cluster, &plan, step, &survey);
    }
    Some((before.into_keys().filter(|name| !cluster.contains_key(name)).collect(), overwritten))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, ..crate::seeded() })]

    #[test]
    fn a_run_loses_nothing_that_it_was_not_asked_to(cases in prop::collection::vec(case(), 1..6), command in command()) {
        let Some((gone, overwritten)) = run(&cases, &command) else { return Ok(()) };
        let Allow { adopt, recreate, delete_data, .. } = command.options;
        let is_dropped = |case: &Case| case.role == Role::Dropped || case.role != Role::Hook && command.operation == Operation::Uninstall;
        let is_made = |case: &Case| case.owner == Some("app") && case.is_recorded && case.adopted_in.is_none_or(|it| it <= command.baseline);
        let name = |index: usize| format!("n{index}");
        let keeps_a_claim = cases.iter().enumerate().any(|(index, case)| {
            case.shape == Shape::Claim && case.is_recorded && is_dropped(case) && !gone.contains(&name(index))
        });
        // A rollback that must leave an object as it is keeps all that this may need.
        let leaves_one = command.operation == Operation::Rollback
            && cases.iter().enumerate().any(|(index, case)| case.role == Role::Immutable && !gone.contains(&name(index)));
        for (index, case) in cases.iter().enumerate() {
            let (is_gone, is_claim_gone) = (gone.contains(&name(index)), gone.contains(&claim_of(&name(index))));
            let may_take = case.owner == Some("app") || adopt && case.owner.is_none();
            let is_data = matches!(case.shape, Shape::Claim | Shape::Namespace(_));
            let may_go = !case.is_marked && (delete_data || !is_data) && match case.role {
                _ if is_dropped(case) => is_made(case) && !(case.shape == Shape::Password && keeps_a_claim),
                Role::Immutable => may_take && recreate,
                Role::Hook => may_take,
                _ => false,
            };
            prop_assert!(may_go || !is_gone, "n{} is deleted", index);
            prop_assert!(may_take || !overwritten.contains(&name(index)), "n{} is overwritten", index);
            let claim_may_go = is_gone && delete_data && !matches!(case.shape, Shape::Namespace(_))
                && (!command.may_list_claims || is_dropped(case) && !case.is_claim_marked);
            prop_assert!(claim_may_go || !is_claim_gone, "the claim of n{} is deleted", index);

            // A guard that kept everything would pass all of the above.
            let is_plain = matches!(case.shape, Shape::ConfigMap | Shape::Claim | Shape::StatefulSet(_) | Shape::Custom(false) | Shape::Namespace(false));
            if may_go && is_dropped(case) && is_plain && command.may_list_claims && !leaves_one {
                prop_assert!(is_gone, "n{} is kept", index);
                let has_claim = matches!(case.shape, Shape::StatefulSet(_) | Shape::Custom(_));
                prop_assert_eq!(is_claim_gone, has_claim && delete_data && !case.is_claim_marked);
            }
        }
    }
}
