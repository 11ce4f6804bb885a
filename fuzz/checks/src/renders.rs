//! Whole packages: a kustomization, a chart, and a package with a schema and overlays.

use std::sync::Arc;

use pkg_document::{FileSet, Node, Sources};
use pkg_render::{Inputs, Kind, Package, Target};

use crate::documents::{assert_reads_back, same};
use crate::go_templates::{Offline, is_slow};
use crate::{files_in, report};

pub fn kustomize(text: &str) -> bool {
    check(text, Kind::Kustomize)
}

pub fn chart(text: &str) -> bool {
    !is_slow(text) && check(text, Kind::Helm)
}

pub fn package(text: &str) -> bool {
    !is_slow(text) && check(text, Kind::Package)
}

fn check(text: &str, kind: Kind) -> bool {
    let files = files_in(text);
    let Some(documents) = render(&files, kind) else { return false };
    assert_reads_back(&documents);
    let again = render(&files, kind).expect("the second render fails");
    assert!(same(&documents, &again), "the second render gives {again:?}\nnot {documents:?}");
    true
}

fn render(files: &FileSet, kind: Kind) -> Option<Vec<Node>> {
    let sources = Sources::new();
    let target =
        Target { name: "app".into(), namespace: "ops".into(), kube_version: "v1.34.0".into(), ..Target::default() };
    let mut inputs = Inputs { target, ..Inputs::default() };
    inputs.chart.host = Some(Arc::new(Offline));
    let package = Package::open(&sources, files.clone()).map_err(|error| report(&sources, &error)).ok()?;
    if package.kind() != kind {
        return None;
    }
    let rendered = pkg_render::render(&sources, &package, &inputs).map_err(|error| report(&sources, &error)).ok()?;
    rendered.warnings.iter().for_each(|warning| _ = report(&sources, warning));
    Some(rendered.documents)
}
