//! Tests of `pkg-render`, through its public API.

mod carvel;
mod nested;
mod overlays;
mod packages;
mod parsed;
mod slips;
mod values;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use pkg_document::{FileSet, Node, Sources, yaml};
use pkg_render::{Host, Inputs, Layer, Overlay, Package, Rendered, Setting, SettingKind, Target, render};

const MANIFEST: &str = "apiVersion: packaging.pkg/v1\nkind: Package\nname: app\nversion: 1.0.0\n";

const POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - {name: main, image: i}\n";

fn read(text: &str) -> Node {
    yaml::parse_one(&Sources::new().add("test.yaml", text)).unwrap()
}

fn files(label: &str, contents: &[(&str, &str)]) -> FileSet {
    let mut files = FileSet::new(label);
    contents.iter().for_each(|(path, text)| files.insert(*path, text.as_bytes()));
    files
}

/// A package that renders one Pod, with these files added or replaced.
fn package(more: &[(&str, &str)]) -> FileSet {
    files("app", &[&[("package.yaml", MANIFEST), ("templates/pod.yaml", POD)][..], more].concat())
}

fn inputs() -> Inputs {
    let (name, namespace, kube_version) = ("app".into(), "ops".into(), "v1.30.2-gke.1".into());
    let mut inputs =
        Inputs { target: Target { name, namespace, kube_version, ..Target::default() }, ..Inputs::default() };
    inputs.chart.host = Some(Arc::new(Offline));
    inputs
}

/// A host without a cluster, whose random bytes differ at each call.
struct Offline;

impl Host for Offline {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        Ok(None)
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        for byte in bytes {
            let count = COUNT.fetch_add(1, Ordering::Relaxed);
            *byte = (count.wrapping_mul(count).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8;
        }
    }
}

fn file(name: &str, text: &str) -> Layer {
    Layer::File { name: name.into(), text: text.into(), sensitivity: Default::default() }
}

fn set(kind: SettingKind, text: &str) -> Vec<Layer> {
    Setting::parse(kind, text).unwrap().into_iter().map(Layer::Set).collect()
}

fn overlay(text: &str) -> Overlay {
    Overlay { name: "mine.yaml".into(), files: files("", &[("mine.yaml", text)]) }
}

/// The result and its warnings, or the error, as a user would read them.
fn attempt(files: FileSet, inputs: &Inputs) -> Result<(Rendered, String), String> {
    let sources = Sources::new();
    let rendered = Package::open(&sources, files).and_then(|package| render(&sources, &package, inputs));
    let rendered = rendered.map_err(|error| error.report(&sources).to_string())?;
    let warnings = rendered.warnings.iter().map(|warning| warning.report(&sources).to_string()).collect();
    Ok((rendered, warnings))
}

fn failure(files: FileSet, inputs: &Inputs) -> String {
    attempt(files, inputs).err().expect("the render should fail")
}

#[track_caller]
fn assert_says(said: &str, words: &[&str]) {
    assert!(words.iter().all(|word| said.contains(word)), "expected {words:?} in:\n{said}");
}
