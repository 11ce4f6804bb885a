//! A package's files, what kind of package they make, and where its parts are.

use std::collections::BTreeSet;
use std::sync::Arc;

use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use serde::{Deserialize, Serialize};

use crate::FileSystem;
use crate::carvel::{self, Recipe};
use crate::manifest::Manifest;
use crate::nesting::Nesting;
use crate::parsed::ParsedCharts;
use crate::values::spelling;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Our own format, with a `package.yaml`.
    Package,
    Helm,
    Kustomize,
    Kcl,
    /// Any other directory, of which plain YAML is a case.
    Ytt,
}

impl Kind {
    pub fn of(files: &FileSet) -> Kind {
        let has = |names: &[&str]| names.iter().any(|name| files.contains(name));
        if ["package.yaml", "package.yml"].iter().filter_map(|name| files.get(name)).any(|bytes| is_manifest(bytes)) {
            Kind::Package
        } else if has(&["Chart.yaml"]) {
            Kind::Helm
        } else if has(&pkg_kustomize::FILE_NAMES) {
            Kind::Kustomize
        } else if has(&["kcl.mod", "main.k"]) {
            Kind::Kcl
        } else {
            Kind::Ytt
        }
    }
}

/// Carvel and Crossplane keep Kubernetes objects of their own in files called `package.yaml`.
fn is_manifest(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    text.contains("packaging.pkg/") || !text.lines().any(|line| line.starts_with("metadata:"))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    pub name: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    /// A chart's `appVersion`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app_version: Option<String>,
}

#[derive(Clone)]
pub struct Package {
    kind: Kind,
    metadata: Metadata,
    files: FileSet,
    pub(crate) manifest: Option<Manifest>,
    recipe: Option<Recipe>,
    /// Where a kustomization reads its files, if `files` does not hold them.
    pub(crate) surroundings: Option<Arc<dyn FileSystem>>,
    pub(crate) parsed: Option<Arc<ParsedCharts>>,
}

/// All that a package is made of, from which another process can open it again.
#[derive(Serialize, Deserialize)]
pub enum Contents {
    Files(FileSet),
    Recipe(Recipe),
}

impl Contents {
    pub fn open(self, sources: &Sources) -> Result<Package, Diagnostic> {
        match self {
            Self::Files(files) => Package::open(sources, files),
            Self::Recipe(recipe) => Ok(Package::of_recipe(recipe)),
        }
    }
}

impl Package {
    pub fn open(sources: &Sources, files: FileSet) -> Result<Package, Diagnostic> {
        Self::open_nested(sources, files, &mut Nesting::default())
    }

    pub(crate) fn open_nested(sources: &Sources, files: FileSet, nesting: &mut Nesting) -> Result<Package, Diagnostic> {
        let kind = Kind::of(&files);
        let manifest = match kind {
            Kind::Package => {
                yaml_path(&files, "package")?.map(|path| Manifest::read(sources, &files, &path, nesting)).transpose()?
            }
            _ => None,
        };
        let metadata = match &manifest {
            Some(manifest) => manifest.metadata.clone(),
            None if kind == Kind::Helm => chart_metadata(sources, &files)?,
            None => Metadata::default(),
        };
        Ok(Package { kind, metadata, files, manifest, recipe: None, surroundings: None, parsed: None })
    }

    /// The package of a Carvel App. Its [`files`](Self::files) are those that came from no Secret.
    pub fn of_recipe(recipe: Recipe) -> Package {
        let files = recipe.public_files();
        Package {
            kind: Kind::Ytt,
            metadata: Metadata::default(),
            files,
            manifest: None,
            recipe: Some(recipe),
            surroundings: None,
            parsed: None,
        }
    }

    /// `None` for a kustomization that reads its files from disk as it is built.
    pub fn contents(&self) -> Option<Contents> {
        let own = || self.recipe.clone().map_or_else(|| Contents::Files(self.files.clone()), Contents::Recipe);
        self.surroundings.is_none().then(own)
    }

    pub(crate) fn recipe(&self) -> Option<&Recipe> {
        self.recipe.as_ref()
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub fn files(&self) -> &FileSet {
        &self.files
    }

    /// The names that `--profile` takes, sorted.
    pub fn profiles(&self) -> Vec<String> {
        let paths = self.files.under("profiles").filter(|_| self.kind == Kind::Package);
        let names: BTreeSet<&str> = paths.filter_map(|(path, _)| Some(path.split_once('/')?.0)).collect();
        names.into_iter().map(str::to_owned).collect()
    }

    pub(crate) fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// What is rendered, in order.
    pub(crate) fn parts(&self) -> Vec<FileSet> {
        match &self.manifest {
            Some(manifest) => {
                manifest.sources.iter().map(|source| self.files.subdirectory(&source.listed.directory)).collect()
            }
            None => vec![carvel::templates(self)],
        }
    }

    pub(crate) fn profile(&self, name: &str) -> Result<FileSet, Diagnostic> {
        let names = self.profiles();
        if !names.iter().any(|known| known == name) {
            let error = Diagnostic::error(format!("the package has no profile `{name}`")).suggest(name, &names);
            return Err(if names.is_empty() {
                error.hint("a profile is a directory `profiles/NAME` beside a package.yaml")
            } else {
                error.note(format!("its profiles are: {}", names.join(", ")))
            });
        }
        let files = self.files.subdirectory(&format!("profiles/{name}"));
        let is_known = |path: &str| {
            matches!(path, "values.yaml" | "values.yml") || path.starts_with("overlays/") || is_incidental(path)
        };
        if let Some(stray) = files.paths().find(|path| !is_known(path)) {
            let error = Diagnostic::error(format!("{} would be ignored", files.display(stray)));
            return Err(error.hint("a profile holds `values.yaml` and a directory `overlays`"));
        }
        Ok(files)
    }
}

/// Whether a file is documentation or hidden, and so has no part in rendering.
pub(crate) fn is_incidental(path: &str) -> bool {
    path.ends_with(".md") || path.split('/').any(|part| part.starts_with('.'))
}

pub(crate) fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// The path of `STEM.yaml` or `STEM.yml`, whichever exists.
pub(crate) fn yaml_path(files: &FileSet, stem: &str) -> Result<Option<String>, Diagnostic> {
    let mut found = [format!("{stem}.yaml"), format!("{stem}.yml")].into_iter().filter(|path| files.contains(path));
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => {
            let message = format!("both {} and {} exist", files.display(&first), files.display(&second));
            Err(Diagnostic::error(message).hint("keep one of them"))
        }
        (first, _) => Ok(first),
    }
}

fn chart_metadata(sources: &Sources, files: &FileSet) -> Result<Metadata, Diagnostic> {
    let documents = yaml::parse(&files.source(sources, "Chart.yaml")?)?.documents;
    let chart: Node = documents.into_iter().next().unwrap_or_default();
    let text = |key: &str| chart[key].as_str().map(str::to_owned).or_else(|| spelling(sources, &chart[key]));
    Ok(Metadata {
        name: text("name"),
        version: text("version"),
        description: text("description"),
        app_version: text("appVersion"),
    })
}
