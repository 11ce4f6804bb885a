//! What a package is made of: its sources, subcharts, bases and libraries, as a tree.

use std::collections::BTreeSet;

use pkg_document::{Diagnostic, FileSet, Sources};
use pkg_helm::Chart;
use pkg_render::{Kind, Package, Remote, listed_sources};
use serde::Serialize;

/// A source, subchart, base or library of a package.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Component {
    /// What the package calls it.
    pub name: String,
    /// For a named source: the name of its package or chart, if it has one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub package: String,
    /// The path of the value that switches it on and off; empty if it is always rendered.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub condition: String,
    /// `package`, `ytt`, `helm`, `kustomize` or `kcl`.
    pub kind: String,
    /// Empty if it has none.
    pub version: String,
    /// The repository or reference that it was fetched from; empty if it is the package's own.
    pub from: String,
    /// Those that it has in turn.
    pub components: Vec<Component>,
}

impl Component {
    fn new(name: &str, kind: Kind, components: Vec<Component>) -> Self {
        Self {
            name: name.into(),
            package: String::new(),
            condition: String::new(),
            kind: kind_name(kind).into(),
            version: String::new(),
            from: String::new(),
            components,
        }
    }
}

pub(crate) fn components(sources: &Sources, files: &FileSet, kind: Kind) -> Result<Vec<Component>, Diagnostic> {
    Ok(match kind {
        Kind::Package => {
            let mut all = Vec::new();
            for listed in listed_sources(sources, files)? {
                let files = files.subdirectory(&listed.directory);
                let mut component = match Kind::of(&files) {
                    Kind::Helm => of_chart(&Chart::load_packed(sources, &files)?),
                    Kind::Package => of_package(sources, &files)?,
                    kind => Component::new(&listed.directory, kind, components(sources, &files, kind)?),
                };
                if let Some(name) = listed.name {
                    let own = std::mem::replace(&mut component.name, name);
                    component.package = if component.version.is_empty() { String::new() } else { own };
                }
                component.condition = listed.condition.map(|condition| condition.path).unwrap_or_default();
                if let Some(Remote::Reference(from) | Remote::Chart { repository: from, .. }) = listed.remote {
                    component.from = pkg_bundle::without_secrets(&from);
                }
                all.push(component);
            }
            all
        }
        Kind::Helm => of_chart(&Chart::load_packed(sources, files)?).components,
        Kind::Kustomize => directories(files, kind, |path| {
            let (directory, name) = path.rsplit_once('/')?;
            name.to_lowercase().starts_with("kustomization").then_some(directory)
        }),
        Kind::Kcl => directories(files, kind, |path| path.strip_suffix("/kcl.mod")),
        Kind::Ytt => directories(files, kind, |path| {
            let start = path.find("_ytt_lib/")? + "_ytt_lib/".len();
            Some(&path[..start + path[start..].find('/')?])
        }),
    })
}

/// One component for each directory that `pick` finds in some file's path.
fn directories(files: &FileSet, kind: Kind, pick: impl Fn(&str) -> Option<&str>) -> Vec<Component> {
    let found: BTreeSet<&str> = files.paths().filter_map(pick).collect();
    found.into_iter().map(|directory| Component::new(directory, kind, Vec::new())).collect()
}

fn of_package(sources: &Sources, files: &FileSet) -> Result<Component, Diagnostic> {
    let metadata = Package::open(sources, files.clone())?.metadata().clone();
    let inner = components(sources, files, Kind::Package)?;
    let component = Component::new(&metadata.name.unwrap_or_default(), Kind::Package, inner);
    Ok(Component { version: metadata.version.unwrap_or_default(), ..component })
}

fn of_chart(chart: &Chart) -> Component {
    let subchart = |subchart: &Chart| {
        let declared = chart.dependencies().iter().find(|dependency| dependency.name == subchart.name());
        Component {
            from: declared.map(|dependency| pkg_bundle::without_secrets(&dependency.repository)).unwrap_or_default(),
            ..of_chart(subchart)
        }
    };
    let components = chart.subcharts().iter().map(subchart).collect();
    Component { version: chart.version().into(), ..Component::new(chart.name(), Kind::Helm, components) }
}

pub(crate) fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Package => "package",
        Kind::Helm => "helm",
        Kind::Kustomize => "kustomize",
        Kind::Kcl => "kcl",
        Kind::Ytt => "ytt",
    }
}
