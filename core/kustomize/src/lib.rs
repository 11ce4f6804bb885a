//! Builds a kustomization as Kustomize 5.8 does, quirks included, with a warning where a quirk loses something.
//!
//! This crate reads no disk or network and runs no program: everything comes through a [`Host`].

mod accumulate;
mod config;
mod context;
mod defaults;
mod directory;
mod field_path;
mod field_spec;
mod finish;
mod folded;
mod generate;
mod helm;
mod host;
mod images;
mod loss;
mod merge;
mod openapi;
mod patches;
mod pattern;
mod plugins;
mod pods;
mod provenance;
mod references;
mod remote;
mod replace;
mod resource;
mod selector;
mod set;
mod shape;
mod spelling;
mod syntax;
mod transform;
mod vars;

use pkg_document::{Budget, Diagnostic, Node, Sources};

pub use directory::join;
pub use host::{EntryKind, HelmChart, Host, Remote};

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// The names that a kustomization file may have.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Which lists a patch merges by key, although Kustomize would replace them for want of a schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    /// None, so the output is Kustomize's.
    #[default]
    Nothing,
    /// Those of Pod templates, which merge as they do in a Deployment.
    PodTemplates,
    /// Those too, and every other list whose key is known.
    Everything,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub merge: Merge,
    /// CRDs from elsewhere, for the keys of their lists.
    pub crds: Vec<Node>,
}

#[derive(Debug)]
pub struct Output {
    pub documents: Vec<Node>,
    pub warnings: Vec<Diagnostic>,
}

/// Builds the kustomization at the root of `host`.
pub fn build(sources: &Sources, host: &dyn Host, options: &Options) -> Result<Output, Diagnostic> {
    let budget = Budget::current();
    let used = budget.allocated();
    let output = build_once(sources, host, options)?;
    let is_crd = |document: &&Node| options.merge == Merge::Everything && pkg_resource::ObjectId::of(document).is_crd();
    let own: Vec<Node> = output.documents.iter().filter(is_crd).cloned().collect();
    if own.is_empty() {
        return Ok(output);
    }
    // A base may patch a custom resource before another has brought its CRD, so the build runs again with them all.
    drop(output);
    budget.free_to(used);
    build_once(sources, host, &Options { merge: options.merge, crds: [options.crds.clone(), own].concat() })
}

fn build_once(sources: &Sources, host: &dyn Host, options: &Options) -> Result<Output> {
    let cx = context::Context::new(sources, host, options);
    let root = directory::Directory::root();
    let kustomization = accumulate::Kustomization::load(&cx, &root)?;
    let mut gathered = accumulate::Gathered::default();
    kustomization.run(&cx, &mut gathered, "")?;
    let documents = finish::finish(&cx, gathered, &kustomization.node)?;
    cx.report_steps()?;
    Ok(Output { documents, warnings: cx.into_warnings() })
}
