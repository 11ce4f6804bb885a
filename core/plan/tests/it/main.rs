mod guard;
mod masking;
mod order;
mod planning;
mod readiness;

use pkg_document::Node;
use pkg_plan::{Allow, Discovery, History, Inventory, Kind, Manifest, Observed, Plan, PlanInput, ReleaseId, Survey};
use pkg_resource::{ObjectId, Resource};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn release(name: &str) -> ReleaseId {
    ReleaseId::new(name, "home").unwrap()
}

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

fn manifest(owner: &str, objects: &[Value]) -> Manifest {
    let objects = objects.iter().map(|object| Resource::new(object.clone().into()).unwrap()).collect();
    Manifest { objects, ..Manifest::default() }.prepare(&release(owner), None, &mut Vec::new()).unwrap()
}

/// An object as it would be in the cluster, had `owner` applied it.
fn live(owner: &str, object: &Value) -> Node {
    let mut node = manifest(owner, std::slice::from_ref(object)).objects.remove(0).into_node();
    node.set(&["metadata", "uid"], ObjectId::of(&node).to_string());
    node
}

/// The plan of the release `app`, on a cluster that serves every kind, takes every object and holds no data.
fn plan(wanted: &[Value], inventory: &Inventory, live: Vec<Node>, options: Allow) -> Plan {
    let manifest = &manifest("app", wanted);
    let mut catalog = Discovery::default();
    for ObjectId { group, kind, .. } in manifest.objects.iter().map(|object| object.id().clone()) {
        catalog.add(Kind { group, kind, versions: vec!["v1".into()], has_status: true, ..Kind::default() });
    }
    let observed = &Observed {
        live: live.into_iter().map(|node| (ObjectId::of(&node), node)).collect(),
        catalog: catalog.into(),
        ..Observed::default()
    };
    let (release, previous) = (&release("app"), &Manifest::default());
    let mut plan = Plan::draft(
        &PlanInput {
            release,
            manifest,
            previous,
            inventory,
            history: History::NONE,
            options,
            peers: &Default::default(),
            secrets: &[],
            is_lenient: false,
        },
        observed,
    )
    .unwrap();
    let (scope, mut survey) = (plan.survey_scope(&[]), Survey::default());
    survey.data.extend(scope.namespaces.into_iter().map(|namespace| (namespace, Vec::new())));
    survey.contents.extend(scope.containers.iter().map(|it| (ObjectId::of(it), Default::default())));
    plan.conclude(Vec::new(), &[], &survey);
    plan
}

fn install(wanted: &[Value]) -> Plan {
    plan(wanted, &Inventory::default(), Vec::new(), Allow::default())
}

fn inventory_of(objects: &[Value]) -> Inventory {
    let mut inventory = Inventory::default();
    inventory.announce(&install(objects), 1);
    inventory
}
