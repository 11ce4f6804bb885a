use pkg_document::Node;
use pkg_plan::{Action, Allow, ApiError};
use pkg_resource::ObjectId;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{install, inventory_of, live, manifest, object, plan, seeded};

#[test]
fn what_apply_would_trip_over_is_tidied_away() {
    let mut secret = object("v1", "Secret", "login");
    secret["metadata"]["creationTimestamp"] = Value::Null;
    secret["metadata"]["annotations"] = json!({"blank": null});
    (secret["data"], secret["stringData"]) = (json!({"a": "b2xk", "b": "a2VwdA=="}), json!({"a": "new"}));
    let mut role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "reader");
    (role["metadata"]["namespace"], role["rules"]) = (json!("elsewhere"), Value::Null);

    let labels = json!({"pkg/release": "app", "pkg/namespace": "home"});
    let prepared = serde_json::to_value(manifest("app", &[secret, role]).objects).unwrap();
    assert_eq!(
        prepared[0]["metadata"],
        json!({"name": "login", "namespace": "home", "annotations": {"blank": ""}, "labels": labels})
    );
    assert_eq!((&prepared[0]["data"], prepared[0].get("stringData")), (&json!({"a": "bmV3", "b": "a2VwdA=="}), None));
    assert_eq!(
        (&prepared[1]["metadata"], prepared[1].get("rules")),
        (&json!({"name": "reader", "labels": labels}), None)
    );
}

#[test]
fn the_stored_hashes_never_change() {
    let mut map = object("v1", "ConfigMap", "settings");
    map["data"] = json!({"a": "1"});
    let mut stored = live("app", &map);
    let ours = json!([{"manager": "pkg", "operation": "Apply", "fieldsV1": {"f:data": {"f:a": {}}}}]);
    stored.set(&["metadata", "managedFields"], ours);
    let mut inventory = inventory_of(std::slice::from_ref(&map));
    inventory.confirm(&install(std::slice::from_ref(&map)).steps[0], Some(&stored));
    let entry = inventory.entries().next().unwrap();
    assert_eq!((entry.sent.as_str(), entry.stored.as_str()), ("083c940e6d95f98ae13e", "28c3b6e86642bda607fc"));

    let action = |key: &str| {
        let mut edited = stored.clone();
        edited.set(&["data", key], "2");
        plan(std::slice::from_ref(&map), &inventory, vec![edited], Allow::default()).steps.remove(0).action
    };
    assert_eq!((action("theirs"), action("a")), (Action::Unchanged, Action::Update));
}

#[test]
fn the_schemas_tell_which_field_is_no_quantity() {
    let blamed = |api_version: &str, kind: &str, spec: Value| {
        let mut sent = object(api_version, kind, "it");
        sent["spec"] = spec;
        let sent = Node::from(sent);
        let refusal = ApiError { code: 400, message: "quantities must match".into(), ..ApiError::default() };
        refusal.explain(&ObjectId::of(&sent), &sent, &install(&[]).redactor).message().to_owned()
    };
    let csi = json!({"driver": "disk", "volumeAttributes": {"divisor": "none"}});
    let volumes = json!([{"name": "a", "csi": csi}, {"name": "b", "emptyDir": {"sizeLimit": "lots"}}]);
    let ratio = json!({"limits": [{"type": "Pod", "maxLimitRequestRatio": {"cpu": "twice"}}]});
    let custom = json!({"default": {"mode": "calm"}, "resources": {"limits": {"cpu": "lots"}}});
    for (message, field) in [
        (blamed("v1", "Pod", json!({"volumes": volumes})), "spec.volumes[1].emptyDir.sizeLimit"),
        (blamed("v1", "LimitRange", ratio), "spec.limits[0].maxLimitRequestRatio.cpu"),
        (blamed("example.com/v1", "Gear", custom), "spec.resources.limits.cpu"),
    ] {
        assert!(message.ends_with(&format!("{field}: must be a quantity, such as 500m, 2 or 128Mi")), "{message}");
    }
}

#[test]
fn a_kept_original_follows_the_versions_that_are_assigned_after_it() {
    let (mut first, mut second) = (object("v1", "Pod", "first"), object("v1", "Pod", "second"));
    let reference = |name: &str| format!("kind: Pod\nname: {name}\n");
    first["metadata"]["annotations"] = json!({
        "kapp.k14s.io/versioned": "", "kapp.k14s.io/versioned-keep-original": "",
        "kapp.k14s.io/versioned-explicit-ref": reference("second"),
    });
    second["metadata"]["annotations"] = json!({"kapp.k14s.io/versioned": ""});
    let mut all = manifest("app", &[first, second]);
    all.assign_versions(&Default::default(), &[]).unwrap();
    let names: Vec<&str> = all.objects.iter().map(|it| it.id().name.as_str()).collect();
    assert_eq!(names, ["first-ver-1", "second-ver-1", "first"]);
    for at in [0, 2] {
        assert_eq!(
            all.objects[at].annotation("kapp.k14s.io/versioned-explicit-ref").unwrap(),
            reference("second-ver-1")
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_what_is_recorded_owned_and_unwanted_is_deleted(cases in prop::collection::vec(any::<[bool; 6]>(), 1..10), delete_data: bool) {
        let (mut wanted, mut recorded, mut existing, mut deletions): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = Default::default();
        for (index, [is_wanted, is_recorded, exists, is_ours, is_kept, holds_data]) in cases.into_iter().enumerate() {
            let name = format!("n{index}");
            let mut new = object("v1", if holds_data { "PersistentVolumeClaim" } else { "ConfigMap" }, &name);
            wanted.extend(is_wanted.then(|| new.clone()));
            recorded.extend(is_recorded.then(|| new.clone()));
            new["metadata"]["annotations"] = json!({"pkg/keep": is_kept.to_string()});
            existing.extend(exists.then(|| live(if is_ours { "app" } else { "other" }, &new)));
            deletions.extend((!is_wanted && is_recorded && exists && is_ours && !is_kept && (delete_data || !holds_data)).then_some(name));
        }
        let mut inventory = inventory_of(&recorded);
        install(&recorded).steps.iter().for_each(|step| inventory.confirm(step, None));
        let mut options = Allow::default();
options.delete_data = delete_data;
let plan = plan(&wanted, &inventory, existing, options);
        let mut deleted: Vec<String> = plan.steps.iter().filter(|step| step.action == Action::Delete).map(|step| step.id.name.to_string()).collect();
        deleted.sort();
        prop_assert_eq!(deleted, deletions);

        // From the first write to the last, every object that the run may touch is on record.
        inventory.announce(&plan, 2);
        prop_assert!(plan.steps.iter().all(|step| inventory.get(&step.id).is_some()));
        plan.steps.iter().for_each(|step| inventory.confirm(step, step.live.as_ref()));
        prop_assert_eq!(inventory.entries().count(), wanted.len());
    }

    #[test]
    fn a_secret_value_is_hidden_wherever_it_lands(value in "[a-zA-Z0-9+/!é]{8,400}", around in "[ a-z=:]{0,5}") {
        let (mut secret, mut map) = (object("v1", "Secret", "login"), object("v1", "ConfigMap", "copy"));
        (secret["stringData"], map["data"]) = (json!({"word": value}), json!({"url": format!("{around}{value}{around}")}));
        let plan = install(&[secret, map]);
        let shown = |show_secrets| plan.summary(show_secrets).iter().filter_map(|it| Some(it.content.as_ref()?.to_string())).collect::<String>();
        let tail: String = value.chars().skip(value.chars().count() - 8).collect();
        prop_assert!(shown(true).contains(&value) && !shown(false).contains(&tail));
    }
}
