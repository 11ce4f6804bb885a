//! Values and overlays that the real `sops` encrypted, and the example that has some.

use serde_json::json;

use super::{ECHO, after, chart, release, results, stack, word};
use crate::desk::{Desk, project};
use crate::scene::refused;

pub(crate) fn with_key(mut desk: Desk) -> Desk {
    desk.run("age-keygen -o age.key");
    desk.set_variable("SOPS_AGE_KEY_FILE", desk.path("age.key").display());
    desk
}

pub(crate) fn encrypt(desk: &Desk, name: &str, text: &str, flags: &str) {
    desk.write(name, text);
    desk.run(&format!(
        "sops encrypt --age {} {flags} --in-place {name}",
        desk.run("age-keygen -y age.key").stdout.trim()
    ));
}

#[test]
fn what_was_encrypted_is_deployed_and_never_shown() {
    let desk = with_key(Desk::new());
    chart(&desk, "app", &ECHO.replace("'}}", "', pin: '{{ .Values.pin }}', level: '{{ .Values.level }}'}}"));
    encrypt(&desk, "secrets.yaml", "word: correct-horse\npin: 9041\nlevel: verbose", "--encrypted-regex word|pin");
    encrypt(&desk, "overlay.yaml", "kind: ConfigMap\nmetadata:\n  name: app\ndata:\n  token: battery-staple", "");
    let secrets = ["correct-horse", "9041'", "9041\"", "battery-staple"];
    let flags = "./app -f secrets.yaml --overlay overlay.yaml";
    desk.run(&format!("pkg install {flags} --dry-run")).has(&["level: verbose"]).lacks(&secrets);
    desk.run(&format!("pkg install {flags}")).lacks(&secrets);
    let data = json!({"word": "correct-horse", "pin": "9041", "level": "verbose", "token": "battery-staple"});
    assert_eq!(desk.get("v1", "configmaps/app")["data"], data);

    desk.write("more.yaml", "level: quiet");
    desk.run("pkg upgrade app --reset-then-reuse-values -f more.yaml").lacks(&secrets);
    desk.run("pkg explain app configmap/app data.word").has(&["secrets.yaml:1"]).lacks(&secrets);
    let request = desk.run("pkg get request app");
    request.has(&["ENC[AES256_GCM"]).lacks(&secrets);
    desk.write("app.yaml", &request.stdout);
    desk.run("pkg diff ./app.yaml --detailed-exitcode");
    assert_eq!(word(&desk, "app"), "correct-horse");
}

#[test]
fn a_charts_own_encrypted_values_are_never_used_as_ciphertext() {
    let desk = with_key(Desk::offline());
    chart(&desk, "app", ECHO);
    encrypt(&desk, "app/values.yaml", "word: correct-horse", "");
    desk.fails("pkg render ./app").has(&["app/values.yaml:1", "as ciphertext", "-f"]);
    desk.run("pkg render ./app -f app/values.yaml").has(&["correct-horse"]).lacks(&["ENC["]);
}

#[test]
fn a_missing_key_or_an_edit_by_hand_names_the_file_and_the_cause() {
    let mut desk = with_key(Desk::new());
    chart(&desk, "app", ECHO);
    encrypt(&desk, "secrets.yaml", "word: correct-horse\nlevel: verbose", "--encrypted-regex word");
    desk.write("edited.yaml", std::fs::read_to_string(desk.path("secrets.yaml")).unwrap().replace("verbose", "quiet"));
    refused(&desk, "pkg install ./app -f edited.yaml").has(&["edited.yaml", "changed without `sops`"]);
    let text = std::fs::read_to_string(desk.path("secrets.yaml")).unwrap();
    desk.write("cut.yaml", text.split("sops:").next().unwrap());
    refused(&desk, "pkg install ./app -f cut.yaml").has(&["cut.yaml: line 1 is encrypted"]);
    let document =
        "apiVersion: packaging.pkg/v1\nkind: Release\nmetadata: {name: app}\nspec: {package: ./app, values: {word: a}}";
    encrypt(&desk, "release.yaml", document, "--encrypted-regex word");
    refused(&desk, "pkg apply ./release.yaml").has(&["itself encrypted"]);
    desk.set_variable("SOPS_AGE_KEY_FILE", "");
    refused(&desk, "pkg install ./app -f secrets.yaml").has(&["cannot decrypt secrets.yaml", "key"]);
}

#[test]
fn a_secret_stays_hidden_in_the_release_that_reads_or_takes_its_object() {
    let desk = with_key(Desk::new());
    encrypt(&desk, "secrets.yaml", "word: correct-horse", "");
    chart(&desk, "first", ECHO);
    let found = r#"(lookup "v1" "ConfigMap" .Release.Namespace "first").data.word | upper"#;
    chart(&desk, "second", &ECHO.replace(".Values.word", found));
    stack(&desk, &[release("first", json!({"valuesFiles": [{"path": "secrets.yaml"}]})), after("second", "first")]);
    let secrets = ["correct-horse", "CORRECT-HORSE"];
    desk.run("pkg diff ./all.yaml").has(&["create ConfigMap/second"]).lacks(&secrets);
    desk.run("pkg apply ./all.yaml -o json").lacks(&secrets);
    assert_eq!(word(&desk, "second"), "CORRECT-HORSE");

    chart(&desk, "first", &ECHO.replace("{{ .Release.Name }}", "other"));
    chart(&desk, "second", &ECHO.replace("{{ .Release.Name }}", "first"));
    stack(&desk, &[release("first", json!({})), after("second", "first")]);
    desk.run("pkg diff ./all.yaml").has(&["update ConfigMap/first"]).lacks(&secrets);
    desk.run("pkg apply ./all.yaml -o json").lacks(&secrets);
}

/// The manual's guide runs the other environment.
#[test]
fn the_example_platform_runs_in_production() {
    let (mut desk, prod) = (Desk::new(), project("examples/platform/prod"));
    desk.set_variable("SOPS_AGE_KEY_FILE", project("examples/platform/example-only.key").display());
    let said = desk.run(&format!("pkg apply {} --stack prod -o json", prod.display()));
    assert_eq!(results(&said), ["db installed", "operator installed", "admin installed", "api installed"]);
    said.lacks(&["example-password", "warning"]);
    assert_eq!(desk.get("apps/v1", "deployments/api")["status"]["readyReplicas"], 3);
    assert_eq!(desk.names("platform.example.com/v1", "databases"), ["admin", "api"]);
    desk.run(&format!("pkg diff {} --stack prod --detailed-exitcode", prod.display()));
}
