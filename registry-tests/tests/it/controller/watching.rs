//! What the controller does when a list or a watch brings what cannot be read.

use pkg_registry_tests::Fault;
use serde_json::json;

use super::{Controller, publish, reaches, release, settings, tenant};

/// The proxy stands in for such a Release, which would disturb the tests that list those of all namespaces.
#[test]
fn a_release_that_is_nested_too_deeply_holds_no_other_up() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));

    let nested = format!("{}1{}", r#"{"a":"#.repeat(200), "}".repeat(200));
    let metadata =
        format!(r#"{{"name": "deep", "resourceVersion": "1", "managedFields": [{{"fieldsV1": {nested}}}]}}"#);
    let deep = format!(r#"{{"metadata": {metadata}, "spec": {{"values": {nested}}}}}"#);
    let app = desk.get(super::API, "releases/app");
    let list = format!(
        r#"{{"metadata": {}, "items": [{deep}, {app}]}}"#,
        json!({"resourceVersion": app["metadata"]["resourceVersion"]})
    );
    let proxy =
        desk.namespace().proxy(move |seen| match seen.path.ends_with("/releases") && !seen.query.contains("watch=") {
            true => Fault::Answer(200, Vec::new(), list.clone().into()),
            false => Fault::Pass,
        });
    let controller = Controller::start(&desk, &format!("--kubeconfig {}", proxy.kubeconfig().display()));

    reaches(&desk, "app", "Synced", &[]);
    let said = controller.says("cannot read the resource");
    assert!(controller.entries().iter().any(|entry| entry["name"] == "deep" && entry["message"] == said));
}
