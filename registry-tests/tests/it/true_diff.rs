//! Over random changes of a package and random drift, `diff` names exactly what `upgrade` then changes.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use pkg_document::Node;
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};

const SEEDS: u64 = 4;
const ROUNDS: usize = 8;
const KINDS: [(&str, &str); 4] =
    [("v1", "configmaps"), ("v1", "secrets"), ("v1", "services"), ("apps/v1", "deployments")];

fn pick(random: &mut Rng, choices: Value) -> Value {
    random.choice(choices.as_array().unwrap()).unwrap().clone()
}

fn words(random: &mut Rng) -> Value {
    let mut map = json!({});
    for key in ["a", "b", "c.d"] {
        if random.bool() {
            map[key] = pick(random, json!(["one", "two"]));
        }
    }
    map
}

/// Null fields count as absent, so each choice of null is a field that the package drops.
fn object(random: &mut Rng, number: usize) -> Value {
    let name = format!("object-{number}");
    let mut object = match number % 4 {
        0 => config_map(&name, words(random)),
        1 => json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": words(random)}),
        2 => {
            let ports = pick(
                random,
                json!([[{"port": 80}], [{"name": "a", "port": 80, "targetPort": 81}, {"name": "b", "port": 53, "protocol": "UDP"}]]),
            );
            let spec = json!({"ports": ports, "selector": words(random), "sessionAffinity": pick(random, json!([null, "ClientIP"]))});
            json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
        }
        _ => {
            let mut web = deployment(&name, ["web:1", "web:2"][random.usize(..2)]);
            web["spec"]["replicas"] = pick(random, json!([null, 0, 2]));
            web["spec"]["strategy"] =
                pick(random, json!([null, {"type": "Recreate"}, {"rollingUpdate": {"maxSurge": 2}}]));
            let pod = &mut web["spec"]["template"]["spec"];
            pod["serviceAccountName"] = pick(random, json!([null, "default"]));
            pod["containers"][0]["resources"] =
                pick(random, json!([null, {"limits": {"cpu": 0.5}}, {"limits": {"cpu": "500m", "memory": "1024Mi"}}]));
            let mut env: Vec<Value> = words(random)
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, value)| json!({"name": name, "value": value}))
                .collect();
            random.shuffle(&mut env);
            pod["containers"][0]["env"] = env.into();
            web
        }
    };
    object["metadata"]["labels"] = words(random);
    object
}

fn drift(desk: &Desk, random: &mut Rng, number: usize) {
    let (api_version, plural) = KINDS[number % 4];
    let path = desk.namespace().path(api_version, &format!("{plural}/object-{number}"));
    if desk.api().get(&path).is_none() {
        return;
    }
    let own = match plural {
        "configmaps" => json!({"data": {"a": "drifted", "b": null}}),
        "secrets" => json!({"data": {"a": "ZHJpZnRlZA==", "b": null}}),
        "services" => json!({"spec": {"selector": {"a": "drifted"}}}),
        _ => json!({"spec": {"replicas": 1, "minReadySeconds": 1}}),
    };
    match pick(random, json!([null, own, {"metadata": {"labels": {"a": "drifted", "b": null, "theirs": "x"}}}])) {
        Value::Null => _ = desk.api().delete(&path),
        patch => {
            let manager = ["kubectl-edit", "some-controller"][random.usize(..2)];
            let (status, _) = desk.api().request(
                "PATCH",
                &format!("{path}?fieldManager={manager}"),
                "application/merge-patch+json",
                &patch,
            );
            assert_eq!(status, 200);
        }
    }
}

/// The objects by name, without what the server and its controllers keep changing.
fn snapshot(desk: &Desk) -> BTreeMap<String, Value> {
    let objects = KINDS.iter().flat_map(|(api_version, plural)| desk.list(api_version, plural));
    let essence = |mut object: Value| {
        let name = object["metadata"]["name"].as_str()?.to_owned();
        object["metadata"] = json!({"labels": object["metadata"]["labels"], "uid": object["metadata"]["uid"]});
        object.as_object_mut()?.remove("status");
        name.starts_with("object-").then_some((name, object))
    };
    objects.filter_map(essence).collect()
}

/// Each change as one line, with the values on both sides.
fn happened(before: &BTreeMap<String, Value>, after: &BTreeMap<String, Value>) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for name in before.keys().chain(after.keys()) {
        match (before.get(name), after.get(name)) {
            (Some(before), Some(after)) => {
                let side = |node: Option<Node>| node.map_or(Value::Null, |node| node.to_serde().unwrap());
                let changes = pkg_resource::diff(&before.clone().into(), &after.clone().into());
                lines.extend(
                    changes.into_iter().map(|it| line(name, &it.path.to_string(), side(it.before), side(it.after))),
                );
            }
            (None, _) => _ = lines.insert(format!("{name} \"create\"")),
            (_, None) => _ = lines.insert(format!("{name} \"delete\"")),
        }
    }
    lines
}

fn line(name: &str, path: &str, mut before: Value, mut after: Value) -> String {
    before.sort_all_objects();
    after.sort_all_objects();
    format!("{name} {path}: {before} to {after}")
}

fn named(plan: &Value) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for object in plan["objects"].as_array().unwrap() {
        let (name, fields) = (object["name"].as_str().unwrap(), object["fields"].as_array().unwrap());
        lines.extend(
            fields.iter().map(|it| line(name, it["path"].as_str().unwrap(), it["before"].clone(), it["after"].clone())),
        );
        lines.extend(fields.is_empty().then(|| format!("{name} {}", object["change"])));
    }
    lines
}

#[test]
fn diff_names_exactly_what_upgrade_changes() {
    let mut compared = 0;
    for seed in 0..SEEDS {
        let (desk, mut random) = (Desk::restricted(), Rng::with_seed(seed));
        let mut objects: BTreeMap<usize, Value> = BTreeMap::from([(8, object(&mut random, 8))]);
        for round in 0..ROUNDS {
            for number in 0..8 {
                match random.u8(..6) {
                    0 => _ = objects.remove(&number),
                    1..=3 => _ = objects.insert(number, object(&mut random, number)),
                    _ => {}
                }
                if random.u8(..3) == 0 {
                    drift(&desk, &mut random, number);
                }
            }
            desk.package("app", "1.0.0", &objects.values().map(|object| object as &dyn ToString).collect::<Vec<_>>());

            let before = snapshot(&desk);
            let plan = desk.run("pkg diff app ./app --show-secrets -o json").json();
            assert_eq!(snapshot(&desk), before);
            desk.run("pkg upgrade app ./app --install --no-wait");
            let changes = happened(&before, &snapshot(&desk));
            assert_eq!(named(&plan), changes, "seed {seed}, round {round}");
            desk.run("pkg diff app ./app --detailed-exitcode");
            compared += changes.len();
        }
    }
    println!("{compared} changes were compared");
    assert!(compared > 200);
}
