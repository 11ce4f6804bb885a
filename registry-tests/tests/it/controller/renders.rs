//! Renders run in processes of their own, within limits, and lose nothing on the way there and back.

use std::fs;

use pkg_registry_tests::{Fault, GitServer, Proxy, Sandbox, eventually};
use serde_json::json;

use super::{Controller, attach, holds, keeps_to_itself, publish, publish_chart, reaches, release, settings, tenant};
use crate::desk::config_map;
use crate::scene::{service, with};
use crate::stacks::encrypted::{encrypt, with_key};

/// The processes that the controller has started and that still run.
fn children(controller: &Controller) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{}/task", controller.child.id())).unwrap().flatten();
    let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.flat_map(|list| list.split_whitespace().map(str::to_owned).collect::<Vec<_>>()).collect()
}

#[test]
fn a_runaway_fails_its_own_release_and_has_nothing_of_the_environment() {
    let mut desk = tenant();
    desk.set_variable("PKG_TEST_TOKEN", "hunter2");
    let hoard = r#"{{ $all := list }}{{ range until 8 }}{{ $all = append $all (repeat 30000000 "x") }}{{ end }}"#;
    publish_chart(&desk, "hungry", &[&hoard]);
    publish_chart(&desk, "slow", &[&r#"{{ range until 250 }}{{ $_ := genPrivateKey "rsa" }}{{ end }}"#]);
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    let controller = Controller::start(&desk, "--render-memory 256Mi --render-time 3s");

    release(&desk, "slow", json!({}));
    let environment = eventually("a render's process", || {
        let child = children(&controller).pop()?;
        let is_render = fs::read_to_string(format!("/proc/{child}/cmdline")).ok()?.contains("--serve-render");
        fs::read_to_string(format!("/proc/{child}/environ")).ok().filter(|_| is_render)
    });
    assert!(environment.split_terminator('\0').all(|it| it.starts_with("TZ=")), "{environment}");
    reaches(&desk, "slow", "Failed", &["limit of 3 s of processor time", "`renders.time`"]);
    release(&desk, "slow", json!({"suspend": true}));

    release(&desk, "hungry", json!({}));
    release(&desk, "app", json!({}));
    reaches(&desk, "hungry", "Failed", &["limit of 256 MiB of memory", "`renders.memory`"]);
    reaches(&desk, "app", "Synced", &[]);
}

#[test]
fn a_base_that_hangs_keeps_no_process_and_no_other_render_waiting() {
    let desk = tenant();
    let (release_base, held) = std::sync::mpsc::channel::<()>();
    let (asked, is_asked) = std::sync::mpsc::channel();
    let server = Proxy::new(Sandbox::shared().registry(), move |_| {
        _ = asked.send(());
        _ = held.recv();
        Fault::Answer(200, Vec::new(), config_map("remote", json!({"a": "1"})).to_string().into_bytes())
    });
    let (git, base) = (GitServer::open().unwrap(), format!("http://{}/base.yaml", server.host()));
    git.commit(&[("kustomization.yaml", &json!({"resources": [base]}).to_string())]);
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    let controller = Controller::start(&desk, "--renders 1");
    release(&desk, "slow", json!({"package": format!("git+{}", git.url())}));
    eventually("the base to be asked for", || is_asked.try_recv().ok());
    release(&desk, "app", json!({}));
    reaches(&desk, "app", "Synced", &[]);
    eventually("no process to be left", || children(&controller).is_empty().then_some(()));
    drop(release_base);
    holds(&desk, "remote", json!({"a": "1"}));
}

#[test]
fn lines_lookups_and_secrecy_come_back_from_the_render() {
    let desk = tenant();
    desk.run("kubectl create configmap outside --from-literal word=found");
    let data = json!({
        "looked": "{{ (lookup `v1` `ConfigMap` .Release.Namespace `outside`).data.word }}",
        "word": "{{ .Values.word | upper }}",
    });
    let ported = with(service("web"), "spec.ports", json!([{"port": "PORT"}])).to_string();
    let ported = format!("# A comment.\n{}", ported.replace("\"PORT\"", "{{ .Values.port }}"));
    publish_chart(&desk, "app", &[&config_map("settings", data), &ported]);
    attach(&desk, "Secret", "given", "word: correct-horse");
    let spec =
        |port: u32, sync: &str| json!({"valuesFrom": [{"secret": "given"}], "values": {"port": port}, "sync": sync});
    release(&desk, "app", spec(70000, "automatic"));
    let controller = Controller::start(&desk, "");
    let refused = reaches(&desk, "app", "Failed", &["70000", "templates/1.yaml:2"]);

    release(&desk, "app", spec(80, "manual"));
    let pending = reaches(&desk, "app", "OutOfSync", &[]);
    assert!(pending["pending"]["diff"].as_str().unwrap().contains("looked: found"), "{pending}");
    keeps_to_itself(&desk, &controller, &[refused, pending], "CORRECT-HORSE");
    desk.run("pkg sync app");
    holds(&desk, "settings", json!({"looked": "found", "word": "CORRECT-HORSE"}));
}

#[test]
fn sops_keys_come_from_a_secret_of_the_namespace_and_never_from_the_machine() {
    let desk = with_key(tenant());
    publish_chart(&desk, "app", &[&config_map("settings", json!({"word": "{{ .Values.word }}"}))]);
    encrypt(&desk, "secrets.yaml", "word: correct-horse", "");
    let files = json!([{"name": "secrets.yaml", "inline": fs::read_to_string(desk.path("secrets.yaml")).unwrap()}]);
    release(&desk, "app", json!({"valuesFiles": files}));
    let controller = Controller::start(&desk, "");
    let keyless = reaches(&desk, "app", "Failed", &["secrets.yaml", "sopsKeysFrom"]);

    release(&desk, "app", json!({"valuesFiles": files, "sopsKeysFrom": [{"secret": "keys"}]}));
    let absent = reaches(&desk, "app", "Failed", &["Secret `keys`"]);
    attach(&desk, "Secret", "keys", fs::read_to_string(desk.path("age.key")).unwrap());
    let synced = reaches(&desk, "app", "Synced", &[]);
    holds(&desk, "settings", json!({"word": "correct-horse"}));
    let statuses = [keyless, absent, synced];
    keeps_to_itself(&desk, &controller, &statuses, "correct-horse");
    keeps_to_itself(&desk, &controller, &statuses, "AGE-SECRET-KEY");
    desk.run("pkg get request app").has(&["sopsKeysFrom", "ENC["]).lacks(&["correct-horse"]);
}
