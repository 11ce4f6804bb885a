//! `pkg-bundle` against real registries, and against proxies that play other registries' ways.

mod charts;
mod confined;
mod logins;
mod peers;
mod quirks;
mod transfers;
mod waits;
mod webhooks;

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use pkg_bundle::{Bundle, Client, Event, Metadata, Registry, Settings};
use pkg_document::{Diagnostic, FileSet};
use pkg_registry_tests::{Access, Fault, Seen};
use serde_json::{Value, json};
use tempfile::TempDir;

/// One user's machine: a cache, a Docker config, and a client that uses them.
struct Machine {
    home: TempDir,
    client: Client,
    events: mpsc::Receiver<Event>,
}

impl Machine {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(change: impl FnOnce(&mut Settings)) -> Self {
        let (home, (sender, events)) = (tempfile::tempdir().unwrap(), mpsc::channel());
        let mut settings = Settings::new(home.path().join("cache"));
        settings.docker_config = Some(home.path().join("config.json"));
        settings.retry_wait = Duration::from_millis(1);
        change(&mut settings);
        Self { home, client: Client::new(settings, move |event| drop(sender.send(event))), events }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }
}

fn start(access: Access) -> (pkg_registry_tests::Registry, Registry) {
    let server = pkg_registry_tests::Registry::start(access).unwrap();
    let registry = team(server.host());
    (server, registry)
}

fn team(host: &str) -> Registry {
    Registry::parse(&format!("{host}/team")).unwrap()
}

fn files(entries: &[(&str, &str)]) -> FileSet {
    let mut files = FileSet::new("test");
    entries.iter().for_each(|(path, content)| files.insert(*path, content.as_bytes()));
    files
}

fn listing(files: &FileSet) -> Vec<(&str, &str)> {
    files.iter().map(|(path, content)| (path, str::from_utf8(content).unwrap())).collect()
}

fn bundle(version: &str, content: &str) -> Bundle {
    let metadata = Metadata { name: "app".into(), version: version.into(), kind: "ytt".into(), ..Metadata::default() };
    Bundle::build(&files(&[("a.yaml", content)]), metadata).unwrap()
}

fn chart(version: &str) -> Bundle {
    let about = format!("apiVersion: v2\nname: web\nversion: {version}\nappVersion: 1.5\n");
    Bundle::build_chart(&files(&[("Chart.yaml", &about), ("values.yaml", "a: 1\n")])).unwrap()
}

fn answer(status: u16, body: impl Into<Vec<u8>>) -> Fault {
    Fault::Answer(status, Vec::new(), body.into())
}

pub(crate) fn refusal(status: u16, code: &str, detail: &str) -> Fault {
    answer(status, json!({"errors": [{"code": code, "message": "refused", "detail": detail}]}).to_string())
}

/// As GitLab does, refuses a manifest with a media type that is not on a list.
pub(crate) fn known_types_only(seen: &Seen) -> Fault {
    let manifest: Value = serde_json::from_slice(&seen.body).unwrap_or_default();
    let types = [&manifest["artifactType"], &manifest["config"]["mediaType"], &manifest["layers"][0]["mediaType"]];
    let is_known = |kind: &&str| ["vnd.oci.", "vnd.cncf.helm.", "vnd.dev.cosign."].iter().any(|it| kind.contains(it));
    match types.into_iter().filter_map(Value::as_str).find(|kind| !is_known(kind)) {
        Some(kind) => refusal(400, "MANIFEST_INVALID", &format!("unknown media type: {kind}")),
        None => Fault::Pass,
    }
}

/// Returns what the error says.
#[track_caller]
fn fails<T: Debug>(result: Result<T, Diagnostic>, expected: &str) -> String {
    let said = result.unwrap_err().to_string();
    assert!(said.contains(expected), "expected `{expected}` in: {said}");
    said
}
