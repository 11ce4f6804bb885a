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
    assert_eq!(config(&machine)["auths"][server.host()], json!({"auth": pair}));
    assert_eq!(machine.path("config.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let pushed = client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap();
    assert_eq!(client.pull(&pushed.repository, &Selector::Stable).await.unwrap().digest, pushed.digest);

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
    let place = client.login(&registry, Login::password(Registry::USER, Registry::PASSWORD)).await.unwrap();
    assert_eq!((place.as_str(), &config(&machine)["auths"][server.host()]), ("docker-credential-test", &json!({})));
    let app = client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap().repository;
    assert!(client.logout(&registry).await.unwrap());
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
        let challenge = format!("Bearer realm=\"http://{}/token\",service=\"a,b\"", seen.header("host"));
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
async fn a_login_does_not_follow_a_redirect() {
    let ((open, registry), (closed, _)) = (start(Access::Open), start(Access::Password));
    Machine::new().client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap();
    let (sender, received) = mpsc::channel();
    let storage = Proxy::new(open.host(), move |seen| {
        sender.send(seen.header("authorization").to_owned()).unwrap();
        Fault::Pass
    });
    let elsewhere = storage.host();
    let front = Proxy::new(closed.host(), move |seen| match seen.header("authorization") {
        "" => Fault::Pass,
        _ => Fault::Answer(307, vec![("location", format!("http://{elsewhere}{}", seen.path))], Vec::new()),
    });
    let machine = Machine::with(|settings| settings.logins.push((front.host(), Login::password("a", "b"))));
    machine.client.pull(&team(&front.host()).repository("app").unwrap(), &Selector::Stable).await.unwrap();
    assert_eq!(received.try_iter().collect::<Vec<_>>(), [""; 4]);
}
