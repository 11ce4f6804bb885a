//! Passwords, tokens, and Docker's config and helpers.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkg_bundle::{Event, Login, Selector};
use pkg_registry_tests::{Access, Fault, Proxy, Registry};
use serde_json::{Value, json};

use super::{Machine, answer, bundle, fails, start, team};

fn config(machine: &Machine) -> Value {
    serde_json::from_slice(&fs::read(machine.path("config.json")).unwrap()).unwrap()
}

fn configure(machine: &Machine, config: &Value) {
    fs::write(machine.path("config.json"), config.to_string()).unwrap();
}

#[tokio::test]
async fn a_login_is_checked_stored_used_and_removed() {
    let ((server, registry), machine) = (start(Access::Password), Machine::new());
    let (client, before) = (&machine.client, json!({"auths": {"other.test": {"auth": "YTpi"}}, "theme": "dark"}));
    configure(&machine, &before);
    fails(client.push(&registry, &bundle("1.0.0", "a"), false).await, &format!("pkg login {}", server.host()));
    let said = fails(client.login(&registry, Login::password(Registry::USER, "hunter2")).await, "refused the login");
    assert!(!said.contains("hunter2") && config(&machine) == before);

    client.login(&registry, Login::password(Registry::USER, Registry::PASSWORD)).await.unwrap();
    let pair = STANDARD.encode(format!("{}:{}", Registry::USER, Registry::PASSWORD));
    assert_eq!(config(&machine)["auths"][format!("{}/team", server.host())], json!({"auth": pair}));
    assert_eq!(machine.path("config.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let pushed = client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap();
    assert_eq!(client.pull(&pushed.repository, &Selector::Stable).await.unwrap().digest, pushed.digest);

    let stale = Machine::new();
    configure(&stale, &json!({"auths": {format!("{}/team", server.host()): {"auth": "YTpi"}}}));
    fails(stale.client.versions(&pushed.repository).await, &format!("`pkg login {}/team` again", server.host()));

    assert_eq!([client.logout(&registry).await.unwrap(), client.logout(&registry).await.unwrap()], [true, false]);
    assert_eq!(config(&machine), before);
    fails(client.versions(&pushed.repository).await, "asks for a login");
}

/// Helpers are found on PATH, which a test cannot change for itself. So this one runs again in a new process.
#[tokio::test]
async fn a_helper_keeps_the_login() {
    const HELPER: &str = r#"#!/bin/sh
        case $1 in
            store) cat >"$0.kept" ;;
            get) cat "$0.kept" 2>/dev/null || { echo "credentials not found in native keychain"; exit 1; } ;;
            erase) rm "$0.kept" ;;
        esac"#;
    let machine = Machine::new();
    if std::env::var_os("WITH_TEST_HELPER").is_none() {
        let helper = machine.path("docker-credential-test");
        fs::write(&helper, HELPER).unwrap();
        fs::set_permissions(&helper, fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:{}", machine.home.path().display(), std::env::var("PATH").unwrap());
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            again.arg("a_helper_keeps_the_login").env("WITH_TEST_HELPER", "1").env("PATH", path).output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(said.contains("ok. 1 passed"), "{said}");
        return;
    }
    let ((server, registry), client) = (start(Access::Password), &machine.client);
    configure(&machine, &json!({"credsStore": "absent", "credHelpers": {server.host(): "test"}}));
    let host = pkg_bundle::Registry::parse(server.host()).unwrap();
    let place = client.login(&host, Login::password(Registry::USER, Registry::PASSWORD)).await.unwrap();
    assert_eq!((place.as_str(), &config(&machine)["auths"][server.host()]), ("docker-credential-test", &json!({})));
    let app = client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap().repository;
    assert!(client.logout(&host).await.unwrap());
    fails(client.versions(&app).await, "asks for a login");

    configure(&machine, &json!({"credsStore": "absent"}));
    fails(client.versions(&app).await, "asks for a login");
    assert!(
        machine
            .events
            .try_iter()
            .any(|event| matches!(event, Event::Warning(text) if text.contains("docker-credential-absent")))
    );
}

/// Anyone may pull; a push needs a password or an identity token. A token lasts for three requests.
fn token_service(upstream: &str) -> Proxy {
    let (mut valid, mut may_push, mut uses) = (0, false, 0);
    Proxy::new(upstream, move |seen| {
        if seen.path == "/token" {
            let asked = format!("{}{}", seen.query, String::from_utf8_lossy(&seen.body));
            let known = seen.header("authorization") == "Basic YTpi" || asked.contains("refresh_token=my%2Btoken");
            assert!(
                asked.contains("service=a%2Cb") && asked.contains("scope=repository%3Ateam%2Fapp%3Apull"),
                "{asked}"
            );
            (valid, may_push, uses) = (valid + 1, known && asked.contains("push"), 0);
            let key = if seen.method == "POST" { "access_token" } else { "token" };
            return answer(200, json!({key: format!("t{valid}")}).to_string());
        }
        uses += 1;
        if seen.header("authorization") == format!("Bearer t{valid}") && uses <= 3 && (may_push || !seen.is_write) {
            return Fault::Pass;
        }
        let challenge = format!(
            r#"Basic realm="\"Bearer\", no", bearer realm="http://{}/token", Service="a,b""#,
            seen.header("host")
        );
        Fault::Answer(401, vec![("www-authenticate", challenge)], Vec::new())
    })
}

#[tokio::test]
async fn tokens_are_fetched_and_renewed() {
    let server = start(Access::Open).0;
    let proxy = token_service(server.host());
    let registry = team(&proxy.host());
    for (version, entry) in [("1.0.0", json!({"auth": "YTpi"})), ("1.1.0", json!({"identitytoken": "my+token"}))] {
        let machine = Machine::new();
        fails(machine.client.push(&registry, &bundle(version, "a"), false).await, "asks for a login");
        configure(&machine, &json!({"auths": {format!("https://{}/v1/", proxy.host()): entry}}));
        let pushed = machine.client.push(&registry, &bundle(version, "a"), false).await.unwrap();
        assert_eq!(
            Machine::new().client.pull(&pushed.repository, &Selector::Stable).await.unwrap().digest,
            pushed.digest
        );
    }
}

#[tokio::test]
async fn a_stale_login_does_not_block_a_public_package() {
    let ((server, registry), machine) = (start(Access::Open), Machine::new());
    machine.client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap();
    let front = Proxy::new(server.host(), |seen| match (seen.path.as_str(), seen.header("authorization")) {
        ("/token", "") => answer(200, r#"{"token": "anyone"}"#),
        (path, "Bearer anyone") if !seen.is_write && !path.contains("/private/") => Fault::Pass,
        _ => {
            let challenge = format!("Bearer realm=\"http://{}/token\"", seen.header("host"));
            Fault::Answer(401, vec![("www-authenticate", challenge)], Vec::new())
        }
    });
    configure(&machine, &json!({"auths": {front.host(): {"auth": "YTpi"}}}));
    let (client, registry) = (&machine.client, team(&front.host()));
    // The first request is for a tag that does not exist.
    let selector = Selector::parse("v1.0.0").unwrap();
    client.pull(&registry.repository("app").unwrap(), &selector).await.unwrap();
    assert!(machine.events.try_iter().any(|it| matches!(it, Event::Warning(text) if text.contains("was refused"))));
    for name in ["private", "hidden"] {
        fails(client.pull(&registry.repository(name).unwrap(), &selector).await, "refused the stored login");
    }
    fails(client.push(&registry, &bundle("2.0.0", "a"), false).await, "refused the stored login");
    fails(client.login(&registry, Login::password("a", "b")).await, "refused the login");
}

#[tokio::test]
async fn a_login_that_is_shown_nothing_does_not_hide_the_next() {
    let server = start(Access::Open).0;
    let front = Proxy::new(server.host(), |seen| match seen.header("authorization") {
        "Basic YTpi" => answer(404, ""),
        "Basic Yzpk" => Fault::Pass,
        _ => Fault::Answer(401, vec![("www-authenticate", "Basic realm=a".into())], Vec::new()),
    });
    let machine = || {
        let machine =
            Machine::with(|it| it.other_auth_files = vec![it.docker_config.clone().unwrap().with_extension("helm")]);
        configure(&machine, &json!({"auths": {front.host(): {"auth": "YTpi"}}}));
        fs::write(machine.path("config.helm"), json!({"auths": {front.host(): {"auth": "Yzpk"}}}).to_string()).unwrap();
        machine
    };
    let app = machine().client.push(&team(&front.host()), &bundle("1.0.0", "a"), false).await.unwrap().repository;
    // Both logins get 404 for the tag `v1.0.0`.
    for range in ["1", "1.0.0", "v1.0.0"] {
        machine().client.pull(&app, &Selector::parse(range).unwrap()).await.unwrap();
    }
}

#[tokio::test]
async fn a_login_is_gone_for_good_once_a_redirect_leaves_its_host() {
    let ((open, registry), (closed, _)) = (start(Access::Open), start(Access::Password));
    Machine::new().client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap();
    let redirect = |status, to: String| Fault::Answer(status, vec![("location", to)], Vec::new());
    for status in [301, 302, 303, 307, 308] {
        let (sender, received) = mpsc::channel();
        let storage = Proxy::new(open.host(), move |seen| {
            sender.send(seen.header("authorization").to_owned()).unwrap();
            seen.path.strip_prefix("/moved").map_or(Fault::Pass, |path| redirect(status, path.into()))
        });
        let elsewhere = storage.host();
        // The first redirect stays on the host, and keeps the login.
        let front = Proxy::new(closed.host(), move |seen| match seen.header("authorization") {
            "" => Fault::Pass,
            _ if seen.path.starts_with("/moved") => redirect(status, format!("http://{elsewhere}{}", seen.path)),
            _ => redirect(status, format!("/moved{}", seen.path)),
        });
        let machine = Machine::with(|settings| settings.logins.push((front.host(), Login::password("a", "b"))));
        machine.client.pull(&team(&front.host()).repository("app").unwrap(), &Selector::Stable).await.unwrap();
        machine.client.download(&format!("http://{}/v2/", front.host()), None).await.unwrap();
        assert_eq!(received.try_iter().collect::<Vec<_>>(), [""; 10]);
    }
}

#[tokio::test]
async fn an_identity_token_does_not_follow_a_redirect() {
    let (server, (sender, received)) = (start(Access::Open).0, mpsc::channel());
    let elsewhere = Proxy::new(server.host(), move |seen| {
        sender.send(seen.body.clone()).unwrap();
        Fault::Pass
    });
    let target = format!("http://{}/token", elsewhere.host());
    let front = Proxy::new(server.host(), move |seen| {
        let challenge = format!("Bearer realm=\"http://{}/token\"", seen.header("host"));
        let status = if seen.path == "/token" { 307 } else { 401 };
        Fault::Answer(status, vec![("location", target.clone()), ("www-authenticate", challenge)], Vec::new())
    });
    let machine = Machine::with(|settings| settings.logins.push((front.host(), Login::IdentityToken("t".into()))));
    fails(machine.client.versions(&team(&front.host()).repository("app").unwrap()).await, "a login to another host");
    assert_eq!(received.try_iter().count(), 0);
}

#[tokio::test]
async fn the_key_that_covers_most_of_the_path_gives_the_login() {
    let (server, (sender, received)) = (start(Access::Open).0, mpsc::channel());
    let front = Proxy::new(server.host(), move |seen| match seen.header("authorization").strip_prefix("Basic ") {
        None => Fault::Answer(401, vec![("www-authenticate", "Basic realm=a".into())], Vec::new()),
        Some(pair) => {
            sender.send(String::from_utf8(STANDARD.decode(pair).unwrap()).unwrap()).unwrap();
            answer(200, r#"{"tags": ["1.0.0"]}"#)
        }
    });
    let host = front.host();
    let cases: [(&[&str], Option<usize>); 7] = [
        (&["HOST", "HOST/team", "HOST/team/app", "HOST/team/app/x"], Some(2)),
        (&["HOST/tea", "HOST", "HOST/other"], Some(1)),
        (&["HOST/other"], None),
        (&["https://HOST/v1/", "HOST"], Some(1)),
        (&["HOST", "https://HOST/v2/team/"], Some(1)),
        (&["https://HOST/artifactory/api"], Some(0)),
        (&["127.0.0.1", &host.replacen("127", "*", 1)], Some(1)),
    ];
    for (keys, expected) in cases {
        let entry = |(index, key): (usize, &&str)| {
            (key.replace("HOST", &host), json!({"auth": STANDARD.encode(format!("{index}:"))}))
        };
        let text = format!("\u{feff}{}\r\n", json!({"auths": Value::from_iter(keys.iter().enumerate().map(entry))}));
        let given = Machine::with(|it| it.logins = pkg_bundle::logins_in_config("a Secret", text.as_bytes()).unwrap());
        let stored = Machine::new();
        fs::write(stored.path("config.json"), &text).unwrap();
        for machine in [given, stored] {
            let outcome = machine.client.versions(&team(&host).repository("app").unwrap()).await;
            assert_eq!(outcome.is_ok(), expected.is_some(), "{keys:?}");
            assert_eq!(received.try_iter().last(), expected.map(|index| format!("{index}:")), "{keys:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn logging_in_and_out_changes_one_entry_only() {
    let (server, machine) = (start(Access::Open).0, Machine::new());
    let (host, place) =
        (server.host(), |path: &str| pkg_bundle::Registry::parse(&format!("{}{path}", server.host())).unwrap());
    let mut auths =
        json!({host: {"identitytoken": "old", "email": "a@b.test"}, format!("{host}/other"): {"auth": "Yzpk"}});
    configure(&machine, &json!({"auths": auths}));
    let mut logins = tokio::task::JoinSet::new();
    for path in (0..12).map(|number| format!("/team{number}")).chain([String::new()]) {
        auths[format!("{host}{path}")] = json!({"auth": "YTpi"});
        let (client, registry) = (machine.client.clone(), place(&path));
        logins.spawn(async move { client.login(&registry, Login::password("a", "b")).await.unwrap() });
    }
    logins.join_all().await;
    auths[host]["email"] = "a@b.test".into();
    assert_eq!(config(&machine)["auths"], auths);

    for path in ["/team0", ""] {
        assert!(machine.client.logout(&place(path)).await.unwrap());
        auths.as_object_mut().unwrap().remove(&format!("{host}{path}"));
        assert_eq!(config(&machine)["auths"], auths);
    }
}
