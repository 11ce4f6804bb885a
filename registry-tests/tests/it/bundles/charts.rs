//! Classic chart repositories and plain downloads, from a server that the test plays.

use std::sync::{Arc, Mutex};

use pkg_bundle::{ChartRepository, Digest, Login, Selector};
use pkg_registry_tests::{Access, Fault, Proxy};
use serde_json::json;

use super::{Machine, answer, chart, fails, start};

#[tokio::test]
async fn charts_are_resolved_checked_and_cached() {
    let ((upstream, _), machine) = (start(Access::Open), Machine::new());
    let mirror = Proxy::new(upstream.host(), |seen| match seen.header("authorization") {
        "" => answer(200, chart("2.0.0").archive()),
        _ => answer(400, "the login must stay with the repository"),
    });
    let entry = |version, url: String| json!({"version": version, "urls": [url], "digest": Digest::of(chart(version).archive()).hex()});
    let entries = [
        entry("1.0.0", "web.tgz".into()),
        entry("0.9.0", "web.tgz".into()),
        entry("2.0.0", format!("http://{}/a", mirror.host())),
    ];
    let log = Arc::new(Mutex::new(Vec::new()));
    let served = log.clone();
    let server = Proxy::new(upstream.host(), move |seen| {
        let (status, body) = match (seen.header("authorization"), seen.path.as_str(), seen.header("if-none-match")) {
            ("Basic YTpi", "/charts/index.yaml", "\"1\"") => (304, Vec::new()),
            ("Basic YTpi", "/charts/index.yaml", _) => (200, json!({"entries": {"web": entries}}).to_string().into()),
            ("Basic YTpi", "/charts/web.tgz", _) => (200, chart("1.0.0").archive().into()),
            _ => (401, Vec::new()),
        };
        served.lock().unwrap().push(status);
        Fault::Answer(status, vec![("etag", "\"1\"".into())], body)
    });
    let url = format!("http://{}/charts", server.host());
    fails(machine.client.chart_index(&ChartRepository::new(&url, None).unwrap()).await, "password");
    let repository = ChartRepository::new(&url, Some(Login::password("a", "b"))).unwrap();
    let pull = async |range| machine.client.pull_chart(&repository, "web", &Selector::parse(range).unwrap()).await;
    for (range, version) in [("1", "1.0.0"), ("1.0.0", "1.0.0"), ("*", "2.0.0")] {
        assert_eq!(pull(range).await.unwrap().metadata.version, version);
    }
    assert_eq!(*log.lock().unwrap(), [401, 200, 200, 304]);
    assert!(fails(pull("0.9").await, "does not match its digest").contains("`helm repo index`"));
    assert_eq!(machine.client.cached_chart_index(&repository).unwrap().search("web")[0].version, "2.0.0");
}

#[tokio::test]
async fn a_download_is_checked_and_its_query_stays_out_of_errors() {
    let ((upstream, _), machine) = (start(Access::Open), Machine::new());
    let server = Proxy::new(upstream.host(), |seen| match seen.path.as_str() {
        "/file" => answer(200, "content"),
        "/dropped" => Fault::DropBefore,
        _ => answer(404, ""),
    });
    let download = async |path, digest| {
        machine.client.download(&format!("http://{}/{path}?key=hunter2", server.host()), digest).await
    };
    assert_eq!(download("file", Some(Digest::of(b"content"))).await.unwrap(), b"content");
    for (path, expected) in
        [("file", "does not match its digest"), ("absent", "404 Not Found"), ("dropped", "cannot reach")]
    {
        assert!(!fails(download(path, Some(Digest::of(b""))).await, expected).contains("hunter2"));
    }
}
