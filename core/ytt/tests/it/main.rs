//! Tests of `pkg-ytt`, through its public API.

mod api;
mod golden;
mod limits;
mod properties;

use pkg_document::{FileSet, Node, Sources, yaml};
use pkg_ytt::{Input, Output, Release, Values};

fn release() -> Release {
    Release { name: "demo".into(), namespace: "ops".into(), kube_version: "1.34.0".into(), ..Release::default() }
}

fn file_set(files: &[(&str, &str)]) -> FileSet {
    let mut set = FileSet::new("");
    files.iter().for_each(|(path, text)| set.insert(*path, text.as_bytes()));
    set
}

fn parse(sources: &Sources, name: &str, text: &str) -> Node {
    yaml::parse_one(&sources.add(name, text)).unwrap()
}

/// A failure is the report that a user would see.
fn render(sources: &Sources, files: &FileSet, values: &[Values], strict: bool) -> Result<Output, String> {
    let input = Input { files, extra: &[], defaults: None, values, release: &release(), strict };
    pkg_ytt::render(sources, &input).map_err(|error| error.report(sources).render(false))
}

fn render_text(template: &str) -> Result<Output, String> {
    render(&Sources::new(), &file_set(&[("t.yml", template)]), &[], false)
}

fn on_large_stack<T: Send>(run: impl FnOnce() -> T + Send) -> T {
    let builder = std::thread::Builder::new().stack_size(256 << 20);
    std::thread::scope(|scope| builder.spawn_scoped(scope, run).unwrap().join().unwrap())
}
