//! Webhooks hear of failures, recoveries and pending syncs, once each, and their URLs stay secret.

use std::sync::{Arc, Mutex};

use pkg_registry_tests::{Fault, Proxy, Sandbox, eventually};
use serde_json::{Value, json};

use super::{API, Controller, keeps_to_itself, publish, pushed, reaches, release, remove, settings, tenant};
use crate::desk::{Desk, config_map};

/// Takes every post, and keeps its path and body.
struct Receiver {
    server: Proxy,
    posts: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Receiver {
    fn start() -> Self {
        let posts = Arc::<Mutex<Vec<_>>>::default();
        let kept = posts.clone();
        let server = Proxy::new(Sandbox::shared().registry(), move |seen| {
            kept.lock().unwrap().push((seen.path.clone(), serde_json::from_slice(&seen.body).unwrap()));
            Fault::Answer(200, Vec::new(), Vec::new())
        });
        Self { server, posts }
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}/hunter2/{path}", self.server.host())
    }

    /// All that was posted to a path, once that is at least so many.
    #[track_caller]
    fn got(&self, path: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{count} posts to {path}"), || {
            let posts = self.posts.lock().unwrap();
            let bodies: Vec<Value> = posts.iter().filter(|it| it.0.ends_with(path)).map(|it| it.1.clone()).collect();
            (bodies.len() >= count).then_some(bodies)
        })
    }

    fn store(&self, desk: &Desk, name: &str) {
        desk.run(&format!("kubectl create secret generic {name} --from-literal 'url={}\n'", self.url(name)));
    }
}

#[test]
fn each_webhook_hears_of_each_turn_once_and_in_order() {
    let (mut desk, receiver) = (tenant(), Receiver::start());
    desk.set_variable("PKG_WEBHOOK_URL", receiver.url("operator"));
    receiver.store(&desk, "plain");
    receiver.store(&desk, "slack");
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    desk.run(&format!("kubectl create secret generic dead --from-literal url=http://{}", silent.local_addr().unwrap()));
    let notify =
        json!([{"secret": "dead"}, {"secret": "plain"}, {"secret": "slack", "format": "slack"}, {"secret": "absent"}]);
    let spec = |version: &str, sync: &str| json!({"package": pushed(&desk, &format!("app@{version}")), "sync": sync, "interval": "1s", "notify": notify});
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    publish(&desk, "app", "3.0.0", &[config_map("settings", json!({"level": "<!channel> ``` & more"}))]);
    release(&desk, "app", spec("1", "automatic"));
    let controller = Controller::start(&desk, "--verbose --no-leader-election");
    let synced = reaches(&desk, "app", "Synced", &[]);
    assert!(synced["warnings"][0].as_str().unwrap().contains("Secret `absent`"), "{synced}");

    release(&desk, "app", spec("2", "automatic"));
    let failed = reaches(&desk, "app", "Failed", &[]);
    controller.looks_again("app", 2);
    release(&desk, "app", spec("1", "automatic"));
    reaches(&desk, "app", "Synced", &[]);
    release(&desk, "app", spec("3", "manual"));
    receiver.got("plain", 3);
    keeps_to_itself(&desk, &controller, &[synced, failed.clone()], "hunter2");

    // Another process does not tell again of what waits. It can still tell when the account is gone.
    drop(controller);
    let controller = Controller::start(&desk, "--verbose --no-leader-election");
    controller.looks_again("app", 2);
    desk.run("kubectl delete serviceaccount deployer");
    receiver.got("plain", 4);
    remove(&desk, API, "releases/app");

    let posts = receiver.got("plain", 5);
    let events: Vec<&Value> = posts.iter().map(|post| &post["event"]).collect();
    assert_eq!(events, ["failed", "recovered", "pending", "failed", "orphaned"]);
    assert_eq!(receiver.got("operator", 5), posts);
    assert_eq!((&posts[0]["namespace"], &posts[0]["name"]), (&json!(desk.namespace().name()), &json!("app")));
    assert_eq!(posts[0]["message"], failed["conditions"][0]["message"]);
    assert_eq!(posts[2]["package"]["version"], "3.0.0");
    let pending = receiver.got("slack", 5)[2]["text"].as_str().unwrap().to_owned();
    assert!(pending.contains("/app` waits for a sync") && pending.contains("&lt;!channel&gt;"), "{pending}");
    assert_eq!(pending.matches("```").count(), 2, "{pending}");
}

#[test]
fn only_allowed_hosts_are_fetched_from_and_notified() {
    let (desk, receiver) = (tenant(), Receiver::start());
    receiver.store(&desk, "plain");
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    let elsewhere = Proxy::new(Sandbox::shared().registry(), |_| Fault::Pass);
    let package = format!("oci://{}/{}/app@1", elsewhere.host(), desk.namespace().name());
    release(&desk, "app", json!({"package": package, "notify": [{"secret": "plain"}]}));
    let mut controller = Controller::start(&desk, &format!("--allowed-host {}", Sandbox::shared().registry()));
    let refused = reaches(&desk, "app", "Failed", &[&elsewhere.host(), "`allowedHosts`"]);
    release(&desk, "app", json!({}));
    reaches(&desk, "app", "Synced", &[]);

    // A stop ends the tries at the webhook.
    super::signal(controller.child.id(), "TERM");
    assert_eq!(controller.ends(), Some(0));
    super::told(&desk, "app", "NotificationFailed", "the webhook in the Secret `plain`");
    assert!(receiver.posts.lock().unwrap().is_empty());
    keeps_to_itself(&desk, &controller, &[refused], "hunter2");
}
