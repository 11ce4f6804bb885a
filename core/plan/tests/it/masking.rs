use pkg_plan::Redactor;
use pkg_resource::{ObjectId, Path};
use serde_json::{Value, json};

use crate::{manifest, object};

/// The last of the objects as it is shown.
fn shown(objects: &[Value], more: &[String]) -> Value {
    let manifest = manifest("app", objects);
    let last = manifest.objects.last().unwrap();
    let redactor = Redactor::of_manifests(&[&manifest], more).unwrap();
    serde_json::to_value(redactor.value(last.id(), &Path::default(), last.node())).unwrap()
}

fn gear(spec: Value) -> Value {
    let mut gear = object("example.com/v1", "Gear", "main");
    gear["spec"] = spec;
    gear
}

#[test]
fn a_secret_value_is_hidden_as_a_key() {
    let secrets = ["first-token", "second-token"].map(String::from);
    let gear = gear(json!({"first-token": "a", "second-token": "b", "open": "c"}));
    assert_eq!(shown(&[gear], &secrets)["spec"], json!({"(hidden)": "a", "(hidden) 1": "b", "open": "c"}));
}

#[test]
fn numbers_and_booleans_are_hidden_by_their_field_or_their_digits() {
    let id = ObjectId::new("example.com", "Gear", "", "main");
    let secrets = [Redactor::field(&id, "on"), Redactor::field(&id, "codes"), "918273645".to_owned()];
    let gear = gear(json!({"on": true, "open": true, "codes": [7], "size": 7, "pin": 918273645}));
    assert_eq!(
        shown(&[gear], &secrets)["spec"],
        json!({"on": "(hidden)", "open": true, "codes": ["(hidden)"], "size": 7, "pin": "(hidden)"})
    );
}

#[test]
fn a_mask_rule_of_kapps_hides_short_values_and_numbers() {
    let rule = json!({"path": ["spec", "login"], "resourceMatchers": [{"allMatcher": {}}]});
    let mut config = object("v1", "ConfigMap", "rules");
    config["metadata"]["labels"] = json!({"kapp.k14s.io/config": ""});
    config["data"] = json!({"config.yml": json!({"diffMaskRules": [rule]}).to_string()});
    let gear = gear(json!({"login": {"user": "me", "pin": 1234}, "size": 7}));
    let hidden = json!({"login": {"user": "(hidden)", "pin": "(hidden)"}, "size": 7});
    assert_eq!(shown(&[config, gear], &[])["spec"], hidden);
}
