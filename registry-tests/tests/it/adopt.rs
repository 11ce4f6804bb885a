//! Taking over releases that the real Helm installed.

use pkg_registry_tests::Fault;
use serde_json::{Value, json};

use crate::charts::desk;
use crate::desk::{Desk, config_map, deployment, finish};
use crate::scene::{annotated, secret, with};

const SETTINGS: &str = "
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
    data:
      size: {{ .Values.size | quote }}
      {{- if .Values.legacy }}
      legacy: kept
      {{- end }}
";

/// The chart `./app`. Version 2 drops a field and an object.
fn chart(desk: &Desk, major: u32) {
    desk.write("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: {major}.0.0"));
    desk.write("app/values.yaml", format!("size: 1\nlegacy: {}", major == 1));
    desk.write("app/templates/settings.yaml", SETTINGS);
    desk.write("app/templates/web.yaml", deployment("web", "web:1"));
    let goes = config_map("goes", json!({"a": "1"})).to_string();
    desk.write("app/templates/goes.yaml", if major == 1 { goes.as_str() } else { "" });
}

fn installed(flags: &str) -> Desk {
    let desk = desk();
    chart(&desk, 1);
    desk.run(&format!("helm install app ./app --set size=3 {flags}"));
    desk
}

fn settings(desk: &Desk) -> Value {
    desk.get("v1", "configmaps/settings")["data"].clone()
}

fn web(desk: &Desk) -> Value {
    desk.get("apps/v1", "deployments/web")
}

#[test]
fn values_history_and_fields_are_taken_however_helm_applied() {
    for flags in ["--server-side=true", "--server-side=false"] {
        let desk = installed(flags);
        desk.run("helm upgrade app ./app --set size=4");
        let spec = web(&desk)["spec"].clone();
        desk.run("pkg adopt app -y").has(&["Deployment/web", "revision 2"]);
        assert!(!web(&desk)["metadata"].to_string().to_lowercase().contains("helm"), "{}", web(&desk));
        desk.run("pkg history app").has(&["superseded", "deployed"]);
        desk.run("pkg diff app ./app --detailed-exitcode");
        desk.fails("pkg upgrade app").has(&["pkg upgrade app PACKAGE"]);
        desk.fails("helm uninstall app").has(&["not found"]);

        chart(&desk, 2);
        desk.run("pkg upgrade app ./app");
        assert_eq!(settings(&desk), json!({"size": "4"}));
        assert_eq!(desk.names("v1", "configmaps"), ["settings"]);
        assert_eq!(web(&desk)["spec"], spec);

        desk.run("pkg rollback app 1");
        assert_eq!(settings(&desk), json!({"size": "3", "legacy": "kept"}));
        desk.run("pkg uninstall app");
        assert!(desk.names("v1", "secrets").is_empty() && desk.names("v1", "configmaps").is_empty());
    }
}

#[test]
fn a_change_made_by_hand_is_left_alone() {
    let desk = installed("");
    desk.run("kubectl set image deployment/web app=web:hotfix");
    let spec = web(&desk)["spec"].clone();
    desk.run("pkg adopt app");
    assert_eq!(web(&desk)["spec"], spec);
    desk.exits(2, "pkg diff app ./app --detailed-exitcode").has(&["web:hotfix"]);
}

#[test]
fn a_dry_run_and_a_refusal_leave_the_release_to_helm() {
    let desk = installed("");
    desk.run("pkg adopt app --dry-run").has(&["ConfigMap/goes", "sh.helm.release.v1.app.v1"]);
    desk.fails("pkg adopt other").has(&["Helm has no release `other`"]);
    desk.run("kubectl label secret sh.helm.release.v1.app.v1 status=pending-upgrade --overwrite");
    desk.fails("pkg adopt app").has(&["pending-upgrade", "helm rollback app"]);
    assert_eq!(desk.names("v1", "secrets"), ["sh.helm.release.v1.app.v1"]);
    assert_eq!(web(&desk)["metadata"]["labels"], json!({"app.kubernetes.io/managed-by": "Helm"}));
}

#[test]
fn an_adoption_that_stops_at_any_write_is_finished_by_another() {
    for allowed in 0.. {
        let desk = installed("");
        desk.run("helm upgrade app ./app --set size=4");
        let mut writes = 0;
        let proxy = desk.namespace().proxy(move |seen| {
            let counts = seen.is_write && !seen.path.contains("/leases");
            writes += usize::from(counts);
            if counts && writes > allowed { Fault::Answer(403, Vec::new(), Vec::new()) } else { Fault::Pass }
        });
        let line = format!("pkg adopt app --kubeconfig {}", proxy.kubeconfig().display());
        let was_whole = finish(desk.start(&line)).code == Some(0);

        desk.run("pkg adopt app");
        desk.fails("helm uninstall app");
        chart(&desk, 2);
        desk.run("pkg upgrade app ./app --no-wait");
        assert_eq!(settings(&desk), json!({"size": "4"}), "after {allowed} writes");
        assert_eq!(desk.names("v1", "configmaps"), ["settings"], "after {allowed} writes");
        if was_whole {
            assert!(allowed > 0);
            break;
        }
    }
}

#[test]
fn a_release_goes_wholly_back_to_helm_however_that_applied() {
    for flags in ["--server-side=true", "--server-side=false"] {
        let desk = installed(flags);
        desk.run("pkg adopt app");
        desk.run("pkg upgrade app ./app --set size=4");
        let spec = web(&desk)["spec"].clone();
        desk.run("pkg adopt app --undo").has(&["revision 2"]);
        assert!(!web(&desk)["metadata"].to_string().contains("pkg"), "{}", web(&desk));
        assert_eq!(desk.run("helm get values app -o json").json(), json!({"size": 4}));
        desk.fails("pkg status app");

        chart(&desk, 2);
        desk.run("helm upgrade app ./app --set size=5");
        assert_eq!((settings(&desk), &web(&desk)["spec"]), (json!({"size": "5"}), &spec));
        desk.run("helm rollback app 2");
        desk.run("helm uninstall app");
        assert!(desk.names("v1", "configmaps").is_empty() && desk.names("v1", "secrets").is_empty());
    }
}

#[test]
fn a_checksum_of_a_generated_password_holds_still_after_an_adoption_and_after_a_change() {
    for lines in [&["helm install app ./app", "pkg adopt app"][..], &["pkg install ./app"]] {
        let desk = desk();
        chart(&desk, 1);
        let sum = json!({"checksum": "{{ include (print .Template.BasePath `/login.yaml`) . | sha256sum }}"});
        desk.write(
            "app/templates/web.yaml",
            with(deployment("web", "web:1"), "spec.template.metadata.annotations", sum),
        );
        desk.write("app/templates/login.yaml", secret("login", json!({"word": "{{ randAlpha 12 }}"})));
        lines.iter().for_each(|line| _ = desk.run(line));
        let first = web(&desk)["spec"].clone();
        desk.run("pkg upgrade app ./app");
        desk.run("pkg upgrade app --set size=2");
        assert_eq!(web(&desk)["spec"], first, "{lines:?}");
        desk.run("pkg upgrade app --regenerate");
        assert_ne!(web(&desk)["spec"], first);
    }
}

#[test]
fn slips_that_helm_3_lets_pass_are_left_out_with_a_warning() {
    let desk = desk();
    chart(&desk, 1);
    let aliases = ["db", "cache"].map(|name| json!({"ip": "192.0.2.7", "hostnames": [name]}));
    let slipped = with(deployment("web", "web:1"), "spec.template.spec.hostAliases", json!(aliases));
    desk.write("app/templates/web.yaml", with(slipped, "spec.template.spec.containers.0.privileged", json!(false)));
    let hook = annotated(with(config_map("hook", json!({})), "colour", json!("red")), "helm.sh/hook", "pre-install");
    desk.write("app/templates/hook.yaml", hook);
    desk.fails("pkg install ./app").has(&["privileged", "nothing was changed"]);
    desk.run("pkg install ./app --helm-version 3").has(&["privileged` of Deployment/web is left out", "`colour`"]);
    assert_eq!(web(&desk)["spec"]["template"]["spec"]["hostAliases"][0]["hostnames"], json!(["db", "cache"]));
    desk.run("pkg upgrade app").has(&["up to date"]);
}

#[test]
fn a_password_that_changes_in_the_first_upgrade_restarts_the_pods() {
    let desk = desk();
    chart(&desk, 1);
    let sum = json!({"checksum/secret": "{{ .Values.word | sha256sum }}"});
    desk.write("app/templates/web.yaml", with(deployment("web", "web:1"), "spec.template.metadata.annotations", sum));
    desk.run("helm install app ./app --set word=first");
    desk.run("pkg adopt app");
    desk.run("pkg upgrade app ./app --set word=second").has(&["restarts its Pods"]);
}
