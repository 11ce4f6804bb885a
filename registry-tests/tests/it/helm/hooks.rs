//! Hooks run at their events, in order, and are cleared away as they ask.

use serde_json::{Value, json};

use super::{chart, seen, showing};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{annotated, claim, refused, uid};

fn job(name: &str, events: &str, image: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "run", "image": image}]});
    let metadata = json!({"name": name, "annotations": {"helm.sh/hook": events}});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"backoffLimit": 0, "template": {"spec": pod}}})
}

fn with(mut object: Value, annotation: &str, value: &str) -> Value {
    object["metadata"]["annotations"][format!("helm.sh/{annotation}")] = value.into();
    object
}

#[test]
fn hooks_run_by_event_and_weight() {
    let desk = Desk::new();
    let first =
        with(with(job("z-first", "pre-install", "job"), "hook-weight", "-5"), "hook-delete-policy", "hook-succeeded");
    let mut unnamed = job("", "post-install,post-upgrade", "job");
    unnamed["metadata"]["generateName"] = "report-".into();
    unnamed["metadata"].as_object_mut().unwrap().remove("name");
    let (second, twin) = (job("second", "pre-install", "job"), job("second", "pre-delete", "farewell"));
    let kept = with(config_map("kept", json!({})), "resource-policy", "keep");
    chart(&desk, "1.0.0", "", &[&showing(".Values"), &second, &twin, &first, &unnamed, &kept]);

    let plan = desk.run("pkg install ./app -o json --dry-run").json();
    let names: Vec<&Value> = plan["hooks"].as_array().unwrap().iter().map(|hook| &hook["name"]).collect();
    assert_eq!(names, ["z-first", "second", "report-r1"]);
    desk.run("pkg install ./app");
    assert_eq!(desk.names("batch/v1", "jobs"), ["report-r1", "second"]);
    desk.run("pkg upgrade app").has(&["up to date"]);
    desk.run("pkg upgrade app --set a=1");
    assert_eq!(desk.names("batch/v1", "jobs"), ["report-r1", "report-r2", "second"]);

    desk.run("pkg uninstall app");
    assert_eq!(desk.get("batch/v1", "jobs/second")["spec"]["template"]["spec"]["containers"][0]["image"], "farewell");
    assert_eq!(desk.names("v1", "configmaps"), ["kept"]);
}

#[test]
fn a_failed_hook_shows_its_log_and_runs_again_unless_left_out() {
    let desk = Desk::new();
    let migrate = with(job("migrate", "pre-upgrade", "{{ .Values.image }}"), "hook-delete-policy", "hook-succeeded");
    chart(&desk, "1.0.0", "{image: crash, size: 1}", &[&showing(".Values.size"), &migrate]);
    desk.run("pkg install ./app");
    desk.fails("pkg upgrade app --set size=2").has(&["pre-upgrade hook", "Job/migrate", "fatal: simulated crash"]);
    assert_eq!(seen(&desk), 1);
    desk.run("pkg upgrade app --no-hooks").lacks(&["Job/migrate"]);
    assert_eq!(seen(&desk), 2);
    desk.run("pkg upgrade app --set image=fine");
    assert!(desk.names("batch/v1", "jobs").is_empty());
}

#[test]
fn a_hook_does_not_replace_a_namespace_or_a_claim() {
    let (desk, other) = (Desk::new(), Desk::new());
    other.api().create(&other.namespace().path("v1", "configmaps"), config_map("theirs", json!({})));
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": other.namespace().name()}});
    let [namespace, data] = [namespace, claim("data", "any")].map(|it| with(it, "hook", "pre-install,pre-upgrade"));
    chart(&desk, "1.0.0", "", &[&showing(".Values"), &namespace, &data]);
    desk.run("pkg install ./app");
    let first = uid(&desk, "v1", "persistentvolumeclaims/data");
    desk.run("pkg upgrade app --set a=1");
    assert_eq!(uid(&desk, "v1", "persistentvolumeclaims/data"), first);
    assert_eq!(other.names("v1", "configmaps"), ["theirs"]);
}

#[test]
fn tests_run_only_when_asked() {
    let desk = Desk::new();
    let spec = json!({"restartPolicy": "Never", "containers": [{"name": "run", "image": "{{ .Values.image }}"}]});
    let test =
        with(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": spec}), "hook", "test");
    chart(&desk, "1.0.0", "image: fine", &[&showing("1"), &test]);
    desk.run("pkg install ./app");
    assert!(desk.names("v1", "pods").is_empty());
    assert_eq!(desk.run("pkg test app -o json").json()["passed"], 1);
    desk.run("pkg upgrade app --set image=crash");
    desk.fails("pkg test app").has(&["Pod/probe", "fatal: simulated crash"]);
}

#[test]
fn tests_run_under_the_releases_lock_of_the_given_duration() {
    let mut desk = Desk::new();
    chart(&desk, "1.0.0", "", &[&showing("1"), &with(config_map("probe", json!({})), "hook", "test")]);
    desk.run("pkg install ./app");
    desk.set_variable("PKG_LOCK_DURATION", "47s");
    let (api, lease) = (desk.api().clone(), desk.namespace().path("coordination.k8s.io/v1", "leases/pkg.release.app"));
    let (sender, leases) = std::sync::mpsc::channel();
    let proxy = desk.namespace().proxy(move |seen| {
        if seen.is_write && seen.path.contains("/configmaps") {
            _ = sender.send(api.get(&lease));
        }
        pkg_registry_tests::Fault::Pass
    });
    desk.run(&format!("pkg test app --kubeconfig {}", proxy.kubeconfig().display()));
    let held = leases.try_recv().expect("the test was not written").expect("the lock was not held");
    assert_eq!(held["spec"]["leaseDurationSeconds"], 47);
    assert!(desk.names("coordination.k8s.io/v1", "leases").is_empty());
}

#[test]
fn a_hooks_annotations_are_read_in_any_case() {
    let desk = Desk::new();
    let probe = with(config_map("probe", json!({})), "hook", " Test-Success");
    chart(&desk, "1.0.0", "", &[&showing("1"), &with(probe, "hook-delete-policy", "Hook-Succeeded ")]);
    desk.run("pkg render ./app --skip-tests").lacks(&["probe"]);
    desk.run("pkg install ./app");
    assert_eq!(desk.run("pkg test app -o json").json()["passed"], 1);
    assert_eq!(desk.names("v1", "configmaps"), ["seen"]);
}

#[test]
fn an_object_that_becomes_a_hook_is_not_pruned() {
    let desk = Desk::new();
    let settings = config_map("settings", json!({}));
    chart(&desk, "1.0.0", "", &[&showing("1"), &settings]);
    desk.run("pkg install ./app");
    chart(&desk, "1.1.0", "", &[&showing("1"), &with(settings, "hook", "pre-upgrade")]);
    desk.run("pkg upgrade app ./app").has(&["it is now a hook"]);
    assert_eq!(desk.names("v1", "configmaps"), ["seen", "settings"]);
}

#[test]
fn an_upgrade_that_renders_only_hooks_is_refused() {
    let desk = Desk::new();
    let check = job("check", "test", "job");
    chart(&desk, "1.0.0", "", &[&showing("1"), &check]);
    desk.run("pkg install ./app");
    chart(&desk, "1.1.0", "", &[&check]);
    desk.fails("pkg upgrade app ./app").has(&["renders no objects"]);
    assert_eq!(seen(&desk), 1);
}

#[test]
fn a_hook_leaves_alone_what_is_not_the_releases() {
    let desk = Desk::new();
    let hook = with(config_map("setup", json!({"by": "hook"})), "hook", "pre-install,test");
    chart(&desk, "1.0.0", "", &[&showing("1"), &hook]);
    desk.run("kubectl create configmap setup --from-literal by=hand");
    refused(&desk, "pkg install ./app").has(&["the hook ConfigMap/setup already exists", "kubectl", "--adopt"]);
    desk.run("pkg install ./app --no-hooks");
    desk.fails("pkg test app").has(&["already exists"]);
    assert_eq!(desk.get("v1", "configmaps/setup")["data"]["by"], "hand");

    desk.run("pkg uninstall app");
    desk.run("pkg install ./app --adopt");
    assert_eq!(desk.get("v1", "configmaps/setup")["data"]["by"], "hook");
}

#[test]
fn the_hooks_that_helm_left_are_the_releases_own_and_no_others() {
    let desk = Desk::new();
    let migrate = job("migrate", "pre-install,pre-upgrade", "job");
    let own = config_map("{{ .Release.Name }}", json!({"a": "{{ .Values.a }}"}));
    chart(&desk, "1.0.0", "a: one", &[&own, &migrate]);
    desk.run("helm install app ./app");
    refused(&desk, "pkg install other ./app").has(&["the hook Job/migrate already exists"]);
    desk.run("pkg adopt app");
    let first = uid(&desk, "batch/v1", "jobs/migrate");
    desk.run("pkg upgrade app ./app --set a=two");
    assert_ne!(uid(&desk, "batch/v1", "jobs/migrate"), first);
}

#[test]
fn a_delete_policy_spares_data_and_what_is_marked() {
    let desk = Desk::new();
    let hooks = [
        claim("data", "any"),
        annotated(config_map("marked", json!({})), "pkg/keep", "true"),
        config_map("by-hand", json!({})),
    ]
    .map(|it| with(with(it, "hook", "pre-install,pre-upgrade"), "hook-delete-policy", "before-hook-creation"));
    let report = with(job("report", "post-upgrade", "job"), "hook-delete-policy", "hook-succeeded");
    let report = annotated(report, "pkg/keep", "true");
    chart(&desk, "1.0.0", "", &[&showing(".Values"), &hooks[0], &hooks[1], &hooks[2], &report]);
    desk.run("pkg install ./app");
    desk.run("kubectl annotate configmap by-hand pkg/keep=true");
    let uids =
        || ["persistentvolumeclaims/data", "configmaps/marked", "configmaps/by-hand"].map(|it| uid(&desk, "v1", it));
    let first = uids();
    desk.run("pkg upgrade app --set a=1").has(&["Job/report is not deleted"]);
    assert_eq!((uids(), desk.names("batch/v1", "jobs")), (first, vec!["report".to_owned()]));
    refused(&desk, "pkg upgrade app --set a=2").has(&["Job/report cannot run again"]);
}

#[test]
fn a_hook_of_another_helm_release_is_not_taken_for_the_adopted_ones() {
    let desk = Desk::new();
    let shared = with(config_map("shared", json!({"of": "{{ .Release.Name }}"})), "hook", "pre-install,pre-upgrade");
    let own = config_map("{{ .Release.Name }}", json!({}));
    chart(&desk, "1.0.0", "", &[&own]);
    desk.run("helm install app ./app");
    desk.run("pkg adopt app");
    chart(&desk, "1.1.0", "", &[&own, &shared]);
    desk.run("helm install other ./app");
    refused(&desk, "pkg upgrade app ./app").has(&["the hook ConfigMap/shared already exists"]);
}

#[test]
fn a_changed_hook_is_a_change_in_every_format_and_its_failure_is_in_the_status() {
    let desk = Desk::new();
    let migrate = job("migrate", "pre-install,pre-upgrade", "{{ .Values.image }}");
    chart(&desk, "1.0.0", "image: job:one", &[&config_map("settings", json!({})), &migrate]);
    desk.run("pkg diff app ./app").has(&["run Job/migrate (pre-install hook)", "image: job:one"]);
    desk.run("pkg install ./app");
    for format in ["", "-o json", "-o markdown"] {
        let line = format!("pkg diff app --set image=job:crash --detailed-exitcode {format}");
        desk.exits(2, &line).has(&["containers[name=run].image", "job:one", "job:crash"]);
    }
    desk.fails("pkg upgrade app --set image=job:crash").has(&["log: starting"]);
    desk.run("pkg status app").has(&["Job/migrate", "log: starting"]);
    desk.exits(2, "pkg diff app --detailed-exitcode").has(&["job:one", "job:crash"]);
}

#[test]
fn what_a_hook_scales_down_or_deletes_is_put_back() {
    let desk = Desk::new();
    let gate = with(config_map("gate", json!({})), "hook", "pre-upgrade");
    chart(
        &desk,
        "1.0.0",
        "",
        &[&deployment("web", "web:1"), &config_map("fixed", json!({})), &showing(".Values"), &gate],
    );
    desk.run("pkg install ./app");
    // The hook's work is done as its object is written, since no container runs.
    let (api, web) = (desk.api().clone(), desk.namespace().path("apps/v1", "deployments/web"));
    let fixed = desk.namespace().path("v1", "configmaps/fixed");
    let proxy = desk.namespace().proxy(move |seen| {
        if seen.method == "PATCH" && seen.path.ends_with("/configmaps/gate") {
            api.patch(
                &web,
                json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "web:0"}]}}}}),
            );
            api.delete(&fixed);
        }
        pkg_registry_tests::Fault::Pass
    });
    desk.run(&format!("pkg upgrade app --set a=1 --kubeconfig {}", proxy.kubeconfig().display()));
    assert_eq!(desk.get("apps/v1", "deployments/web")["spec"]["template"]["spec"]["containers"][0]["image"], "web:1");
    assert_eq!(desk.names("v1", "configmaps"), ["fixed", "gate", "seen"]);
}

#[test]
fn a_post_hook_starts_before_the_pods_are_ready_unless_asked_to_wait() {
    let desk = Desk::new();
    let from = json!([{"configMapRef": {"name": "migrated"}}]);
    let web = crate::scene::with(deployment("web", "web:1"), "spec.template.spec.containers.0.envFrom", from);
    chart(&desk, "1.0.0", "", &[&web, &with(config_map("migrated", json!({})), "hook", "post-install")]);
    desk.fails("pkg install ./app --wait --timeout 2s").has(&["timed out"]);
    assert!(desk.names("v1", "configmaps").is_empty());
    desk.run("pkg install ./app");
}
