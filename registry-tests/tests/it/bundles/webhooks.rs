//! Posting JSON to a URL that is a secret.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pkg_bundle::Event;
use pkg_registry_tests::{Fault, Proxy};
use serde_json::json;

use super::confined::{NO_UPSTREAM, confined_to, redirect, watched};
use super::{Machine, answer, fails};

#[tokio::test]
async fn a_post_is_sent_again_until_it_is_taken() {
    let is_up = AtomicBool::new(false);
    let (server, requests) = watched(NO_UPSTREAM, move |_| match is_up.swap(true, Ordering::SeqCst) {
        true => answer(204, ""),
        false => answer(503, ""),
    });
    let url = format!("http://{}/hook?key=1", server.host());
    confined_to(&[&server.host()]).client.post_json(&url, &json!({"text": "failed"})).await.unwrap();
    let requests: Vec<_> = requests.try_iter().collect();
    assert_eq!(requests.len(), 2);
    for seen in requests {
        assert_eq!([&seen.method, &seen.path, &seen.query], ["POST", "/hook", "key=1"]);
        assert_eq!((seen.header("content-type"), &seen.body[..]), ("application/json", &br#"{"text":"failed"}"#[..]));
    }
}

#[tokio::test]
async fn no_failure_tells_more_of_the_url_than_its_host() {
    let (other, requests) = watched(NO_UPSTREAM, |_| answer(200, ""));
    let elsewhere = format!("http://{}/hidden", other.host());
    let server = Proxy::new(NO_UPSTREAM, move |seen| match seen.path.trim_start_matches("/hidden/") {
        "gone" => answer(404, "the body is hidden"),
        "busy" => answer(503, json!({"message": "hidden"}).to_string()),
        "large" => answer(200, vec![b' '; 5 << 20]),
        "loop" => redirect(307, "/hidden/loop".into()),
        "odd" => redirect(307, "ftp://hidden/".into()),
        "see" => redirect(303, "/hidden/gone".into()),
        "away" => redirect(307, elsewhere.clone()),
        _ => Fault::DropBefore,
    });
    let machine = Machine::with(|settings| {
        (settings.confined, settings.allowed_hosts) = (true, vec![server.host()]);
        settings.report_after = Duration::ZERO;
    });
    let url = |path: &str| format!("http://hidden:hidden@{}/hidden/{path}?hidden=hidden", server.host());
    for (url, expected) in [
        (url("gone"), format!("http://{} answered 404", server.host())),
        (url("busy"), "answered 503".into()),
        (url("large"), "past the limit".into()),
        (url("loop"), "too many redirects".into()),
        (url("odd"), "not an HTTP URL".into()),
        (url("see"), "answered 303".into()),
        (url("away"), format!("{} is not an allowed host", other.host())),
        (url("dropped"), "cannot reach".into()),
        ("hidden/hidden".into(), "the URL is invalid".into()),
    ] {
        let said = fails(machine.client.post_json(&url, &json!({})).await, &expected);
        assert!(!said.contains("hidden"), "{said}");
    }
    let events: Vec<Event> = machine.events.try_iter().collect();
    assert!(events.iter().any(|event| matches!(event, Event::Retry { .. })));
    assert!(events.iter().any(|event| matches!(event, Event::Waiting { .. })));
    assert!(!format!("{events:?}").contains("hidden"), "{events:?}");
    assert_eq!(requests.try_iter().count(), 0);
}
