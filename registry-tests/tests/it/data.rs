//! Claims outlive the objects that own them, and go only when `--delete-data` says so.

use pkg_registry_tests::eventually;
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{
    CRDS, Cleanup, UPGRADE, annotated, claim, claims, crd, deploy, object, own_group, refused, secret, stage,
    stateful_set, uid, with,
};

fn settings() -> Value {
    config_map("settings", json!({}))
}

fn owners(desk: &Desk, claim: &str) -> Vec<Value> {
    let claim = desk.get("v1", &format!("persistentvolumeclaims/{claim}"));
    claim["metadata"]["ownerReferences"].as_array().cloned().unwrap_or_default()
}

fn owned_by(object: Value, owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"]});
    with(object, "metadata.ownerReferences", json!([reference]))
}

fn deploy_set(desk: &Desk, policy: &str) {
    deploy(desk, &[settings(), stateful_set("db", policy)], "");
    eventually("the claim's owner", || (policy == "Retain" || !owners(desk, "data-db-0").is_empty()).then_some(()));
}

/// The command in backticks that a plan gives for deleting what it keeps.
fn advice(output: &str) -> &str {
    output.split('`').find(|words| words.starts_with("pkg ")).expect("no command is given")
}

#[test]
fn a_stateful_sets_claims_stay_and_the_advice_deletes_them() {
    for (policy, command) in [("Delete", UPGRADE), ("Delete", "pkg uninstall app"), ("Retain", "pkg uninstall app")] {
        let desk = Desk::restricted();
        deploy_set(&desk, policy);
        stage(&desk, &[settings()]);
        let said = desk.run(command);
        said.has(&["delete StatefulSet/db", "keep PersistentVolumeClaim/data-db-0"]);
        assert!(desk.names("apps/v1", "statefulsets").is_empty());
        assert_eq!((claims(&desk), owners(&desk, "data-db-0")), (vec!["data-db-0".to_owned()], Vec::new()));

        desk.run(advice(&said.stdout)).has(&["delete PersistentVolumeClaim/data-db-0"]);
        assert!(claims(&desk).is_empty());
    }
}

#[test]
fn delete_data_takes_the_releases_claims_and_no_others() {
    let desk = Desk::new();
    let create = |claim: Value| desk.api().create(&desk.namespace().path("v1", "persistentvolumeclaims"), claim);
    let three = with(stateful_set("db", "Retain"), "spec.replicas", json!(2));
    deploy(&desk, &[three.clone(), claim("early", "any"), claim("shared", "any")], "--no-wait");
    deploy(&desk, &[three], "").has(&["keep PersistentVolumeClaim/early"]);
    desk.run("kubectl annotate pvc data-db-1 pkg/keep=true");
    let labels = desk.get("v1", "persistentvolumeclaims/early")["metadata"]["labels"].clone();
    create(with(claim("copy", "any"), "metadata.labels", labels));
    create(claim("data-db-7", "any"));
    let volumes = json!([{"name": "it", "persistentVolumeClaim": {"claimName": "shared"}}]);
    let reader =
        object("v1", "Pod", "reader", json!({"volumes": volumes, "containers": [{"name": "a", "image": "a:1"}]}));
    desk.api().create(&desk.namespace().path("v1", "pods"), reader);

    desk.run("pkg uninstall app --delete-data").has(&["marked to be kept", "Pod/reader still uses it"]);
    assert_eq!(claims(&desk), ["copy", "data-db-1", "data-db-7", "shared"]);
}

#[test]
fn claims_that_the_release_uses_again_are_not_deleted() {
    let desk = Desk::new();
    let volumes = json!([{"name": "it", "persistentVolumeClaim": {"claimName": "files"}}]);
    let web = with(deployment("web", "web:1"), "spec.template.spec.volumes", volumes);
    deploy_set(&desk, "Retain");
    desk.run("pkg uninstall app");
    deploy(&desk, &[stateful_set("db", "Retain"), web.clone(), claim("files", "any")], "--no-wait");
    deploy(&desk, &[stateful_set("db", "Retain"), web], "--no-wait --delete-data").has(&["still uses it"]);
    assert_eq!(claims(&desk), ["data-db-0", "files"]);
}

#[test]
fn a_stateful_set_is_recreated_around_its_claims() {
    let desk = Desk::new();
    deploy_set(&desk, "Delete");
    let first = uid(&desk, "v1", "persistentvolumeclaims/data-db-0");
    let renamed = with(stateful_set("db", "Delete"), "spec.serviceName", json!("new"));
    deploy(&desk, &[settings(), renamed], "--recreate").has(&["1 to recreate"]);
    assert_eq!((claims(&desk).len(), uid(&desk, "v1", "persistentvolumeclaims/data-db-0")), (1, first));
}

#[test]
fn scaling_down_deletes_claims_only_on_request() {
    let desk = Desk::new();
    let set = |replicas: u32| {
        let policy = "spec.persistentVolumeClaimRetentionPolicy.whenScaled";
        with(with(stateful_set("db", "Retain"), policy, json!("Delete")), "spec.replicas", json!(replicas))
    };
    deploy(&desk, &[set(2)], "");
    stage(&desk, &[set(1)]);
    refused(&desk, UPGRADE).has(&["cannot be scaled down", "data-db-1", "--delete-data"]).lacks(&["data-db-0"]);
    stage(&desk, &[with(set(2), "spec.ordinals.start", json!(1))]);
    refused(&desk, UPGRADE).has(&["data-db-0"]).lacks(&["data-db-1"]);
    deploy(&desk, &[set(1)], "--delete-data");
}

#[test]
fn a_policy_that_someone_else_set_counts_and_a_rollback_keeps_the_replicas() {
    let desk = Desk::new();
    let objects = |replicas: u32| {
        let mut set = with(stateful_set("db", "Retain"), "spec.replicas", json!(replicas));
        set["spec"].as_object_mut().unwrap().remove("persistentVolumeClaimRetentionPolicy");
        [set, config_map("settings", json!({"size": replicas.to_string()}))]
    };
    deploy(&desk, &objects(1), "");
    deploy(&desk, &objects(2), "");
    desk.run(
        r#"kubectl patch sts db -p '{"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}}'"#,
    );
    stage(&desk, &objects(1));
    refused(&desk, UPGRADE).has(&["cannot be scaled down", "data-db-1"]);

    desk.run("pkg rollback app").has(&["keeps its replicas"]);
    assert_eq!(desk.get("apps/v1", "statefulsets/db")["spec"]["replicas"], 2);
    assert_eq!(desk.get("v1", "configmaps/settings")["data"]["size"], "1");
}

#[test]
fn the_advice_after_a_rollback_stays_on_the_restored_revision() {
    let desk = Desk::new();
    deploy(&desk, &[settings()], "");
    deploy(&desk, &[config_map("later", json!({})), claim("data", "any")], "--no-wait");
    desk.run(advice(&desk.run("pkg rollback app").stdout));
    assert_eq!((desk.names("v1", "configmaps"), claims(&desk).len()), (vec!["settings".to_owned()], 0));
}

#[test]
fn a_kept_claim_that_another_stateful_set_has_taken_up_is_not_deleted() {
    let desk = Desk::new();
    deploy_set(&desk, "Retain");
    desk.run("pkg uninstall app");
    let idle = with(stateful_set("db", "Retain"), "spec.replicas", json!(0));
    desk.api().create(&desk.namespace().path("apps/v1", "statefulsets"), idle);
    desk.run("pkg uninstall app --delete-data").has(&["StatefulSet/db still uses it"]);
    assert_eq!(claims(&desk), ["data-db-0"]);
}

#[test]
fn an_operators_claims_stay_with_their_password() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let (api_version, definition) = (format!("{group}/v1"), crd(&group, "Database", &["v1"]));
    let _cleanup = Cleanup(desk.api(), format!("{CRDS}/databases.{group}"));
    deploy(&desk, &[definition, object(&api_version, "Database", "db", json!({}))], "--no-wait");
    let database = desk.get(&api_version, "databases/db");
    let login = owned_by(secret("login", json!({"word": "open sesame"})), &database);
    desk.api().create(&desk.namespace().path("v1", "secrets"), login);
    desk.api()
        .create(&desk.namespace().path("apps/v1", "statefulsets"), owned_by(stateful_set("db", "Retain"), &database));
    eventually("the claim", || claims(&desk).pop());

    desk.run("pkg uninstall app").has(&["keep PersistentVolumeClaim/data-db-0", "keep Secret/login"]);
    eventually("the garbage collector", || desk.names("apps/v1", "statefulsets").is_empty().then_some(()));
    assert_eq!(desk.names("v1", "secrets"), ["login"]);
    desk.run("pkg uninstall app --delete-data");
    assert!(claims(&desk).is_empty() && desk.names("v1", "secrets").is_empty());
}

#[test]
fn a_custom_resources_claims_stay_however_it_owns_them() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let (api_version, definition) = (format!("{group}/v1"), crd(&group, "Database", &["v1"]));
    let _cleanup = Cleanup(desk.api(), format!("{CRDS}/databases.{group}"));
    let database = |name: &str| object(&api_version, "Database", name, json!({}));
    let guarded = with(database("guarded"), "metadata.finalizers", json!(["example.com/cleanup"]));
    deploy(&desk, &[definition.clone(), settings(), database("plain"), guarded], "--no-wait");
    for name in ["plain", "guarded"] {
        let claim = owned_by(claim(name, "any"), &desk.get(&api_version, &format!("databases/{name}")));
        desk.api().create(&desk.namespace().path("v1", "persistentvolumeclaims"), claim);
    }
    let set = owned_by(stateful_set("db", "Delete"), &desk.get(&api_version, "databases/plain"));
    desk.api().create(&desk.namespace().path("apps/v1", "statefulsets"), set);
    eventually("the claim's owner", || owners(&desk, "data-db-0").pop());

    deploy(&desk, &[definition, settings()], "").has(&[
        "delete Database/plain",
        "keep PersistentVolumeClaim/plain",
        "keep PersistentVolumeClaim/data-db-0",
        "keep Database/guarded (its operator may delete PersistentVolumeClaim/guarded",
    ]);
    assert_eq!(desk.names(&api_version, "databases"), ["guarded"]);
    eventually("the garbage collector", || desk.names("apps/v1", "statefulsets").is_empty().then_some(()));
    assert_eq!(claims(&desk), ["data-db-0", "guarded", "plain"]);
    assert!(owners(&desk, "plain").is_empty());

    refused(&desk, "pkg uninstall app").has(&["Database/guarded cannot be deleted", "--delete-data"]);
    desk.run(r#"kubectl patch databases.GROUP guarded --type merge -p '{"metadata": {"finalizers": []}}'"#.replace("GROUP", &group).as_str());
    desk.run("pkg uninstall app --delete-data");
    assert!(claims(&desk).is_empty());
}

#[test]
fn who_may_not_list_claims_does_not_delete_what_could_own_some() {
    let mut desk = Desk::new();
    deploy_set(&desk, "Delete");
    let proxy = desk.namespace().proxy(|seen| match seen.path.ends_with("/persistentvolumeclaims") {
        true => pkg_registry_tests::Fault::Answer(403, Vec::new(), Vec::new()),
        false => pkg_registry_tests::Fault::Pass,
    });
    desk.set_variable("KUBECONFIG", proxy.kubeconfig().display());
    deploy(&desk, &[config_map("other", json!({}))], "").has(&["keep StatefulSet/db", "you may not list the claims"]);
    assert_eq!((desk.names("v1", "configmaps"), claims(&desk).len()), (vec!["other".to_owned()], 1));
}

#[test]
fn a_mark_on_the_live_object_stops_its_recreation() {
    let desk = Desk::new();
    let frozen = |mode: &str| with(config_map("frozen", json!({"mode": mode})), "immutable", json!(true));
    deploy(&desk, &[frozen("calm")], "");
    desk.run("kubectl annotate configmap frozen pkg/keep=true");
    stage(&desk, &[annotated(frozen("busy"), "pkg/recreate", "if-needed")]);
    refused(&desk, &format!("{UPGRADE} --recreate")).has(&["marked to be kept"]);
}

#[test]
fn a_crd_is_not_narrowed_under_objects_that_store_its_field() {
    let (desk, stranger) = (Desk::new(), Desk::new());
    let group = own_group(&desk);
    let (path, api_version) = (format!("{CRDS}/widgets.{group}"), format!("{group}/v1"));
    let _cleanup = Cleanup(desk.api(), path.clone());
    let definition = |fields: &[&str]| {
        let properties: Value = fields.iter().map(|field| (*field, json!({"type": "string"}))).collect();
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}});
        with(crd(&group, "Widget", &["v1"]), "spec.versions.0.schema.openAPIV3Schema", schema)
    };
    let mode = |mode: &str| config_map("settings", json!({"mode": mode}));
    let field_count = || {
        let spec =
            desk.api().get(&path).unwrap()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"].clone();
        spec["spec"]["properties"].as_object().unwrap().len()
    };
    deploy(&desk, &[definition(&["size"]), mode("one")], "");
    deploy(&desk, &[definition(&["size", "colour"]), mode("two")], "");
    desk.run("pkg rollback app");
    assert_eq!(field_count(), 1, "nobody stores the field");

    deploy(&desk, &[definition(&["size", "colour"]), mode("two")], "");
    eventually("the field to be stored", || {
        let widget = object(&api_version, "Widget", "theirs", json!({"colour": "red"}));
        stranger.write("widget.json", widget);
        crate::desk::finish(stranger.start("kubectl apply -f widget.json")).code.filter(|code| *code == 0)
    });
    stage(&desk, &[definition(&["size"]), mode("three")]);
    refused(&desk, UPGRADE).has(&["Widget/theirs", "`spec.colour`", "--downgrade-crds"]);
    desk.run("pkg rollback app").has(&["is left as it is", "`spec.colour`"]);
    assert_eq!((field_count(), &desk.get("v1", "configmaps/settings")["data"]["mode"]), (2, &json!("one")));
    desk.run("pkg upgrade app").has(&["up to date"]);
    desk.run("pkg upgrade app --downgrade-crds");
    assert_eq!(field_count(), 1);
}
