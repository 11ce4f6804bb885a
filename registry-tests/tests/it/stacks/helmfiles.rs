//! Deploying a helmfile. How one is read is tested in its own crate.

use std::os::unix::fs::PermissionsExt;

use pkg_registry_tests::Sandbox;
use serde_json::json;

use super::encrypted::{encrypt, with_key};
use super::{ECHO, chart, maps, results, word};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{pods, refused};

#[test]
fn helms_releases_are_taken_over_as_the_plan_showed() {
    let desk = Desk::new();
    let spare = format!("{{{{ if .Values.spare }}}}{}{{{{ end }}}}", config_map("spare", json!({"word": "one"})));
    chart(&desk, "app", &format!("{ECHO}\n---\n{}\n---\n{spare}", deployment("web", "web:1")));
    chart(&desk, "echo", ECHO);
    desk.run("helm install app ./app --set word=old,spare=true --wait");
    desk.run("helm install gone ./echo");
    let before = pods(&desk, 1);
    desk.write("helmfile.yaml", "releases:\n- {name: app, chart: ./app, values: [{word: new}]}\n- {name: gone, chart: ./echo, installed: false}");
    desk.run("pkg status .").has(&["Helm has it"]);
    refused(&desk, "pkg apply .").has(&["Helm has installed", "--adopt"]);
    let audit = desk.namespace().audit();
    let shown = desk.run("pkg diff . --adopt");
    shown.has(&["update ConfigMap/app", "delete ConfigMap/spare", "delete ConfigMap/gone"]).lacks(&["Deployment/web"]);
    assert!(audit.writes().is_empty(), "{:?}", audit.writes());
    assert_eq!(results(&desk.run("pkg apply . --adopt -o json")), ["app upgraded", "gone uninstalled"]);
    assert_eq!((maps(&desk), word(&desk, "app"), pods(&desk, 1)), (vec!["app".to_owned()], json!("new"), before));
    assert_eq!(desk.run("helm list --short").stdout.trim(), "");
    desk.run("pkg diff . --detailed-exitcode");
}

#[test]
fn conditions_contexts_and_charts_from_a_registry() {
    let desk = Desk::new();
    chart(&desk, "echo", ECHO);
    desk.run("pkg push ./echo");
    let helmfile = |on: bool, context: &str| {
        let registry = format!("{}/{}", Sandbox::shared().registry(), desk.namespace().name());
        desk.write(
            "helmfile.yaml",
            format!(
                "
            values: [{{extra: {{enabled: {on}}}}}]
            repositories: [{{name: ours, url: '{registry}', oci: true}}]
            releases:
            - {{name: app, chart: ours/echo, version: ^1}}
            - {{name: extra, chart: ./echo, condition: extra.enabled}}
            {context}"
            ),
        );
    };
    helmfile(true, "- {name: far, chart: ./echo, kubeContext: elsewhere}");
    refused(&desk, "pkg apply ./helmfile.yaml").has(&["`elsewhere`", "--context"]);
    let here = desk.run("kubectl config current-context").stdout;
    desk.run(&format!("pkg apply ./helmfile.yaml --stack shop --context {}", here.trim())).has(&["`far` is left out"]);
    helmfile(true, "");
    let text = std::fs::read_to_string(desk.path("helmfile.yaml")).unwrap();
    desk.write("helmfile.yaml", text.replace("condition: extra.enabled", "kubeContext: other-name"));
    desk.run(&format!("pkg apply ./helmfile.yaml --stack shop --prune --context {}", here.trim()));
    helmfile(false, "");
    desk.run("pkg apply ./helmfile.yaml --stack shop --prune");
    assert_eq!(maps(&desk), ["app", "extra"]);
    desk.run("pkg uninstall ./helmfile.yaml");
    assert_eq!(maps(&desk), ["extra"]);
}

#[test]
fn secrets_stay_hidden_and_patches_stay_with_the_release() {
    let desk = with_key(Desk::new());
    chart(&desk, "echo", ECHO);
    encrypt(&desk, "secrets.yaml", "password: correct-horse", "");
    desk.write(
        "helmfile.yaml.gotmpl",
        r#"
        environments: {default: {secrets: [secrets.yaml]}}
        ---
        releases:
        - name: app
          chart: ./echo
          description: {{ .Values.password }}
          values: [{word: {{ .Values.password | upper }}}]
          strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {patched: "yes"}}]"#,
    );
    for command in [
        "diff .",
        "apply .",
        "diff .",
        "upgrade app --set other=1",
        "explain app configmap/app",
        "get request app",
        "history app",
    ] {
        desk.run(&format!("pkg {command}")).lacks(&["correct-horse", "CORRECT-HORSE"]);
    }
    assert_eq!(desk.get("v1", "configmaps/app")["data"], json!({"word": "CORRECT-HORSE", "patched": "yes"}));
    desk.write("request.yaml", desk.run("pkg get request app").stdout);
    refused(&desk, "pkg apply -f request.yaml").has(&["made of secrets"]);
    desk.run("pkg upgrade app --detach helmfile").lacks(&["CORRECT-HORSE"]);
    assert_eq!(desk.get("v1", "configmaps/app")["data"], json!({"word": "CORRECT-HORSE"}));
}

#[test]
fn programs_run_only_when_allowed_and_each_at_its_event() {
    let desk = Desk::new();
    chart(&desk, "echo", ECHO);
    desk.write("shout", "#!/bin/sh\nsed s/quiet/LOUD/");
    std::fs::set_permissions(desk.path("shout"), std::fs::Permissions::from_mode(0o755)).unwrap();
    desk.write(
        "helmfile.yaml",
        r#"
        releases:
        - name: app
          chart: ./echo
          values: [{word: quiet}]
          postRenderer: ./shout
          hooks:
          - events: [prepare, preapply, presync, postsync, preuninstall, postuninstall, cleanup]
            command: sh
            args: [-c, "printf '{{ .Event.Name }} ' >> log"]"#,
    );
    let events = |line: &str| {
        desk.run(&format!("pkg {line} . --allow-exec"));
        let log = std::fs::read_to_string(desk.path("log")).unwrap();
        std::fs::remove_file(desk.path("log")).unwrap();
        log
    };
    refused(&desk, "pkg apply .").has(&["--allow-exec"]);
    assert_eq!(events("diff"), "prepare cleanup ");
    assert_eq!(events("apply"), "prepare preapply presync postsync cleanup ");
    assert_eq!(word(&desk, "app"), "LOUD");
    assert_eq!(events("apply"), "prepare preapply cleanup ");
    refused(&desk, "pkg upgrade app").has(&["the program `./shout`"]);
    assert_eq!(events("uninstall"), "presync preuninstall postuninstall postsync cleanup ");
}
