//! ytt: a template beside a schema of values, and an object for its overlays to change.

use pkg_document::{FileSet, Node, Sources};
use pkg_ytt::{Input, Release};

use crate::documents::{assert_reads_back, same};
use crate::report;

const SCHEMA: &str =
    "#@data/values-schema\n---\nname: web\nreplicas: 2\nports: [80]\n#@schema/type any=True\nextra: {a: 1}\n";
const OBJECT: &str = "kind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - {name: app, image: web}\n";

pub fn ytt(template: &str) -> bool {
    let Ok(documents) = render(template, false) else { return false };
    assert_reads_back(&documents);
    if let Ok(strict) = render(template, true) {
        assert!(same(&documents, &strict), "as our own package it gives {strict:?}\nnot {documents:?}");
    }
    if !template.contains('\r') {
        let again = render(&template.replace('\n', "\r\n"), false).unwrap_or_else(|error| panic!("with CRLF: {error}"));
        assert!(same(&documents, &again), "with CRLF it gives {again:?}\nnot {documents:?}");
    }
    true
}

fn render(template: &str, strict: bool) -> Result<Vec<Node>, String> {
    let (sources, mut files) = (Sources::new(), FileSet::new(""));
    for (path, text) in [("a-schema.yaml", SCHEMA), ("b-object.yaml", OBJECT), ("fuzz.yaml", template)] {
        files.insert(path, text.as_bytes());
    }
    let input = Input { files: &files, extra: &[], defaults: None, values: &[], release: &Release::default(), strict };
    pkg_ytt::render(&sources, &input).map(|output| output.documents).map_err(|error| report(&sources, &error))
}
