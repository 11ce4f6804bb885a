use pkg_plan::{Action, Allow, Milestone, Plan};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{install, inventory_of, live, object, plan, seeded};

const KINDS: [(&str, &str); 7] = [
    ("v1", "Namespace"),
    ("v1", "ConfigMap"),
    ("v1", "Service"),
    ("apps/v1", "Deployment"),
    ("batch/v1", "Job"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ("example.com/v1", "Gear"),
];

/// For each node, the earliest round in which it can start. It panics if some node never can.
fn rounds(plan: &Plan) -> Vec<usize> {
    let before = &plan.graph.before;
    let mut rounds: Vec<Option<usize>> = vec![None; before.len()];
    for round in 0..=before.len() {
        for node in 0..before.len() {
            if before[node].iter().all(|edge| rounds[edge.from].is_some_and(|earlier| earlier < round)) {
                rounds[node].get_or_insert(round);
            }
        }
    }
    rounds.into_iter().map(|round| round.expect("the graph has a cycle")).collect()
}

#[test]
fn stages_wait_only_for_writes() {
    let objects: Vec<Value> = KINDS.iter().rev().map(|(api_version, kind)| object(api_version, kind, "it")).collect();
    let plan = install(&objects);
    let rounds = rounds(&plan);
    assert!(rounds[..KINDS.len()].is_sorted_by(|later, earlier| later >= earlier) && rounds[2] == rounds[3]);
    assert!(plan.graph.before.iter().flatten().all(|edge| edge.needs == Milestone::Written));
}

#[test]
fn a_template_for_device_claims_goes_before_workloads() {
    let template = object("resource.k8s.io/v1", "ResourceClaimTemplate", "gpu");
    let rounds = rounds(&install(&[object("apps/v1", "Deployment", "web"), template]));
    assert!(rounds[1] < rounds[0]);
}

#[test]
fn edges_are_linear_in_number_with_kapp_groups() {
    let member = |number: usize| {
        let mut map = object("v1", "ConfigMap", &format!("map-{number}"));
        map["metadata"]["annotations"] = match number % 2 {
            0 => json!({"kapp.k14s.io/change-group": "first"}),
            _ => json!({"kapp.k14s.io/change-rule": "upsert after upserting first"}),
        };
        map
    };
    let plan = install(&(0..400).map(member).collect::<Vec<_>>());
    assert!(plan.problems.is_empty() && plan.graph.before.iter().flatten().count() <= 4 * 400);
}

#[test]
fn a_dependency_may_move_to_another_group() {
    let old = object("old.example.com/v1", "Gear", "main");
    let mut user = object("v1", "ConfigMap", "user");
    user["metadata"]["annotations"] = json!({"pkg/depends-on": "Gear/main"});
    let wanted = [object("example.com/v1", "Gear", "main"), user];
    let plan = plan(&wanted, &inventory_of(std::slice::from_ref(&old)), vec![live("app", &old)], Allow::default());
    assert!(plan.problems.is_empty(), "{:?}", plan.problems);
    assert!(plan.graph.before[1].iter().any(|edge| edge.from == 0 && edge.needs == Milestone::Ready));
}

proptest! {
    #![proptest_config(seeded())]

    /// Dependencies point only at earlier objects, so what is declared has no cycle, however it contradicts the stages.
    #[test]
    fn declared_order_overrides_the_built_in_one(shapes in prop::collection::vec((0..KINDS.len(), 0..24_usize, 0..24_usize, any::<bool>()), 1..12)) {
        let (mut objects, mut declared): (Vec<Value>, Vec<_>) = Default::default();
        for (index, (kind, first, namespace, _)) in shapes.iter().enumerate() {
            let mut new = object(KINDS[*kind].0, KINDS[*kind].1, &format!("n{index}"));
            new["metadata"]["namespace"] = json!(format!("n{namespace}"));
            if let Some(other) = objects.get(*first).filter(|_| shapes[*first].3) {
                let metadata = &other["metadata"];
                let name = format!("{}/{}/{}", metadata["namespace"], other["kind"], metadata["name"]).replace('"', "");
                new["metadata"]["annotations"] = json!({"pkg/depends-on": name});
                declared.push((format!("n{first}"), format!("n{index}")));
            }
            objects.push(new);
        }
        let wanted: Vec<Value> = objects.iter().zip(&shapes).filter(|(_, shape)| shape.3).map(|(object, _)| object.clone()).collect();
        let dropped: Vec<Value> = objects.iter().filter(|object| !wanted.contains(object)).cloned().collect();
        let mut options = Allow::default();
options.delete_data = true;
        let plan = plan(&wanted, &inventory_of(&dropped), dropped.iter().map(|object| live("app", object)).collect(), options);
        prop_assert!(plan.problems.is_empty(), "{:?}", plan.problems);

        let rounds = rounds(&plan);
        let round_of = |name: &str| plan.steps.iter().position(|step| step.id.name == name).map(|index| rounds[index]);
        for (first, then) in declared {
            prop_assert!(round_of(&first) < round_of(&then));
        }
        let of = |action: Action| plan.steps.iter().zip(&rounds).filter(move |(step, _)| step.action == action).map(|(_, round)| *round);
        prop_assert!(of(Action::Delete).all(|deletion| of(Action::Create).all(|creation| creation < deletion)));
    }
}
