//! `pkg ui`: its routes over HTTP, and its page in Chromium.

use std::io::BufReader;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_registry_tests::{Browser, Fault, eventually, http};
use serde_json::{Value, json};

use crate::controller::{Controller, release, tenant};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{annotated, deploy, patch_as, pods, secret, with};

const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";
const DOWN: &str = "\u{e015}";
const CONFIRM: &str = "dialog button.primary:enabled";

/// A running `pkg ui`. It is killed when dropped.
pub(crate) struct Ui {
    child: Child,
    link: String,
    origin: String,
    /// What requests present: the link's token, until it is exchanged.
    bearer: String,
}

impl Ui {
    pub(crate) fn start(desk: &Desk, flags: &str) -> Self {
        let mut child = desk.start(&format!("pkg ui -o json {flags}"));
        let printed = serde_json::Deserializer::from_reader(BufReader::new(child.stdout.as_mut().unwrap()));
        let printed: Value = printed.into_iter().next().expect("it printed no link").unwrap();
        let link = printed["url"].as_str().unwrap().to_owned();
        let (origin, token) = link.split_once("/#token=").unwrap();
        Self { child, origin: origin.into(), bearer: token.into(), link }
    }

    pub(crate) fn signed_in(mut self) -> Self {
        self.bearer = self.ask("POST", "session", Value::Null).1["session"].as_str().unwrap().into();
        self
    }

    fn browser(&self) -> Browser {
        let browser = Browser::start().unwrap_or_else(|error| panic!("{error}"));
        browser.open(&self.link);
        browser
    }

    pub(crate) fn ask(&self, method: &str, route: &str, body: Value) -> (u16, Value) {
        let (url, bearer) = (format!("{}/api/{route}", self.origin), format!("Bearer {}", self.bearer));
        let (status, _, answer) = http(method, &url, &[("authorization", &bearer)], &body).unwrap();
        (status, answer)
    }

    /// Asks as a page would, until the answer is as wanted.
    #[track_caller]
    pub(crate) fn until(&self, route: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(route, || Some(self.ask("GET", route, Value::Null).1).filter(&is_wanted))
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub(crate) fn route(desk: &Desk, name: &str) -> String {
    format!("releases/{}/{name}", desk.namespace().name())
}

fn settings(colour: &str) -> Value {
    config_map("settings", json!({"colour": colour}))
}

fn paint(desk: &Desk, colour: &str) {
    patch_as(desk, "painter", "v1", "configmaps/settings", json!({"data": {"colour": colour}}));
}

fn colour(desk: &Desk) -> Value {
    desk.get("v1", "configmaps/settings")["data"]["colour"].clone()
}

/// The chart `./NAME`, with one template.
fn chart(desk: &Desk, name: &str, values: Value, template: &str, notes: &str) {
    desk.write(&format!("{name}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0"));
    desk.write(&format!("{name}/values.yaml"), format!("{values:#}"));
    desk.write(&format!("{name}/templates/all.yaml"), template);
    desk.write(&format!("{name}/templates/NOTES.txt"), notes);
}

#[track_caller]
fn assert_no_complaints(browser: &Browser) {
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

#[test]
fn it_listens_on_loopback_only() {
    // There is no kubeconfig, so it would stop before listening even if it did not refuse.
    let desk = Desk::offline();
    for address in ["0.0.0.0:0", "[::]:0"] {
        desk.fails(&format!("pkg ui --listen {address}")).has(&["is not a loopback address"]);
    }
    desk.fails("pkg ui").has(&["cannot tell which cluster to use"]).lacks(&["token"]);
}

#[test]
fn data_needs_the_session_and_the_token_gives_it_once() {
    let desk = Desk::new();
    deploy(&desk, &[settings("red")], "");
    let audit = desk.namespace().audit();
    let mut ui = Ui::start(&desk, "--allow-changes");
    let (token, release) = (ui.bearer.clone(), route(&desk, "app"));
    let (fields, plans) = (format!("{release}/fields?object=cm/settings"), format!("{release}/plans"));
    let reads = ["about", "releases", &release, &fields].map(|route| ("GET", route));
    let assert_closed = |ui: &Ui| {
        for (method, route) in reads.into_iter().chain([("POST", &*plans), ("POST", "plans/1"), ("DELETE", "plans/1")])
        {
            assert_eq!(ui.ask(method, route, json!({"action": "sync"})).0, 401, "{method} {route}");
            assert_eq!(http(method, &format!("{}/api/{route}", ui.origin), &[], &Value::Null).unwrap().0, 401);
        }
    };
    assert_closed(&ui);
    ui.bearer = "0".repeat(token.len());
    assert_eq!(ui.ask("POST", "session", Value::Null).0, 401);

    ui.bearer.clone_from(&token);
    ui = ui.signed_in();
    assert_eq!(ui.ask("POST", "session", Value::Null).0, 401, "a session is no token");
    let session = std::mem::replace(&mut ui.bearer, token);
    assert_eq!(ui.ask("POST", "session", Value::Null).0, 401);
    assert_closed(&ui);
    assert!(audit.requests().is_empty(), "with no page open, it asked for {:?}", audit.requests());

    ui.bearer = session;
    reads.into_iter().for_each(|(method, route)| assert_eq!(ui.ask(method, route, Value::Null).0, 200, "{route}"));
}

#[test]
fn other_hosts_and_origins_are_refused() {
    let desk = Desk::new();
    let ui = Ui::start(&desk, "").signed_in();
    let (bearer, port) = (format!("Bearer {}", ui.bearer), ui.origin.rsplit(':').next().unwrap());
    for path in ["/", "/api/about"] {
        let get = |name, value: &str| {
            let headers = [("authorization", &*bearer), (name, value)];
            let (status, headers, _) = http("GET", &format!("{}{path}", ui.origin), &headers, &Value::Null).unwrap();
            let policy = headers["content-security-policy"].to_str().unwrap();
            assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"));
            assert!(!headers.contains_key("set-cookie"));
            status
        };
        assert_eq!([get("origin", &ui.origin), get("host", &format!("localhost:{port}"))], [200, 200]);
        assert_eq!(get("host", &format!("other.example:{port}")), 403);
        for origin in ["http://other.example", "http://127.0.0.1:1", "null"] {
            assert_eq!(get("origin", origin), 403, "{origin}");
        }
    }
}

#[test]
fn it_shows_one_namespace_or_all() {
    let (desk, other) = (Desk::new(), Desk::new());
    deploy(&other, &[settings("red")], "");
    let (release, ui) = (route(&other, "app"), Ui::start(&desk, "--allow-changes").signed_in());
    assert_eq!(ui.ask("GET", "releases", Value::Null).1["rows"], json!([]));
    assert_eq!(ui.ask("GET", &format!("{release}/fields?object=cm/settings"), Value::Null).0, 404);
    assert_eq!(ui.ask("POST", &format!("{release}/plans"), json!({"action": "sync"})).0, 404);
    for flags in ["-A".to_owned(), format!("-n {}", other.namespace().name())] {
        let ui = Ui::start(&desk, &flags).signed_in();
        ui.until(&release, |it| it["row"]["sync"] == "Synced" && it["row"]["health"] == "Healthy");
    }
}

#[test]
fn no_route_tells_a_secret() {
    const TEMPLATE: &str = "
        {apiVersion: v1, kind: Secret, metadata: {name: '{{ .Release.Name }}'}, stringData: {key: '{{ .Values.key }}'}}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: '{{ .Release.Name }}'}
        data:
          url: 'db://me:{{ .Values.key }}@db'
          attached: '{{ .Values.attached }}'
        ";
    let secrets = ["default-s3cret", "first-s3cret", "second-s3cret", "attached-s3cret", "drifted-s3cret"];
    let desk = Desk::new();
    chart(&desk, "app", json!({"key": secrets[0], "attached": ""}), TEMPLATE, "The key is {{ .Values.key }}.");
    let attached = secret("given", json!({"values.yaml": format!("attached: {}", secrets[3])}));
    desk.api().create(&desk.namespace().path("v1", "secrets"), attached);
    desk.run(&format!("pkg install app ./app --values-secret given --set key={}", secrets[1]));
    desk.run(&format!("pkg upgrade app --set key={}", secrets[2]));
    patch_as(&desk, "editor", "v1", "secrets/app", json!({"stringData": {"key": secrets[4]}}));
    patch_as(&desk, "editor", "v1", "configmaps/app", json!({"data": {"url": "none", "attached": "none"}}));

    let (ui, release) = (Ui::start(&desk, "--allow-changes").signed_in(), route(&desk, "app"));
    let is_whole = |it: &Value| ["status", "pending", "past"].iter().all(|part| it["release"][part].is_object());
    let mut answers = vec![ui.until(&release, is_whole)];
    for object in ["secret/app", "configmap/app"] {
        answers.push(ui.ask("GET", &format!("{release}/fields?object={object}"), Value::Null).1);
    }
    for action in [json!({"action": "sync"}), json!({"action": "rollback", "revision": 1})] {
        answers.push(ui.ask("POST", &format!("{release}/plans"), action).1);
    }
    answers.iter().for_each(|answer| assert!(answer.to_string().contains("(hidden)"), "{answer:#}"));
    assert_eq!(answers[0]["release"]["past"]["Ok"]["notes"].as_str().unwrap().trim(), "The key is (hidden).");
    ui.ask("POST", &format!("plans/{}", answers[4]["id"].as_str().unwrap()), Value::Null);
    answers.push(ui.until(&release, |it| it["release"]["run"]["done"] == true && it["row"]["sync"] == "Synced"));
    answers.push(ui.ask("GET", "releases", Value::Null).1);

    let all = format!("{:#}", json!(answers));
    for text in secrets.into_iter().flat_map(|secret| [secret.to_owned(), BASE64.encode(secret)]) {
        assert!(!all.contains(&text), "`{text}` is in {all}");
    }
}

#[test]
fn a_plan_is_carried_out_once_and_only_as_it_was_shown() {
    let desk = Desk::new();
    deploy(&desk, &[settings("red")], "");
    paint(&desk, "green");
    let (ui, release) = (Ui::start(&desk, "--allow-changes").signed_in(), route(&desk, "app"));
    ui.until(&release, |it| it["row"]["sync"] == "OutOfSync");
    let propose = |action| ui.ask("POST", &format!("{release}/plans"), action);
    let plan = || format!("plans/{}", propose(json!({"action": "sync"})).1["id"].as_str().unwrap());
    let (status, refusal) = propose(json!({"action": "rollback", "revision": 7}));
    assert!(status == 422 && refusal.to_string().contains("has no revision 7"), "{refusal}");

    let (declined, stale) = (plan(), plan());
    ui.ask("DELETE", &declined, Value::Null);
    assert_eq!(ui.ask("POST", &declined, Value::Null).0, 410);
    paint(&desk, "blue");
    assert_eq!([ui.ask("POST", &stale, Value::Null).0, ui.ask("POST", &stale, Value::Null).0], [200, 410]);
    let run = &ui.until(&release, |it| it["release"]["run"]["done"] == true)["release"]["run"];
    assert!(run["errors"].to_string().contains("changed in the cluster since the plan was made"), "{run}");
    assert_eq!(colour(&desk), "blue");
}

#[test]
fn without_the_flag_nothing_changes_and_a_link_opens_one_browser() {
    let desk = Desk::restricted();
    deploy(&desk, &[settings("red")], "");
    deploy(&desk, &[settings("blue")], "");
    paint(&desk, "green");
    let (audit, mut ui) = (desk.namespace().audit(), Ui::start(&desk, ""));
    let browser = ui.browser();
    browser.shows("tbody", &["app", "Out of sync", "Healthy"]);
    assert_eq!(browser.run("return location.hash + document.cookie"), "#/");
    browser.open(&format!("{}/#/{}/app/history", ui.origin, desk.namespace().name()));
    browser.reload();
    browser.shows("body", &["read-only", "Superseded", "Deployed"]);
    assert_eq!(browser.run("return document.querySelectorAll('button').length"), 0);
    assert_no_complaints(&browser);

    ui.bearer = browser.run("return Object.values(localStorage)[0]").as_str().unwrap().into();
    assert_eq!(ui.ask("GET", "about", Value::Null).0, 200);
    for route in [format!("{}/plans", route(&desk, "app")), "plans/1".into()] {
        assert_eq!(ui.ask("POST", &route, json!({"action": "sync"})).0, 404);
    }
    assert!(audit.writes().is_empty(), "{:?}", audit.writes());

    browser.run("localStorage.clear()");
    browser.open("about:blank");
    browser.open(&ui.link);
    browser.shows("main", &["This browser has no session"]);
}

#[test]
fn markup_stays_text() {
    let markup = |id: &str| format!("<img id={id} src=x><i>");
    let desk = Desk::new();
    let role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": markup("name")}});
    let role = annotated(role, "note", "{{ .Values.note }}");
    let web = deployment("web", &markup("image"));
    chart(&desk, "app", json!({"note": markup("value")}), &format!("{role}\n---\n{web}"), &markup("notes"));
    desk.fails("pkg install app ./app");
    let drift = json!({"metadata": {"annotations": {"note": markup("drift")}}});
    patch_as(&desk, "editor", "rbac.authorization.k8s.io/v1", &format!("roles/{}", markup("name")), drift);

    let ui = Ui::start(&desk, "--allow-changes");
    let browser = ui.browser();
    let shows = |selector, ids: &[&str]| {
        ids.iter().for_each(|id| browser.shows(selector, &[&markup(id)]));
        assert_eq!(browser.run("return document.querySelectorAll('img[id], i').length"), 0);
    };
    browser.click("a.item");
    shows(".tree", &["name", "image"]);
    browser.click(".tree a.item[href*=Role]");
    browser.click(".fields a[href$=note]");
    shows(".origin", &["value", "drift"]);
    for (tab, ids) in [("diff", &["name", "value", "drift"][..]), ("failures", &["image"]), ("notes", &["notes"])] {
        browser.click(&format!(".tabs a[href$={tab}]"));
        shows("main section", ids);
    }
    browser.click(".heading button");
    shows("dialog", &["name", "value", "drift"]);
    assert_no_complaints(&browser);

    browser.open(&format!("{}/#/{}/app/fields?object=cm/{}", ui.origin, desk.namespace().name(), markup("link")));
    shows("main .notice", &["link"]);
}

#[test]
fn the_page_follows_the_cluster_and_keeps_the_readers_place() {
    let desk = Desk::new();
    let mut ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.shows("main", &["No releases in namespace"]);
    let mut objects = vec![deployment("web", "web:1"), settings("red")];
    objects.extend((0..40).map(|number| config_map(&format!("more-{number}"), json!({}))));
    deploy(&desk, &objects, "");
    browser.shows("tbody", &["app", "Synced", "Healthy"]);
    paint(&desk, "green");
    browser.shows("tbody", &["Out of sync"]);
    browser.click("a.item");
    browser.shows(".tree", &["Deployment web", &pods(&desk, 1)[0]]);

    browser.run(
        "window.kept = document.querySelector('a[href$=more-20]');
         kept.focus(); getSelection().selectAllChildren(kept); window.top0 = kept.getBoundingClientRect().top",
    );
    let crashing = with(objects[0].clone(), "spec.template.spec.containers.0.image", json!("web:crash"));
    patch_as(&desk, "editor", "apps/v1", "deployments/web", crashing);
    browser.shows(".heading", &["Degraded"]);
    let place = "return [document.activeElement === kept, String(getSelection()), scrollY > 0,
        Math.abs(kept.getBoundingClientRect().top - top0) < 2]";
    assert_eq!(browser.run(place), json!([true, "ConfigMap more-20", true, true]));
    browser.click(".tabs a[href$=failures]");
    browser.shows(".failure", &["Deployment web", "fatal: simulated crash", "templates/all.yaml:1"]);
    browser.click(".tabs a[href$=diff]");
    browser.shows("main section", &["data.colour", "drift, by painter", "- green", "+ red", "- web:crash"]);

    desk.run("pkg uninstall app");
    browser.shows("main", &["No such release"]);
    assert_no_complaints(&browser);
    ui.child.kill().unwrap();
    browser.shows("body", &["Disconnected", "may be out of date"]);
}

#[test]
fn the_keyboard_leads_to_a_fields_origin_and_a_link_leads_back() {
    let desk = Desk::new();
    let template =
        "apiVersion: v1\ndata:\n  colour: {{ .Values.colour }}\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}";
    chart(&desk, "app", json!({"colour": "red"}), template, "");
    desk.write("mine.yaml", "# Mine\ncolour: blue");
    desk.run("pkg install first ./app");
    desk.run("pkg install second ./app -f mine.yaml");
    let ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.shows("tbody", &["first", "second"]);
    browser.press("/seco");
    eventually("the search", || (!browser.text("tbody").contains("first")).then_some(()));
    browser.press(&format!("{DOWN}{ENTER}"));
    browser.shows(".tree", &["ConfigMap second"]);
    browser.press(&format!("j{ENTER}"));
    browser.shows(".fields", &["colour"]);
    browser.press("jj");
    let origin = ["data.colour", "blue", "values.yaml:2", "replaced", "mine.yaml:2", "templates/all.yaml:3"];
    browser.shows(".origin", &origin);
    browser.reload();
    browser.shows(".origin", &origin);
    browser.press(ESCAPE);
    browser.shows(".tree", &["ConfigMap second"]);
    assert_no_complaints(&browser);
}

#[test]
fn a_large_diff_opens_with_its_deletions_and_shows_a_shared_change_once() {
    let desk = Desk::new();
    for (version, word, count) in [("1.0.0", "old", 7), ("1.1.0", "new", 6)] {
        let line = format!("{0}{word}{0}", "x".repeat(500));
        let maps: Vec<Value> = (0..count).map(|at| config_map(&format!("c{at}"), json!({"line": line}))).collect();
        desk.package("app", version, &maps.iter().map(|it| it as &dyn ToString).collect::<Vec<_>>());
        desk.run("pkg push ./app");
        if word == "old" {
            desk.run("pkg install app@1");
        }
    }
    let ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.click("a.item");
    browser.click(".tabs a[href$=diff]");
    browser.shows("main", &["sandbox", "ConfigMap/c6", "6 objects alike", "xnewx"]);
    let text = browser.text("main");
    assert!(text.to_lowercase().contains("deletions") && text.matches("data.line").count() == 1, "{text}");
    assert!(!text.contains(&"x".repeat(100)), "{text}");
    assert_no_complaints(&browser);
}

#[test]
fn sync_and_rollback_show_their_plan_and_wait_for_a_yes() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&settings("red")]);
    desk.run("pkg push ./app");
    desk.run("pkg install app@1");
    desk.package("app", "1.1.0", &[&settings("blue")]);
    desk.run("pkg push ./app");
    let (audit, ui) = (desk.namespace().audit(), Ui::start(&desk, "--allow-changes"));
    let browser = ui.browser();
    browser.click("a.item");
    browser.shows(".heading", &["Out of sync"]);
    browser.click(".heading button");
    browser.shows("dialog", &["Sync app?", "app 1.0.0 → app 1.1.0", "- red", "+ blue"]);
    browser.press(ESCAPE);
    browser.click(".heading button");
    browser.shows("dialog", &["+ blue"]);
    assert!(audit.writes().is_empty(), "{:?}", audit.writes());
    browser.click(CONFIRM);
    browser.shows("main", &["Sync is done", "Revision 2 is deployed", "Synced"]);
    assert_eq!(colour(&desk), "blue");

    browser.click(".tabs a[href$=history]");
    browser.click("button[aria-label='Roll back to revision 1']");
    browser.shows("dialog", &["Roll app back to revision 1?", "- blue", "+ red"]);
    browser.click(CONFIRM);
    browser.shows("main", &["Revision 3 is deployed", "rollback to 1"]);
    assert_eq!(colour(&desk), "red");
    assert_no_complaints(&browser);
}

#[test]
fn a_long_list_has_pages_and_filters_and_is_sent_only_as_it_changes() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&settings("red")]);
    desk.run("pkg install zebra ./app");
    chart(&desk, "bare", json!({}), "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}", "");
    (0..50).for_each(|number| _ = desk.run(&format!("pkg install bare-{number} ./bare")));
    paint(&desk, "green");
    let mut ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.shows(".pager", &["1–50 of 51"]);
    assert_eq!(browser.run("return document.querySelectorAll('tbody tr').length"), 50);
    // A release counts even if its row has never been on the screen.
    browser.click(".totals a.warn");
    browser.shows("tbody", &["zebra", "Out of sync"]);
    browser.click(".totals a");
    browser.click(".pager a[href$='page=2']");
    browser.shows(".pager", &["51–51 of 51"]);

    ui.bearer = browser.run("return Object.values(localStorage)[0]").as_str().unwrap().into();
    let version = &ui.until("releases", |it| !it.to_string().contains("Checking"))["version"];
    paint(&desk, "red");
    let news = ui.until(&format!("releases?since={version}"), |it| it["rows"] != json!([]));
    assert_eq!(news["rows"].as_array().unwrap().len(), 1, "{news:#}");
    assert_eq!([&news["rows"][0]["name"], &news["rows"][0]["sync"]], ["zebra", "Synced"]);
}

#[test]
fn the_controller_syncs_its_own_releases() {
    let desk = tenant();
    let push = |version, colour| {
        desk.package("app", version, &[&settings(colour)]);
        desk.run("pkg push ./app");
    };
    push("1.0.0", "red");
    let ui = Ui::start(&desk, "--allow-changes");
    let browser = ui.browser();
    release(&desk, "absent", json!({}));
    browser.shows("tbody", &["absent", "controller", "Pending", "Not installed"]);
    let _controller = Controller::start(&desk, "");
    release(&desk, "app", json!({}));
    browser.shows("tbody", &["Failed", "Synced", "Healthy"]);
    browser.click("a.item[href$=absent]");
    browser.click(".tabs a[href$=failures]");
    browser.shows("main .notice", &["The controller reports a failure", "absent"]);

    push("1.1.0", "blue");
    release(&desk, "app", json!({"sync": "manual"}));
    browser.open(&format!("{}/#/{}/app/diff", ui.origin, desk.namespace().name()));
    browser.shows("main", &["Out of sync", "data.colour", "blue"]);
    browser.click(".heading button");
    browser.shows("dialog", &["data.colour", "blue"]);
    assert_eq!(colour(&desk), "red");
    browser.click(CONFIRM);
    browser.shows("main", &["Sync is done", "Synced"]);
    assert_eq!(colour(&desk), "blue");

    browser.click(".tabs a[href$=objects]");
    browser.click(".tree a.item");
    browser.click(".fields a[href$=colour]");
    browser.shows(".origin", &["blue", "templates/all.yaml:1"]);
    assert_no_complaints(&browser);
    browser.click(".tabs a[href$=history]");
    browser.click(".history button");
    browser.shows("dialog", &["the controller manages release app"]);
    assert_eq!(browser.text(CONFIRM), "");
}

#[test]
fn a_cluster_that_goes_away_is_reported_until_it_is_back() {
    let (desk, is_down) = (Desk::new(), Arc::new(AtomicBool::new(false)));
    deploy(&desk, &[settings("red")], "");
    let down = is_down.clone();
    let proxy =
        desk.namespace().proxy(move |_| if down.load(Ordering::Relaxed) { Fault::DropBefore } else { Fault::Pass });
    let ui = Ui::start(&desk, &format!("--kubeconfig {}", proxy.kubeconfig().display()));
    let browser = ui.browser();
    browser.shows("body", &["Live", "Synced"]);
    is_down.store(true, Ordering::Relaxed);
    proxy.hang_up();
    browser.shows("body", &["Disconnected", "the cluster does not answer", "app"]);
    paint(&desk, "green");
    is_down.store(false, Ordering::Relaxed);
    browser.shows("body", &["Live", "Out of sync"]);
}
