//! Carvel's packages: the template steps of an App as kapp-controller runs them, and imgpkg bundles.

mod directory;
mod kbld;
mod steps;
mod values;

use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use pkg_resource::Schemas;
use serde::{Deserialize, Serialize};

use crate::package::is_yaml;
use crate::source::{self, Job, Output};
use crate::{Kind, OverlayEffect, Package};
pub use directory::{mounted, relative_path};

/// Where an imgpkg bundle locks its images.
pub const LOCK: &str = ".imgpkg/images.yml";

/// An App with all that it refers to fetched.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recipe {
    /// What the fetch steps gave, as one directory. Of equal paths the later wins.
    pub fetched: Vec<FileSet>,
    pub steps: Vec<Step>,
    pub placement: Placement,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    Ytt(Ytt),
    Kbld { paths: Vec<String> },
    Helm(Helm),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ytt {
    /// `-` is the output of the step before.
    pub paths: Vec<String>,
    /// They share one directory, which comes after `paths`.
    pub inline: Vec<Inline>,
    pub values: Vec<Values>,
    pub ignore_unknown_comments: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Inline {
    pub files: FileSet,
    /// The Secret's name, if it is attached as an overlay.
    pub overlay: Option<String>,
}

/// What is `None` is taken from the release and its cluster.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Helm {
    pub path: String,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub kube_version: Option<String>,
    pub api_versions: Option<Vec<String>>,
    pub values: Vec<Values>,
}

/// An entry of `valuesFrom`.
#[derive(Clone, Serialize, Deserialize)]
pub enum Values {
    /// The keys of a Secret or ConfigMap, each a file of values.
    Files(FileSet),
    /// A file among those fetched.
    Path(String),
    /// The `items` of a `downwardAPI`, and the App's `metadata`.
    Downward { items: Node, metadata: Node },
}

/// The namespaces that the deploy step gives objects.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Placement {
    /// For those that name none.
    pub default: Option<String>,
    /// For all.
    pub into: Option<String>,
    pub renamed: Vec<(String, String)>,
}

/// What a recipe's own Secrets brought to a render.
#[derive(Default)]
pub(crate) struct Attached {
    pub(crate) effects: Vec<OverlayEffect>,
    /// Lowest first.
    pub(crate) values: Vec<Node>,
}

impl Attached {
    /// Puts them before the effects, and below the values, of the user's own inputs.
    pub(crate) fn join(
        self,
        sources: &Sources,
        effects: Vec<OverlayEffect>,
        user_values: Node,
    ) -> (Vec<OverlayEffect>, Node) {
        let values = crate::values::merge_all(sources, self.values.into_iter().chain([user_values]));
        (self.effects.into_iter().chain(effects).collect(), values.unwrap_or_default())
    }
}

/// Runs a package's recipe; without one, its sources, and then its lock of images if it has one.
pub(crate) fn run(job: &Job<'_>, package: &Package) -> Result<(Output, Attached), Diagnostic> {
    if let Some(recipe) = package.recipe() {
        let (mut output, attached) = steps::run(job, recipe)?;
        recipe.placement.apply(&mut output.documents, &job.inputs.crds, &job.target.namespace);
        return Ok((output, attached));
    }
    let files = package.files();
    if package.kind() == Kind::Ytt && is_repository(files) {
        let error = Diagnostic::error(format!("{} is a Carvel package repository, not a package", files.label()));
        return Err(error.hint("add it from its registry with `pkg repo add`, and install one of its packages"));
    }
    let mut output = source::run(job, package)?;
    if files.contains(LOCK) {
        output.warnings.extend(passed_over(package));
        output.documents = pin_images(job.sources, files, output.documents, &mut output.warnings)?;
    }
    Ok((output, Attached::default()))
}

/// Applies a bundle's lock, if it has one, as `kbld -f - -f .imgpkg/images.yml` does.
pub fn pin_images(
    sources: &Sources,
    bundle: &FileSet,
    mut documents: Vec<Node>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>, Diagnostic> {
    if !bundle.contains(LOCK) {
        return Ok(documents);
    }
    let source = bundle.source(sources, LOCK)?;
    let lock = yaml::parse_one(&source)?;
    if !kbld::is_lock(&lock) {
        let error = Diagnostic::error("expected an ImagesLock of imgpkg.carvel.dev/v1alpha1");
        return Err(error.at(lock.origin.or(source.at(0))));
    }
    documents.push(lock);
    kbld::run(documents, warnings)
}

fn is_repository(files: &FileSet) -> bool {
    let is_listing = |content: &[u8]| String::from_utf8_lossy(content).contains("data.packaging.carvel.dev/");
    files.contains(LOCK) && !has_config(files) && files.under("packages").any(|(_, content)| is_listing(content))
}

fn has_config(files: &FileSet) -> bool {
    files.under("config").next().is_some()
}

/// The files that hold the templates and default values of a package that has no manifest.
pub(crate) fn templates(package: &Package) -> FileSet {
    let files = package.files();
    if let Some(recipe) = package.recipe() {
        return steps::first_input(recipe).unwrap_or_else(|| files.clone());
    }
    match package.kind() == Kind::Ytt && files.contains(LOCK) {
        true if has_config(files) => files.subdirectory("config"),
        true => {
            let mut files = files.clone();
            files.retain(|path| !path.starts_with(".imgpkg/"));
            files
        }
        false => files.clone(),
    }
}

/// Warns of YAML outside `config`. A bundle does not say which files are templates, so only that directory is rendered.
fn passed_over(package: &Package) -> Option<Diagnostic> {
    let files = package.files();
    let is_outside = |path: &&str| is_yaml(path) && !path.starts_with("config/") && !path.starts_with('.');
    let first = files.paths().find(is_outside).filter(|_| package.kind() == Kind::Ytt && has_config(files))?;
    let warning = Diagnostic::warning(format!("only `config` of the bundle is rendered, and not `{first}`"));
    Some(warning.hint("to choose the paths, name them in an App and use `pkg apply`"))
}

impl Recipe {
    pub(crate) fn public_files(&self) -> FileSet {
        let public: Vec<FileSet> = self.fetched.iter().filter(|files| !files.is_secret()).cloned().collect();
        directory::joined(&public)
    }
}

impl Placement {
    fn apply(&self, documents: &mut [Node], crds: &[Node], release_namespace: &str) {
        if self.default.is_none() && self.into.is_none() && self.renamed.is_empty() {
            return;
        }
        let mut schemas = Schemas::new();
        schemas.add_crds(crds);
        schemas.add_crds(&*documents);
        for document in documents.iter_mut().filter(|document| document["metadata"].as_map().is_some()) {
            let id = pkg_resource::ObjectId::of(document);
            if schemas.is_cluster_scoped(&id.group, &id.kind) == Some(true) {
                continue;
            }
            let own = Some(&*id.namespace).filter(|namespace| !namespace.is_empty());
            let start = self.into.as_deref().or(own).or(self.default.as_deref()).unwrap_or(release_namespace);
            let end = self.renamed.iter().find(|(from, _)| from == start).map_or(start, |(_, to)| to.as_str());
            document.set(&["metadata", "namespace"], end);
        }
    }
}
