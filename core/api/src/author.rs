//! For a package's author: start one, build it, push it.

use std::path::{Path, PathBuf};

use pkg_bundle::{Bundle, Metadata, PushOutcome, Registry};
use pkg_document::{Diagnostic, FileSet, Sources};
use pkg_plan::ReleaseId;
use pkg_render::{Kind, Package};
use serde::Serialize;

use crate::error::{Located, Result};
use crate::fetch::read_directory;
use crate::{PackageVersion, Pkg};

const STARTER: [(&str, &str); 4] = [
    ("package.yaml", include_str!("starter/package.yaml")),
    ("values.yaml", include_str!("starter/values.yaml")),
    ("values.schema.json", include_str!("starter/values.schema.json")),
    ("templates/app.yaml", include_str!("starter/app.yaml")),
];

/// A name and a version to use in place of the package's own, which it may lack.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Naming {
    pub name: Option<String>,
    pub version: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Built {
    #[serde(flatten)]
    pub package: PackageVersion,
    pub file: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pushed {
    #[serde(flatten)]
    pub package: PackageVersion,
    /// What installs exactly this version.
    pub reference: String,
    /// Whether the registry did not have this content under this version before.
    pub changed: bool,
    /// Whether it went only to the built-in directory, because no registry is set.
    pub local_only: bool,
}

fn build(directory: &Path, naming: &Naming) -> Result<Bundle> {
    let sources = Sources::new();
    let package = Package::open(&sources, read_directory(directory)?).located(&sources)?;
    let own = package.metadata();
    let lacks = |what: &str, flag: &str| {
        Diagnostic::error(format!("{} has no {what}", directory.display()))
            .hint(format!("pass {flag}, or add a package.yaml as `pkg init` writes it"))
    };
    if package.files().is_empty() {
        return Err(Diagnostic::error(format!("{} holds no files", directory.display())).into());
    }
    let metadata = Metadata {
        name: naming.name.clone().or(own.name.clone()).ok_or_else(|| lacks("name", "--package-name"))?,
        version: naming.version.clone().or(own.version.clone()).ok_or_else(|| lacks("version", "--version"))?,
        description: own.description.clone().unwrap_or_default(),
        kind: kind_name(package.kind()).into(),
    };
    Ok(Bundle::build(package.files(), metadata)?)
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

fn version_of(bundle: &Bundle, digest: pkg_bundle::Digest) -> PackageVersion {
    let metadata = &bundle.package().metadata;
    PackageVersion { name: metadata.name.clone(), version: metadata.version.clone(), digest: digest.to_string() }
}

impl Pkg {
    /// Writes a small package that is named after `directory`, which must be absent or empty. Returns the name.
    pub fn init(&self, directory: &Path) -> Result<String> {
        let absolute = std::path::absolute(directory).unwrap_or_default();
        let name = absolute.file_name().unwrap_or_default().to_string_lossy().into_owned();
        ReleaseId::new(&name, "default")
            .map_err(|error| error.note("the package, and by default its release, is named after its directory"))?;
        let mut files = FileSet::new("");
        STARTER.iter().for_each(|(path, text)| files.insert(*path, text.replace("PACKAGE-NAME", &name).into_bytes()));
        pkg_bundle::write_directory(directory, &files)?;
        Ok(name)
    }

    /// Writes a package's archive to `output`: a file, or a directory to put `NAME-VERSION.tgz` in.
    pub async fn build(&self, directory: &Path, naming: &Naming, output: &Path) -> Result<Built> {
        let bundle = build(directory, naming)?;
        let file = if output.is_dir() { output.join(bundle.file_name()) } else { output.to_owned() };
        pkg_bundle::write_file(&file, bundle.archive())?;
        Ok(Built { package: version_of(&bundle, bundle.digest()), file })
    }

    /// Publishes a package in the default registry. Only `force` replaces a version with other content.
    pub async fn push(&self, directory: &Path, naming: &Naming, force: bool) -> Result<Pushed> {
        let (bundle, registry) = (build(directory, naming)?, self.default_registry()?);
        let pushed = self.client.push(&registry, &bundle, force).await?;
        Ok(Pushed {
            package: version_of(&bundle, pushed.digest),
            reference: format!("{}:{}", pushed.repository, pushed.tag),
            changed: pushed.outcome != PushOutcome::Unchanged,
            local_only: self.config.registry.is_none() && matches!(registry, Registry::Directory(_)),
        })
    }
}
