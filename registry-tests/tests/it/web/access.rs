//! Who may ask the server, and what it never tells or does.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::*;
use crate::desk::deployment;
use crate::scene::{annotated, deploy, secret};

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
        let posts = [&*plans, &format!("{release}/stop"), "plans/1", "sources"].map(|route| ("POST", route.to_owned()));
        let reads = reads.map(|(method, route)| (method, route.to_owned()));
        for (method, route) in reads.iter().chain(&posts).chain(&[("DELETE", "plans/1".into())]) {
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
    for route in [format!("{}/plans", route(&desk, "app")), format!("{}/stop", route(&desk, "app")), "plans/1".into()] {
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
