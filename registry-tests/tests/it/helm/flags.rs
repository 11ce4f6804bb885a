//! The flags of Helm's that scripts use.

use serde_json::{Value, json};

use super::{chart, seen, showing, shown};
use crate::desk::Desk;
use crate::scene::{CRDS, Cleanup, UPGRADE, annotated, crd, object, own_group, refused, secret};

/// The chart `./app`, which shows its value `a`.
fn with_chart(desk: Desk) -> Desk {
    chart(&desk, "1.0.0\nappVersion: v7.1", "a: one", &[&showing(".Values.a")]);
    desk
}

/// One field of each revision.
fn history(desk: &Desk, field: &str) -> Value {
    desk.run("pkg history app -o json").json().as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
fn notes_can_be_hidden() {
    let desk = with_chart(Desk::new());
    desk.write("app/templates/NOTES.txt", "Enjoy it.");
    desk.run("pkg install ./app --hide-notes").has(&["Installed"]).lacks(&["Enjoy"]);
    desk.run("pkg upgrade app --set a=two").has(&["Enjoy it."]);
}

#[test]
fn crds_stay_skipped_until_asked_for() {
    let desk = with_chart(Desk::new());
    let group = own_group(&desk);
    let _cleanup = Cleanup(desk.api(), format!("{CRDS}/widgets.{group}"));
    desk.write("app/crds/widget.yaml", crd(&group, "Widget", &["v1"]));
    desk.run("pkg render ./app --skip-crds").lacks(&["Widget"]);
    desk.run("pkg install ./app --skip-crds");
    desk.run(UPGRADE).has(&["up to date"]);
    desk.run("pkg get manifest app").lacks(&["Widget"]);
    desk.write("request.yaml", desk.run("pkg get request app").has(&["skipCrds: true"]).stdout.clone());
    desk.run("pkg apply -f request.yaml").lacks(&["widgets."]);
    desk.run("pkg upgrade app --skip-crds=false").has(&["widgets."]);
    desk.run("pkg upgrade app --skip-crds");
    desk.run(&format!("kubectl get crd widgets.{group}"));
}

#[test]
fn a_schema_can_be_skipped() {
    let desk = with_chart(Desk::new());
    desk.write("app/values.schema.json", json!({"properties": {"a": {"type": "string"}}}));
    desk.fails("pkg render ./app --set a=1");
    desk.run("pkg render ./app --set a=1 --skip-schema-validation");
    desk.run("pkg install ./app --set a=1 --skip-schema-validation");
    desk.run("pkg upgrade app").has(&["up to date"]);
    refused(&desk, UPGRADE).has(&["string"]);
}

#[test]
fn a_render_can_be_that_of_an_upgrade() {
    let desk = Desk::offline();
    chart(&desk, "1.0.0", "", &[&showing("list .Release.IsUpgrade .Release.IsInstall .Release.Revision")]);
    let ours = desk.run("pkg template ./app --raw --is-upgrade").documents();
    assert_eq!(shown(&ours[0]), json!([true, false, 1]));
    assert_eq!(ours, desk.run("helm template ./app --is-upgrade").documents());
}

#[test]
fn all_revisions_are_kept_until_the_record_is_full() {
    let desk = with_chart(Desk::new());
    // Labels that do not compress fill the record soon.
    let mut state = 1_u64;
    let mut word = || -> String {
        let letter = |_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            char::from_digit((state >> 33) as u32 % 36, 36).unwrap()
        };
        (0..62).map(letter).collect()
    };
    let (mut keys, mut count) = (Vec::<String>::new(), 0);
    loop {
        let mut labels: Vec<String> = keys.iter().map(|key| format!("{key}=null")).collect();
        keys = (0..64).map(|_| format!("{}.{}.{}.{}/{}", word(), word(), word(), word(), word())).collect();
        labels.extend(keys.iter().map(|key| format!("{key}={}", word())));
        count += 1;
        if desk.run(&format!("{UPGRADE} --history-max 0 -l {}", labels.join(","))).all().contains("record is full") {
            break;
        }
        assert!(count < 30, "the record grows without a bound");
    }
    assert!(count > 12);
    assert_eq!(history(&desk, "revision"), json!(Vec::from_iter(2..=count)));
}

#[test]
fn a_revision_has_a_description_and_labels() {
    let desk = with_chart(Desk::new());
    let listed = |selector: &str| desk.run(&format!("pkg list -q -l '{selector}'")).stdout;
    desk.run("pkg install ./app --description 'build 7' --labels team=ops,tier=web");
    desk.run(UPGRADE).has(&["up to date"]);
    desk.run(&format!("{UPGRADE} --description 'build 7' -l team=ops")).has(&["up to date"]);
    desk.run("pkg history app").has(&["build 7"]);
    assert_eq!([listed("team=ops,status=deployed"), listed("team in (dev)")], ["app\n", ""]);

    desk.run("pkg upgrade app -l tier=null");
    desk.run("pkg diff app --description again --save-plan saved");
    desk.run("pkg upgrade app --plan saved");
    assert_eq!([listed("team=ops"), listed("tier")], ["app\n", ""]);
    desk.run("pkg rollback app 1");
    assert_eq!(listed("tier=web"), "app\n");
    assert_eq!(history(&desk, "description"), json!(["build 7", null, "again", null]));

    refused(&desk, "pkg upgrade app -l owner=me").has(&["reserved"]);
    refused(&desk, "pkg upgrade app -l 'a=b c'").has(&["not a valid label"]);
    refused(&desk, &format!("pkg upgrade app --description {}", "x".repeat(1025))).has(&["limit"]);
    desk.fails("pkg list -l 'a b'").has(&["selector"]);
}

#[test]
fn the_apps_version_and_the_labels_move_between_helm_and_pkg() {
    let desk = with_chart(Desk::new());
    desk.run("helm install app ./app --labels team=ops --description first");
    desk.run("pkg adopt app --history-max 0");
    desk.run("pkg list -l team=ops").has(&["APP VERSION", "v7.1"]);
    desk.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.1.0, appVersion: v8}");
    desk.run(UPGRADE);
    desk.run("pkg history app").has(&["APP VERSION", "v7.1", "v8", "first"]);
    assert_eq!(history(&desk, "labels"), json!([{"team": "ops"}, {"team": "ops"}]));
    desk.run("pkg adopt app --undo");
    desk.run("helm list -l team=ops").has(&["v8"]);
}

#[test]
fn a_build_sets_the_apps_version() {
    let desk = with_chart(Desk::offline());
    desk.run("pkg package ./app --app-version 1.10");
    assert_eq!(desk.run("helm show chart app-1.0.0.tgz").documents()[0]["appVersion"], "1.10");
    desk.run("pkg push app-1.0.0.tgz --app-version 2");
    desk.run("pkg pull app -d pulled");
    assert_eq!(desk.run("helm show chart pulled").documents()[0]["appVersion"], "2");
    desk.fails("pkg build ./app --app-version 2 --lock-images").has(&["--app-version first"]);
    desk.run("pkg init other");
    desk.fails("pkg build ./other --app-version 2").has(&["only a chart"]);
}

#[test]
fn a_test_shows_its_log_before_its_pod_is_deleted() {
    let desk = Desk::new();
    let spec = json!({"restartPolicy": "Never", "containers": [{"name": "run", "image": "{{ .Values.image }}"}]});
    let test = annotated(object("v1", "Pod", "probe", spec), "helm.sh/hook", "test");
    let test = annotated(test, "helm.sh/hook-delete-policy", "hook-succeeded,hook-failed");
    chart(&desk, "1.0.0", "image: fine", &[&secret("login", json!({"password": "hunter2hunter2"})), &test]);
    desk.run("pkg install ./app");
    desk.run("pkg test app --logs").has(&["POD LOGS: probe (run)\nstarting fine\ndone", "passed"]);
    desk.run("pkg upgrade app --set image=hunter2hunter2");
    let said = desk.run("pkg test app --logs -o json");
    assert_eq!(said.lacks(&["hunter2"]).json()["logs"][0]["pod"], "probe");
    desk.run("pkg upgrade app --set image=crash");
    assert!(desk.fails("pkg test app --logs").stdout.contains("fatal: simulated crash"));
}

#[test]
fn an_index_is_the_one_that_helm_writes() {
    let desk = with_chart(Desk::offline());
    let index = |line: &str| {
        let mut said = desk.run(line);
        said.stdout = std::fs::read_to_string(desk.path("repo/index.yaml")).unwrap();
        let mut entries = said.documents()[0]["entries"].clone();
        entries["app"].as_array_mut().unwrap().iter_mut().for_each(|it| it["created"] = Value::Null);
        entries
    };
    let about = "{apiVersion: v2, name: app, version: 1.0.0, appVersion: '1.10', odd: 1, maintainers: [{name: Ann}]}";
    desk.write("app/Chart.yaml", about);
    desk.run("pkg build ./app -d repo/ --version 1.9.0");
    desk.run("pkg build ./app -d repo/new/ --version 1.10.0");
    desk.write("repo/junk.tgz", "junk");
    for flags in ["", "--url https://example.com/charts/"] {
        assert_eq!(index(&format!("pkg repo index repo {flags}")), index(&format!("helm repo index repo {flags}")));
    }
    desk.run("pkg repo index repo --merge absent.yaml").has(&["junk.tgz is left out"]);
    std::fs::rename(desk.path("repo/index.yaml"), desk.path("old.yaml")).unwrap();
    std::fs::remove_dir_all(desk.path("repo/new")).unwrap();
    let merged = index("pkg repo index repo --merge old.yaml --url https://example.com");
    assert_eq!(merged, index("helm repo index repo --merge old.yaml --url https://example.com"));
    assert_eq!(merged["app"][0]["urls"], json!(["new/app-1.10.0.tgz"]));
    desk.fails("pkg repo index repo --merge app/Chart.yaml").has(&["not the index"]);
}

#[test]
fn a_history_can_outlive_its_release() {
    let desk = with_chart(Desk::new());
    desk.run("pkg install ./app");
    desk.run("pkg upgrade app --set a=two");
    for _ in 0..2 {
        desk.run("pkg uninstall app --keep-history");
        assert_eq!(history(&desk, "status"), json!(["superseded", "uninstalled"]));
    }
    assert!(desk.get("v1", "configmaps/seen").is_null());
    let listed = ["", "-a", "--uninstalled"].map(|flag| desk.run(&format!("pkg list -q {flag}")).stdout);
    assert_eq!(listed, ["", "app\n", "app\n"]);
    desk.run("pkg get values app").has(&["a: two"]);
    for line in ["pkg upgrade app ./app", "pkg rollback app", "pkg status app"] {
        refused(&desk, line).has(&["is uninstalled", "pkg rollback app REVISION"]);
    }

    desk.run("pkg rollback app 2").has(&["now revision 3"]);
    assert_eq!(seen(&desk), "two");
    desk.run("pkg uninstall app --keep-history");
    desk.run(&format!("{UPGRADE} --history-max 3")).has(&["Installed", "revision 4"]);
    assert_eq!(seen(&desk), "one");
    assert_eq!(history(&desk, "status"), json!(["uninstalled", "uninstalled", "deployed"]));

    desk.run("pkg uninstall app --keep-history");
    desk.run("pkg uninstall app");
    assert!(desk.names("v1", "secrets").is_empty());
}
