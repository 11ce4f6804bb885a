//! What is changed in the cluster, behind the controller's back.

use serde_json::json;

use super::{Controller, holds, reaches, release, tenant};
use crate::desk::config_map;
use crate::scene::patch_as;

#[test]
fn an_edit_and_a_deletion_are_put_back_without_a_revision() {
    let desk = tenant();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"level": "info"}))]);
    desk.run("pkg push app");
    release(&desk, "app", json!({}));
    let controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &["app 1.0.0", "revision 1"]);

    patch_as(&desk, "someone", "v1", "configmaps/settings", json!({"data": {"level": "debug"}}));
    holds(&desk, "settings", json!({"level": "info"}));
    desk.run("kubectl delete configmap settings --wait=false");
    holds(&desk, "settings", json!({"level": "info"}));
    assert_eq!(desk.run("pkg history app -o json").json().as_array().unwrap().len(), 1);
    assert!(controller.log().contains("put back ConfigMap/settings"));
}
