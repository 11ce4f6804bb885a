//! `dependsOn`: a Release is changed after those that it names, and uninstalled before them.

use serde_json::{Value, json};

use super::{API, Controller, goes, holds, publish, reaches, release, tenant};
use crate::desk::config_map;
use crate::scene::{patch_as, with};

fn after(name: &str) -> Value {
    json!({"dependsOn": [{"name": name}]})
}

#[test]
fn releases_come_in_order_and_go_in_reverse() {
    let desk = tenant();
    let data = json!({"is": "here"});
    publish(&desk, "base", "1.0.0", &[config_map("base", data.clone())]);
    publish(&desk, "top", "1.0.0", &[config_map("top", data.clone())]);
    release(&desk, "top", after("base"));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "top", "Waiting", &["`base`", "does not exist"]);
    release(&desk, "base", json!({"sync": "manual"}));
    reaches(&desk, "top", "Waiting", &["`base`", "is not ready"]);
    assert!(desk.names("v1", "configmaps").is_empty());
    reaches(&desk, "base", "OutOfSync", &[]);
    desk.run("pkg sync base");
    reaches(&desk, "top", "Synced", &[]);

    let hold = |finalizers: Value| {
        let patch = with(json!({}), "metadata.finalizers", finalizers);
        patch_as(&desk, "someone", "v1", "configmaps/top", patch);
    };
    hold(json!(["example.com/hold"]));
    desk.run("kubectl delete releases.packaging.pkg top base --wait=false");
    reaches(&desk, "base", "Deleting", &["`top` depends on it"]);
    reaches(&desk, "top", "Deleting", &["waiting for ConfigMap/top"]);
    holds(&desk, "base", data);
    hold(json!(null));
    goes(&desk, API, "releases/base");
    assert!(desk.names("v1", "configmaps").is_empty() && desk.names(API, "releases").is_empty());
}

#[test]
fn a_circle_is_named_and_clears_when_it_is_broken() {
    let desk = tenant();
    for (name, other) in [("hen", "egg"), ("egg", "hen")] {
        publish(&desk, name, "1.0.0", &[config_map(name, json!({}))]);
        release(&desk, name, after(other));
    }
    release(&desk, "odd", after("hen?watch=1"));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "odd", "Failed", &["`dependsOn` is not a name"]);
    reaches(&desk, "hen", "Failed", &["leads back"]);
    reaches(&desk, "egg", "Failed", &["leads back"]);
    release(&desk, "egg", json!({}));
    reaches(&desk, "hen", "Synced", &[]);
    assert_eq!(desk.names("v1", "configmaps"), ["egg", "hen"]);
}
