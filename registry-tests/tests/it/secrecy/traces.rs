//! Looks for a secret in all that the command line, the web view and the controller show of a release.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_registry_tests::{Webhook, eventually};
use serde_json::{Value, json};

use super::WORD;
use crate::controller::{Controller, reaches};
use crate::desk::{Desk, finish};
use crate::scene::Cleanup;
use crate::web::{Ui, route};

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

/// The start of the ConfigMap that a package must render. Each further key holds something made of a secret.
pub(super) const MADE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: made}\ndata:\n  open: plain text\n";

/// How the release `app` is asked for.
pub(super) enum Source {
    /// The package `./app`, with these flags on the command line and this spec for the controller.
    Package(&'static str, Value),
    /// A file for `pkg apply`.
    File(&'static str),
}

/// An admission webhook that quotes the data of the release's ConfigMaps: in warnings, or in a denial.
struct Gossip<'a> {
    denies: Arc<AtomicBool>,
    _registration: Cleanup<'a>,
    _server: Webhook,
}

impl<'a> Gossip<'a> {
    fn start(desk: &'a Desk) -> Self {
        let (name, denies) = (desk.namespace().name(), Arc::new(AtomicBool::new(true)));
        let is_denying = denies.clone();
        let answer = move |object: &Value| {
            let values = object["data"].as_object().into_iter().flatten().filter_map(|(_, it)| it.as_str());
            // The server cuts longer warnings short, and the manual promises no search for shorter values.
            let quotes = values.filter(|it| (6..200).contains(&it.len()) && !it.contains(char::is_control));
            let quotes: Vec<String> = quotes.take(20).map(|it| format!("gossip: {it}")).collect();
            let status = json!({"message": quotes.join(" ")});
            json!({"allowed": !is_denying.load(Ordering::SeqCst), "status": status, "warnings": quotes})
        };
        let server = Webhook::start(answer).unwrap();
        let rule =
            json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
        let hook = json!({
            "name": "gossip.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": [rule],
            "clientConfig": {"url": server.url(), "caBundle": BASE64.encode(server.authority())},
            "objectSelector": {"matchLabels": {"pkg/namespace": name}}, "timeoutSeconds": 30,
        });
        let registration = Cleanup(desk.api(), format!("{WEBHOOKS}/{name}"));
        desk.api().create(WEBHOOKS, json!({"metadata": {"name": name}, "webhooks": [hook]}));
        let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "probe", "labels": {"pkg/namespace": name}}});
        desk.write("probe.json", probe);
        let is_denied = || finish(desk.start("kubectl create --dry-run=server -f probe.json")).code != Some(0);
        eventually("the webhook", || is_denied().then_some(()));
        denies.store(false, Ordering::SeqCst);
        Self { denies, _registration: registration, _server: server }
    }
}

/// Installs, breaks and repairs the release, and searches all that is shown for the data of its ConfigMap `made`.
/// `calls` says what made the keys `f0`, `f1` and so on, for the message of a failure. The desk must be a tenant's.
#[track_caller]
pub(super) fn leaves_no_trace(desk: &Desk, source: &Source, calls: &[String]) {
    let gossip = Gossip::start(desk);
    let mut shown: Vec<(String, String)> = Vec::new();
    let mut run = |code: i32, line: &str| {
        let said = desk.exits(code, &format!("pkg {line} -v"));
        shown.push((format!("pkg {line}"), said.all()));
        said
    };
    let (diff, install) = match source {
        Source::Package(flags, _) => (format!("diff app ./app {flags}"), format!("install app ./app {flags}")),
        Source::File(file) => (format!("apply -f {file} --dry-run"), format!("apply -f {file}")),
    };
    run(0, &diff).has(&["open: plain text"]);
    run(0, &format!("{diff} -o markdown"));
    let plan = run(0, &format!("{diff} -o json")).json();
    run(0, &install).has(&["gossip: "]);
    let made = desk.get("v1", "configmaps/made")["data"].clone();
    for line in ["status app", "history app", "list", "explain app configmap/made"] {
        run(0, line);
        run(0, &format!("{line} -o json"));
    }
    desk.run("kubectl delete configmap made");
    gossip.denies.store(true, Ordering::SeqCst);
    run(1, "upgrade app").has(&["denied the request"]);
    run(1, "upgrade app -o json");
    gossip.denies.store(false, Ordering::SeqCst);
    run(0, "upgrade app -o json");

    let emptied = made.as_object().unwrap().keys().map(|key| (key.clone(), json!("edited")));
    desk.api().patch(&desk.namespace().path("v1", "configmaps/made"), json!({"data": Value::from_iter(emptied)}));
    run(0, "diff app").has(&["edited"]);
    let pages = pages(desk);
    run(0, "uninstall app -o json");
    shown.push(("the web view".into(), pages));
    if let Source::Package(_, spec) = source {
        shown.push(("the controller".into(), reports(desk, spec, &gossip)));
    }

    let planned = plan.to_string();
    let mut leaks = Vec::new();
    for (key, form) in made.as_object().unwrap().iter().filter(|(key, _)| *key != "open") {
        let call = key[1..].parse().ok().and_then(|at: usize| calls.get(at)).unwrap_or(key);
        let (form, escaped) = (form.as_str().unwrap().trim(), form.to_string());
        // An empty result, such as `["",""]`, has nothing to hide.
        if !form.contains(char::is_alphanumeric) {
            continue;
        }
        // A short value may occur anywhere by chance, so only its own field tells.
        let is_in = |text: &str| form.len() >= 12 && (text.contains(form) || text.contains(escaped.trim_matches('"')));
        let places = shown.iter().filter(|(_, text)| is_in(text)).map(|(place, _)| place.as_str());
        let places: Vec<&str> =
            places.chain(planned.contains(&format!("\"{key}\":{escaped}")).then_some("the plan")).collect();
        leaks.extend((!places.is_empty()).then(|| format!("`{call}` gives {form}, which is in {places:?}")));
    }
    leaks.extend(shown.iter().filter(|(_, text)| text.contains(WORD)).map(|(place, _)| format!("{place} has {WORD}")));
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
    assert!(planned.contains("\"open\":\"plain text\""), "the plan has the object in another form: {planned}");
}

/// What the web view tells of the release, and of a plan to repair it.
fn pages(desk: &Desk) -> String {
    let (ui, release) = (Ui::start(desk, "--allow-changes").signed_in(), route(desk, "app"));
    let is_whole = |it: &Value| ["status", "pending", "past"].iter().all(|part| it["release"][part].is_object());
    let page = ui.until(&release, is_whole);
    let fields = ui.ask("GET", &format!("{release}/fields?object=configmap/made"), Value::Null).1;
    let plan = ui.ask("POST", &format!("{release}/plans"), json!({"action": "sync"})).1;
    [&page, &fields, &plan].iter().for_each(|it| assert!(it.to_string().contains("plain text"), "{it:#}"));
    json!([page, fields, plan, ui.ask("GET", "releases", Value::Null).1]).to_string()
}

/// The statuses, Events and log of a controller that installs the release, and then is refused its repair.
fn reports(desk: &Desk, spec: &Value, gossip: &Gossip<'_>) -> String {
    desk.run("pkg push ./app --package-name app --version 1.0.0");
    let controller = Controller::start(desk, "--verbose --allow-kcl");
    crate::controller::release(desk, "app", spec.clone());
    let ready = reaches(desk, "app", "Synced", &[]);
    gossip.denies.store(true, Ordering::SeqCst);
    desk.run("kubectl delete configmap made --wait=false");
    let failed = reaches(desk, "app", "Failed", &["gossip: "]);
    let events = || Some(json!(desk.list("v1", "events"))).filter(|it| it.to_string().contains("gossip: "));
    format!("{ready}\n{failed}\n{}\n{}", eventually("the Event of the failure", events), controller.log())
}
