//! What the controller does when its watch is refused, cut, out of date, or brings what cannot be read.

use std::sync::{Arc, Mutex};

use pkg_registry_tests::Fault;
use serde_json::json;

use super::{Controller, publish, reaches, release, settings, tenant};

#[test]
fn a_watch_resumes_where_it_stopped_and_lists_again_only_when_it_must() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));

    let too_deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let bookmark = json!({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "7"}}});
    let mut answers = [
        (200, format!(r#"{{"metadata": {{"continue": "next"}}, "items": [{{"spec": {too_deep}}}]}}"#)),
        (200, json!({"metadata": {"resourceVersion": "5"}, "items": []}).to_string()),
        (403, json!({"message": "not yet"}).to_string()),
        (200, format!("{{\"type\": \"ADDED\", \"object\": {too_deep}}}\n{bookmark}\n{{\"type\": \"MODI")),
        (200, json!({"type": "ERROR", "object": {"code": 410, "message": "too old"}}).to_string()),
    ]
    .into_iter();
    let asked = Arc::new(Mutex::new(Vec::<String>::new()));
    let noted = asked.clone();
    let proxy = desk.namespace().proxy(move |seen| {
        if !seen.path.ends_with("/releases") || !seen.query.contains("labelSelector") {
            return Fault::Pass;
        }
        let start = seen.query.split('&').find(|it| it.starts_with("continue=") || it.starts_with("resourceVersion="));
        noted.lock().unwrap().push(start.unwrap_or("list").to_owned());
        answers.next().map_or(Fault::Pass, |(status, body)| Fault::Answer(status, Vec::new(), body.into()))
    });
    let controller = Controller::start(&desk, &format!("--kubeconfig {}", proxy.kubeconfig().display()));

    reaches(&desk, "app", "Synced", &[]);
    let expected = ["list", "continue=next", "resourceVersion=5", "resourceVersion=5", "resourceVersion=7", "list"];
    assert_eq!(asked.lock().unwrap()[..6], expected);
    assert_eq!(controller.log().matches("cannot read a Release").count(), 2);
    controller.says("cannot watch Release resources: not yet");
}
