//! No wait is silent or endless. The servers here never finish, so only a deadline ends a test.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use pkg_bundle::{ChartRepository, Event, GitSource, Selector};
use pkg_registry_tests::{Fault, Proxy};

use super::{Machine, bundle, fails, team};
use crate::desk::Desk;

/// Answers every request with a body that never ends. Returns its host, and hears of each client that hangs up.
fn dripping_server() -> (String, mpsc::Receiver<()>) {
    let (listener, (sender, hang_ups)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let sender = sender.clone();
            std::thread::spawn(move || {
                _ = stream.read(&mut [0; 4096]);
                _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 1000000\r\n\r\n");
                while stream.write_all(b" ").is_ok() {
                    std::thread::sleep(Duration::from_millis(20));
                }
                _ = sender.send(());
            });
        }
    });
    (host, hang_ups)
}

fn impatient() -> Machine {
    Machine::with(|settings| (settings.timeout, settings.report_after) = (Some(Duration::from_secs(2)), Duration::ZERO))
}

#[tokio::test]
async fn a_dripping_server_is_named_and_given_up_on() {
    let ((host, _), machine) = (dripping_server(), impatient());
    let (client, registry, url) = (&machine.client, team(&host), format!("http://{host}/web"));
    let (app, charts) = (registry.repository("app").unwrap(), ChartRepository::new(&url, None).unwrap());
    let built = bundle("1.0.0", "a");
    let outcomes = tokio::join!(
        client.pull(&app, &Selector::Stable),
        client.push(&registry, &built, false),
        client.pull_chart(&charts, "web", &Selector::Stable),
        client.download(&url, None),
    );
    for outcome in [outcomes.0.map(drop), outcomes.1.map(drop), outcomes.2.map(drop), outcomes.3.map(drop)] {
        assert!(fails(outcome, "gave up waiting for").contains(&host));
    }
    let names_it = |event: &Event| matches!(event, Event::Waiting { what, .. } if what.contains(&host));
    assert_eq!(machine.events.try_iter().filter(names_it).count(), 4);
}

#[tokio::test]
async fn git_is_ended_with_the_programs_that_it_started() {
    let ((host, hang_ups), machine) = (dripping_server(), impatient());
    let source = GitSource::new(&format!("http://{host}/repo.git"), "", None).unwrap();
    fails(machine.client.fetch_git(&source).await, &format!("gave up waiting for http://{host}/repo.git"));
    hang_ups.recv_timeout(Duration::from_secs(120)).expect("the connection is still open");
}

#[tokio::test]
async fn the_deadline_covers_all_requests_of_an_operation() {
    let mut page = 0;
    let endless = Proxy::new("127.0.0.1:1", move |seen| {
        page += 1;
        std::thread::sleep(Duration::from_millis(5));
        Fault::Answer(200, vec![("link", format!("<{}?last={page}>; rel=next", seen.path))], b"{}".into())
    });
    fails(impatient().client.versions(&team(&endless.host()).repository("app").unwrap()).await, "gave up waiting");

    // There is no use in sleeping past the deadline.
    let throttling = Proxy::new("127.0.0.1:1", |_| Fault::Throttle(60));
    fails(impatient().client.versions(&team(&throttling.host()).repository("app").unwrap()).await, "429");
}

#[test]
fn the_timeout_flag_bounds_fetching_and_credential_helpers() {
    let (mut desk, (host, _)) = (Desk::new(), dripping_server());
    let closed = Proxy::new("127.0.0.1:1", |_| Fault::Answer(401, Vec::new(), Vec::new()));
    desk.write(".home/DOCKER_CONFIG/config.json", r#"{"credsStore": "stuck"}"#);
    desk.write("bin/docker-credential-stuck", "#!/bin/sh\nsleep 600");
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(desk.path("bin/docker-credential-stuck"), executable).unwrap();
    desk.set_variable("PATH", format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap()));
    let runs = [
        (format!("pkg install app oci://{host}/app --timeout 5s"), host.as_str()),
        (format!("pkg render git+http://{host}/repo.git --timeout 5s"), "repo.git"),
        (format!("pkg versions oci://{}/app --timeout 5s", closed.host()), "`docker-credential-stuck get`"),
    ];
    for (child, awaited) in runs.map(|(line, awaited)| (desk.start(&line), awaited)) {
        let said = crate::desk::finish(child);
        said.has(&["gave up waiting for", "after 5s", "--timeout"]);
        assert!(said.stderr.lines().any(|line| line.starts_with("waiting for") && line.contains(awaited)));
    }
}
