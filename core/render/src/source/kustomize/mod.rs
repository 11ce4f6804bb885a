//! Runs kustomizations. Nothing outside this module calls the Kustomize renderer.

mod chart;
mod vendored;

use std::sync::Arc;

use pkg_document::{Budget, Diagnostic, FileSet, Node, Sources};
pub use pkg_kustomize::EntryKind;
use pkg_kustomize::{Merge, Options};
use serde::{Deserialize, Serialize};

use super::{Job, Output};
use crate::overlay::overlay_texts;
use crate::{Inputs, Kind, Package};
use vendored::VendoredFiles;
pub use vendored::{CARRIED, named_dotfiles};

/// Where a kustomization finds what its package does not hold. Paths start at its directory, and may begin with `../`.
pub trait FileSystem: Send + Sync {
    fn kind(&self, path: &str) -> Option<EntryKind>;

    /// The path of a directory once symbolic links are resolved.
    fn real_directory(&self, path: &str) -> Result<String, Diagnostic>;

    /// No symbolic link may lead out of the directory `within`.
    fn read(&self, path: &str, within: &str) -> Result<Arc<[u8]>, Diagnostic>;

    /// Whether a kustomization may read files outside its directory, by path or through a link.
    fn allows_outside_files(&self) -> bool {
        false
    }

    fn read_chart(&self, directory: &str) -> Result<FileSet, Diagnostic>;

    /// The files, and the commit or digest that pins them. A URL gives a set of one file.
    fn fetch(&self, remote: &Remote) -> Result<(FileSet, String), Diagnostic>;

    /// A Git repository is fetched without its submodules and LFS files. This fetches the one at `path`, and with
    /// `with_contents` those below it. If there was one, it returns all the repository's files anew.
    fn fetch_more(&self, remote: &Remote, path: &str, with_contents: bool) -> Result<Option<FileSet>, Diagnostic>;
}

/// What a kustomization takes from elsewhere. Bundles store it: fields may be added, never renamed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Remote {
    Git { repository: String, reference: Option<String> },
    File { url: String },
    Chart { repository: String, name: String, version: Option<String>, devel: bool },
}

impl Remote {
    /// The user of an HTTP URL may be a token, which is for fetching alone.
    fn without_user(&self) -> Self {
        let mut remote = self.clone();
        let (Self::Git { repository: url, .. } | Self::File { url } | Self::Chart { repository: url, .. }) =
            &mut remote;
        *url = pkg_document::without_userinfo(url);
        remote
    }
}

impl Package {
    /// A kustomization that reads its files as it is rendered. Unlike any other package, it cannot be packed.
    pub fn of_kustomization(sources: &Sources, label: &str, around: Arc<dyn FileSystem>) -> Result<Self, Diagnostic> {
        let mut files = FileSet::new(label);
        // The name alone tells what kind of package this is.
        files.insert(pkg_kustomize::FILE_NAMES[0], []);
        let mut package = Self::open(sources, files)?;
        package.surroundings = Some(around);
        Ok(package)
    }
}

/// Every file that a kustomization reads, laid out so that it renders from them alone. Only a build can tell which
/// they are; `inputs` serve its charts.
pub fn carry_bases(
    sources: &Sources,
    label: &str,
    around: &dyn FileSystem,
    inputs: &Inputs,
) -> Result<FileSet, Diagnostic> {
    let none = FileSet::new(label);
    let vendored = VendoredFiles::open(sources, &none, Some(around), inputs)?;
    let build = |merge| {
        let options = Options { merge, ..Options::default() };
        Budget::new().enter(|| pkg_kustomize::build(sources, &vendored, &options).map(drop))
    };
    // The files are the same however lists merge, but a later step may work with only one of the results.
    build(Merge::PodTemplates)
        .or_else(|error| build(Merge::Nothing).or_else(|_| build(Merge::Everything)).map_err(|_| error))?;
    Ok(vendored.into_files())
}

pub(super) fn render(job: &Job<'_>, files: &FileSet, around: Option<&dyn FileSystem>) -> Result<Output, Diagnostic> {
    let vendored = VendoredFiles::open(job.sources, files, around, job.inputs)?;
    let merge = match job.inputs.merge_crds {
        Some(true) => Merge::Everything,
        None if !job.inputs.raw => Merge::PodTemplates,
        Some(false) | None => Merge::Nothing,
    };
    let options = Options { merge, crds: job.inputs.crds.clone() };
    let output = pkg_kustomize::build(job.sources, &vendored, &options)?;
    let mut charts = vendored.charts.take();
    charts.warnings.extend(output.warnings);
    Ok(Output { documents: output.documents, ..charts })
}

/// The values of a package that has only kustomizations, which take none. Other renderers settle their own.
pub(super) fn values_for_overlays(job: &Job<'_>, package: &Package) -> Result<Node, Diagnostic> {
    if package.nested().next().is_some() || package.parts().iter().any(|part| Kind::of(part) != Kind::Kustomize) {
        return Ok(Node::empty_map());
    }
    if let Some(name) = job.values.computed_file() {
        let error = Diagnostic::error(format!("{name} is a ytt data values file, but the package has no templates"));
        return Err(error.hint("give the values as plain YAML"));
    }
    // In a package made of packages, another part may read the value. If none does, it gets a warning.
    if let Some((key, value)) = job.values.user.fields().next()
        && !job.is_nested
        && !package.manifest().is_some_and(|manifest| manifest.is_composite())
        && !overlay_texts(package, job.inputs).any(|text| text.contains("@ytt:data"))
    {
        return Err(Diagnostic::error(format!(
            "nothing would read the value `{key}`: a kustomization takes no values"
        ))
        .at(value.origin)
        .without_excerpt()
        .hint("change the objects with `--overlay FILE`; a ytt overlay can read `data.values`")
        .hint("a release forgets its values with `--reset-values`"));
    }
    Ok(job.values.merged.clone())
}
