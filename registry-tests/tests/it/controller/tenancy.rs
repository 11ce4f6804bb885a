//! The controller here may do anything, and a Release gets only what its service account may.

use std::net::TcpListener;

use pkg_document::FileSet;
use pkg_registry_tests::{Fault, Proxy, Sandbox, eventually};
use serde_json::json;

use super::{
    Controller, attach, keeps_to_itself, level, publish, publish_chart, pushed, reaches, release, settings, tenant,
};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::with;

#[test]
fn a_release_needs_a_service_account_and_has_only_its_rights() {
    let (desk, other) = (tenant(), Desk::new());
    let (home, elsewhere) = (desk.namespace().name(), other.namespace().name());
    attach(&other, "Secret", "theirs", "token: hunter2");
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    let far = with(config_map("far", json!({})), "metadata.namespace", json!(elsewhere));
    publish(&desk, "far", "1.0.0", &[config_map("near", json!({})), far]);
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "more"}, "spec": {}});
    publish(&desk, "quota", "1.0.0", &[quota]);
    let lookup = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: seen}}\ndata:\n  \
         it: {{{{ lookup \"v1\" \"Secret\" \"{elsewhere}\" \"theirs\" | toJson | quote }}}}"
    );
    publish_chart(&desk, "lookup", &[&lookup]);
    let controller = Controller::start(&desk, "");

    let account = format!("system:serviceaccount:{home}:deployer");
    let mut statuses = Vec::new();
    for (name, spec, words) in [
        ("app", json!({"serviceAccountName": null}), "`serviceAccountName` must be given"),
        ("app", json!({"serviceAccountName": "nobody"}), "`nobody` does not exist"),
        ("app", json!({"serviceAccountName": format!("{elsewhere}:default")}), "not a service account's name"),
        ("app", json!({"serviceAccountName": "default"}), "forbidden"),
        ("app", json!({"valuesFrom": [{"secret": "theirs"}]}), "`theirs` does not exist"),
        ("app", json!({"overlays": [{"secret": format!("{elsewhere}/theirs")}]}), "in the release's namespace"),
        ("app", json!({"credentialsFrom": [{"secret": "../theirs"}]}), "in the release's namespace"),
        ("app", json!({"dependsOn": [{"name": "any", "namespace": elsewhere}]}), account.as_str()),
        ("far", json!({}), account.as_str()),
        ("quota", json!({}), "ResourceQuota"),
        ("lookup", json!({}), account.as_str()),
    ] {
        release(&desk, name, spec);
        statuses.push(reaches(&desk, name, "Failed", &[words]));
    }
    for (place, plural) in [(&desk, "configmaps"), (&desk, "resourcequotas"), (&other, "configmaps")] {
        assert_eq!(place.names("v1", plural), Vec::<String>::new());
    }
    keeps_to_itself(&desk, &controller, &statuses, "hunter2");

    release(&desk, "app", json!({}));
    reaches(&desk, "app", "Synced", &[]);
}

#[test]
fn no_reference_reaches_a_file_of_the_machine() {
    const NO_FILE: &str = "reads no file of its own machine";
    let desk = tenant();
    desk.package("app", "1.0.0", &[&settings("info")]);
    let (directory, registry) = (desk.path("app").display().to_string(), desk.path("registry").display().to_string());
    desk.run(&format!("pkg push app --registry oci://{registry}"));
    let _controller = Controller::start(&desk, "");

    for (spec, words) in [
        (json!({"package": "./app"}), NO_FILE),
        (json!({"package": directory}), NO_FILE),
        (json!({"package": format!("{directory}/templates/all.yaml")}), NO_FILE),
        (json!({"package": format!("{directory}.tgz")}), NO_FILE),
        (json!({"package": format!("git+file://{directory}")}), NO_FILE),
        (json!({"package": format!("oci://{registry}/app@1")}), NO_FILE),
        (json!({"package": format!("file://{directory}")}), "file://"),
        (json!({"package": "app@1", "repository": format!("file://{registry}")}), "file://"),
    ] {
        release(&desk, "app", spec);
        reaches(&desk, "app", "Failed", &[words]);
    }

    // Nor does one inside a package.
    let file = format!("{directory}/templates/all.yaml");
    let sourcing = |source: String| json!({"apiVersion": super::API, "kind": "Package", "name": "app", "version": "1.0.0", "sources": [source]});
    for (name, content, words) in [
        ("kustomization.yaml", json!({"resources": [file]}), "is absolute"),
        ("kustomization.yaml", json!({"resources": ["../app/templates/all.yaml"]}), "../app"),
        ("package.yaml", sourcing(directory.clone()), "inside the package"),
        ("package.yaml", sourcing(format!("oci://{registry}/app@1")), "not in the package's archive"),
    ] {
        let mut files = FileSet::new("");
        files.insert(name, content.to_string().into_bytes());
        let archive = pkg_bundle::pack(&files).unwrap();
        let server = Proxy::new(Sandbox::shared().registry(), move |_| Fault::Answer(200, Vec::new(), archive.clone()));
        release(&desk, "app", json!({"package": format!("http://{}/app.tgz", server.host())}));
        reaches(&desk, "app", "Failed", &[words]);
    }
    assert!(level(&desk).is_null());
}

#[test]
fn a_hung_rollout_a_silent_registry_and_a_runaway_template_do_not_stall_a_neighbour() {
    let desk = tenant();
    publish(&desk, "hung", "1.0.0", &[deployment("web", "web:never-ready")]);
    let spin = "#@ for a in range(1000000):\n#@ for b in range(1000000):\n#@ x = a\n#@ end\n#@ end\n---";
    desk.package("spin", "1.0.0", &[&format!("{spin}\n{}", config_map("spun", json!({})))]);
    desk.run("pkg push spin");
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    let _controller = Controller::start(&desk, "--concurrency 1");

    release(&desk, "hung", json!({"timeout": "1h"}));
    reaches(&desk, "hung", "Syncing", &["waiting for Deployment/web"]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    silent.set_nonblocking(true).unwrap();
    let package = format!("oci://{}/app@1", silent.local_addr().unwrap());
    release(&desk, "silent", json!({"package": package, "timeout": "1h"}));
    let _unanswered = eventually("the controller to call", || silent.accept().ok());
    release(&desk, "spin", json!({"package": pushed(&desk, "spin@1")}));
    release(&desk, "app", json!({}));

    reaches(&desk, "app", "Synced", &[]);
    reaches(&desk, "hung", "Syncing", &[]);
    reaches(&desk, "spin", "Failed", &["does this loop end?"]);
}
