//! Push, install and upgrade with overlays.

use std::process::Command;

use pkg_registry_tests::{Access, Registry, Sandbox, tools};
use serde_json::{Value, json};

use crate::desk::{Desk, PKG, config_map, deployment, finish, project};

/// Pushes the logging package under a version, with one piece of text in its DaemonSet replaced.
fn push_logging(desk: &Desk, version: &str, (from, to): (&str, &str)) {
    let directory = format!("logging-{version}");
    assert!(
        Command::new("cp")
            .arg("-R")
            .arg(project("packages/logging"))
            .arg(desk.path(&directory))
            .status()
            .unwrap()
            .success()
    );
    let template = desk.path(&format!("{directory}/templates/daemonset.yaml"));
    std::fs::write(&template, std::fs::read_to_string(&template).unwrap().replace(from, to)).unwrap();
    desk.run(&format!("pkg push {directory} --version {version}"));
}

fn logging_with_extra_volume() -> Desk {
    let desk = Desk::new();
    push_logging(&desk, "1.2.0", ("", ""));
    std::fs::copy(project("examples/logging/extra-volume.yaml"), desk.path("extra-volume.yaml")).unwrap();
    desk.write("values.yaml", "level: debug");
    desk.run("pkg install logging@1.2 -f values.yaml");
    desk.run("pkg upgrade logging --overlay extra-volume.yaml").has(&["volumes[name=audit]", "restarts its Pods"]);
    desk
}

fn running_pods(desk: &Desk) -> Vec<Value> {
    let pods: Vec<Value> =
        desk.list("v1", "pods").into_iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()).collect();
    assert_eq!(pods.len(), 2);
    pods
}

fn has_audit_volume(pod: &Value) -> bool {
    let has = |list: &Value| list.as_array().unwrap().iter().any(|item| item["name"] == "audit");
    has(&pod["spec"]["volumes"]) && has(&pod["spec"]["containers"][0]["volumeMounts"])
}

#[test]
fn the_story_runs() {
    let namespace = Sandbox::shared().namespace();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(tools::directories().unwrap().into_iter().chain(std::env::split_paths(&inherited)))
        .unwrap();
    let mut story = Command::new(project("examples/logging/story"));
    story
        .arg(format!("{}-story", namespace.name()))
        .env("PATH", path)
        .env("PKG", PKG)
        .env("KUBECONFIG", namespace.kubeconfig());
    let said = finish(story.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap());
    assert_eq!(said.code, Some(0), "{}", said.all());
    said.has(&[
        "is not attached",
        "logging 1.2.0 → 1.2.1",
        "positions,audit",
        "extra-volume.yaml:10",
        "Uninstalled logging",
    ]);
}

#[test]
fn an_overlay_reaches_the_pods_and_survives_an_upgrade_with_no_flags() {
    let desk = logging_with_extra_volume();
    assert!(running_pods(&desk).iter().all(has_audit_volume));

    desk.write("extra-volume.yaml", "edited: since");
    push_logging(&desk, "1.2.1", ("containerPort: 2020", "containerPort: 2021"));
    push_logging(&desk, "1.3.0", ("containerPort: 2020", "containerPort: 2030"));
    desk.run("pkg upgrade logging").has(&["1.2.0 → 1.2.1", "extra-volume.yaml has been edited"]);
    for pod in running_pods(&desk) {
        assert!(has_audit_volume(&pod));
        assert_eq!(pod["spec"]["containers"][0]["ports"][0]["containerPort"], 2021);
    }
    assert_eq!(desk.run("pkg get values logging -o json").json(), json!({"level": "debug"}));
    desk.run("pkg status logging").has(&["extra-volume.yaml (file)", "spec.template.spec.volumes[name=audit]"]);
}

#[test]
fn a_renamed_container_stops_the_upgrade_with_nothing_changed() {
    let desk = logging_with_extra_volume();
    push_logging(&desk, "2.0.0", ("- name: fluent-bit", "- name: shipper"));
    let audit = desk.namespace().audit();
    desk.fails("pkg upgrade logging@2").has(&["extra-volume.yaml:10", "fluent-bit", "shipper"]);
    assert_eq!(audit.writes().len(), 0);
}

#[test]
fn an_overlay_secret_is_pointed_out_attached_read_again_and_missed() {
    let desk = Desk::new();
    let store = |colour: &str| {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mine"}, "stringData": {"patch": config_map("settings", json!({"colour": colour})).to_string()}});
        desk.api().apply(&desk.namespace().path("v1", "secrets/mine"), "test", secret);
    };
    let colour = || desk.get("v1", "configmaps/settings")["data"]["colour"].clone();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"colour": "plain"}))]);
    desk.run("pkg install ./app");

    store("turquoise");
    for command in ["pkg status app", "pkg diff app"] {
        desk.run(command).has(&["the Secret `mine` holds an overlay", "--overlay-secret mine"]);
    }
    desk.run("pkg upgrade app --overlay-secret mine").lacks(&["turquoise"]);
    assert_eq!(colour(), "turquoise");
    desk.run("pkg status app").has(&["mine (secret)", "data.colour"]).lacks(&["not attached"]);

    store("vermilion");
    desk.run("pkg upgrade app").lacks(&["turquoise", "vermilion"]);
    assert_eq!(colour(), "vermilion");

    desk.api().delete(&desk.namespace().path("v1", "secrets/mine"));
    desk.fails("pkg upgrade app").has(&["`mine` does not exist", "--detach mine"]);
    desk.run("pkg upgrade app --detach mine");
    assert_eq!(colour(), "plain");
}

#[test]
fn a_dropped_object_is_pruned_and_a_strangers_with_the_same_labels_is_not() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&config_map("kept", json!({})), &config_map("dropped", json!({}))]);
    desk.run("pkg install ./app");
    let mut stranger = config_map("stranger", json!({}));
    stranger["metadata"]["labels"] = desk.get("v1", "configmaps/dropped")["metadata"]["labels"].clone();
    desk.api().create(&desk.namespace().path("v1", "configmaps"), stranger);

    desk.package("app", "1.1.0", &[&config_map("kept", json!({}))]);
    desk.run("pkg upgrade app ./app").has(&["delete ConfigMap/dropped"]).lacks(&["stranger"]);
    assert_eq!(desk.names("v1", "configmaps"), ["kept", "stranger"]);

    desk.package("app", "1.2.0", &[]);
    desk.fails("pkg upgrade app ./app").has(&["renders no objects"]);
    desk.run("pkg uninstall app");
    assert_eq!(desk.names("v1", "configmaps"), ["stranger"]);
    assert!(desk.names("v1", "secrets").is_empty() && desk.names("coordination.k8s.io/v1", "leases").is_empty());
}

#[test]
fn a_crd_and_its_resource_install_together() {
    let desk = Desk::new();
    let group = format!("{}.example.com", desk.namespace().name());
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"size": {"type": "integer"}}}}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("gears.{group}")},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": "Gear", "plural": "gears"},
                 "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]},
    });
    let gear = |size: Value| json!({"apiVersion": format!("{group}/v1"), "kind": "Gear", "metadata": {"name": "one"}, "spec": {"size": size}});

    // What could not be checked before its CRD existed is checked before anything else is written.
    desk.package("app", "1.0.0", &[&gear(json!("large")), &config_map("early", json!({})), &crd]);
    desk.fails("pkg install ./app").has(&["not verified", "the server refuses Gear/one", "spec.size"]);
    assert!(desk.names("v1", "configmaps").is_empty());

    desk.package("app", "1.0.0", &[&gear(json!(3)), &crd]);
    desk.run("pkg install ./app");
    assert_eq!(desk.get(&format!("{group}/v1"), "gears/one")["spec"]["size"], 3);
    desk.run("pkg uninstall app --delete-data");
    assert!(
        desk.api().get(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gears.{group}")).is_none()
    );
}

#[test]
fn an_unchanged_upgrade_of_a_thousand_objects_writes_nothing_and_asks_little() {
    let desk = Desk::new();
    let maps = (0..990).map(|number| config_map(&format!("map-{number}"), json!({"number": number.to_string()})));
    let objects: Vec<Value> = maps.chain((0..10).map(|number| deployment(&format!("web-{number}"), "web:1"))).collect();
    desk.package("app", "1.0.0", &objects.iter().map(|object| object as &dyn ToString).collect::<Vec<_>>());
    desk.run("pkg push app");
    desk.run("pkg install app");

    let audit = desk.namespace().audit();
    desk.run("pkg upgrade app").has(&["is up to date (revision 1)"]);
    assert_eq!(audit.writes().len(), 0);
    assert!(audit.requests().len() <= 20, "{:#?}", audit.requests());
}

#[test]
fn values_are_remembered_and_amended() {
    let desk = Desk::new();
    let template = "#@ load(\"@ytt:data\", \"data\")\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: #@ data.values";
    let publish = |version: &str, default: &str| {
        desk.package("app", version, &[&template]);
        desk.write("app/values.yaml", format!("a: {default}\nb: {default}\nc: {default}"));
        desk.run("pkg push app");
    };
    let after = |flags: &str| {
        desk.run(&format!("pkg upgrade app {flags}"));
        let data = desk.get("v1", "configmaps/settings")["data"].clone();
        ["a", "b", "c"].map(|key| data[key].as_str().unwrap().to_owned()).join(" ")
    };
    publish("1.0.0", "old");
    desk.write("first.yaml", "a: first");
    desk.write("second.yaml", "b: second");
    desk.run("pkg install app -f first.yaml --set b=set");

    publish("1.1.0", "new");
    publish("2.0.0", "next");
    assert_eq!(after("--reuse-values"), "first set old");
    assert_eq!(after(""), "first set new");
    assert_eq!(after("-f second.yaml"), "new set new");
    assert_eq!(after("--unset b"), "new second new");
    assert_eq!(after("--set a=set"), "set second new");
    assert_eq!(after("--reset-then-reuse-values -f first.yaml"), "first second new");
    assert_eq!(after("--reset-values"), "new new new");

    // A request that changes is recorded even if no object does.
    desk.run("pkg upgrade app --set a=new").has(&["No object changes", "(revision 9)"]);
    desk.fails("pkg install app").has(&["already installed", "pkg upgrade app"]);
}

#[test]
fn a_request_installs_again_and_its_values_keep_their_lines() {
    let desk = Desk::new();
    desk.run("pkg init app");
    desk.run("pkg push app");
    desk.run("pkg install app --set replicas=2");
    let request = desk.run("pkg get request app").stdout;
    desk.run("pkg uninstall app");
    desk.write("request.yaml", &request);
    desk.run("pkg apply -f request.yaml");
    assert_eq!(desk.get("apps/v1", "deployments/app")["spec"]["replicas"], 2);

    desk.write("request.yaml", format!("{request}    image: {{tag: 1.20}}"));
    desk.fails("pkg apply -f request.yaml").has(&[&format!("request.yaml:{}", request.lines().count() + 1), "1.20"]);
}

#[test]
fn push_and_pull_work_through_a_registry_with_a_password() {
    let (desk, registry) = (Desk::offline(), Registry::start(Access::Password).unwrap());
    let host = registry.host();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"a": "1"}))]);
    desk.fails(&format!("pkg push app --registry {host}")).has(&["pkg login"]);
    desk.fails(&format!("pkg login {host} -u {} -p wrong", Registry::USER));

    desk.run(&format!("pkg login {host} -u {} -p {}", Registry::USER, Registry::PASSWORD)).lacks(&[Registry::PASSWORD]);
    desk.run(&format!("pkg push app --registry {host}"));
    desk.run(&format!("pkg pull oci://{host}/app@1 -d pulled"));
    let read = |path: &str| std::fs::read(desk.path(path)).unwrap();
    assert_eq!(read("pulled/templates/all.yaml"), read("app/templates/all.yaml"));

    desk.run(&format!("pkg logout {host}"));
    desk.fails(&format!("pkg versions oci://{host}/app"));
}

#[test]
fn copies_made_by_oras_and_skopeo_install() {
    let desk = Desk::new();
    let home = format!("{}/{}", Sandbox::shared().registry(), desk.namespace().name());
    desk.run("pkg init app");
    desk.run("pkg push app");
    desk.run(&format!("oras cp --from-plain-http --to-plain-http {home}/app:0.1.0 {home}/by-oras:0.1.0"));
    let flags = "--src-tls-verify=false --dest-tls-verify=false";
    desk.run(&format!(
        "skopeo --insecure-policy copy {flags} docker://{home}/app:0.1.0 docker://{home}/by-skopeo:0.1.0"
    ));
    for name in ["by-oras", "by-skopeo"] {
        desk.run(&format!("pkg install {name} {name}@0.1"));
    }
    assert_eq!(desk.names("apps/v1", "deployments"), ["by-oras", "by-skopeo"]);
}

#[test]
fn the_web_app_installs_in_each_profile() {
    let (desk, package) = (Desk::new(), project("packages/webapp").display().to_string());
    desk.fails(&format!("pkg install {package}")).has(&["password"]);
    for (name, profile) in [("plain", ""), ("prod", "--profile prod")] {
        desk.run(&format!("pkg install {name} {package} --set database.password=correct-horse {profile}"))
            .lacks(&["correct-horse"]);
        desk.run(&format!("pkg diff {name} --detailed-exitcode"));
        assert_eq!(desk.run(&format!("pkg status {name} -o json")).json()["healthy"], true);
    }
}
