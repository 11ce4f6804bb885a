//! `pkg ui`: its routes over HTTP, and its page in Chromium.

mod access;
mod changes;
mod controlled;
mod diff;
mod freshness;
mod list;
mod release;
mod sources;

use std::io::BufReader;
use std::process::Child;

use pkg_registry_tests::{Browser, eventually, http};
use serde_json::{Value, json};

use crate::desk::{Desk, config_map};
use crate::scene::patch_as;

const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";
const DOWN: &str = "\u{e015}";
const SYNC: &str = ".heading button";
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

    /// Goes to a view of one of the desk's releases, such as `app/diff`.
    fn visit(&self, browser: &Browser, desk: &Desk, view: &str) {
        browser.open(&format!("{}/#/{}/{view}", self.origin, desk.namespace().name()));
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

/// Pushes a version of the package `app`.
fn push(desk: &Desk, version: &str, objects: &[Value]) {
    desk.package("app", version, &objects.iter().map(|it| it as &dyn ToString).collect::<Vec<_>>());
    desk.run("pkg push ./app");
}

/// At a desktop's width and a phone's, in both themes, all text has enough contrast and nothing leaves the screen.
#[track_caller]
fn assert_legible(browser: &Browser) {
    for (width, theme) in [(360, "dark"), (360, "light"), (1280, "dark"), (1280, "light")] {
        browser.emulate(width, theme);
        assert_eq!(browser.run(include_str!("illegible.js")), json!([]), "at {width} px, {theme}");
    }
}
