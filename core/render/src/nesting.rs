//! Opens the packages among a package's sources, within limits, and lists them.

use std::sync::Arc;

use pkg_document::{Budget, Diagnostic, FileSet, NODE_BYTES, Sources};

use crate::values::child_path;
use crate::{Kind, ListedSource, Metadata, Package};

/// How many levels of packages there may be, the outermost included.
const MAX_DEPTH: usize = 16;
/// How many packages one package may be made of, each use counted.
pub const MAX_NESTED_PACKAGES: usize = 500;

/// A source whose files are present.
#[derive(Clone)]
pub(crate) struct OpenSource {
    pub(crate) listed: ListedSource,
    /// For a source that is rendered as a package of its own, because it has a name or a `package.yaml`.
    pub(crate) package: Option<Arc<Package>>,
}

/// The state of opening one package with all that it holds.
#[derive(Default)]
pub(crate) struct Nesting {
    /// The packages that are being opened, outermost first.
    enclosing: Vec<Metadata>,
    count: usize,
    budget: Budget,
}

impl Nesting {
    pub(crate) fn open_sources(
        &mut self,
        sources: &Sources,
        files: &FileSet,
        metadata: &Metadata,
        listed: Vec<ListedSource>,
    ) -> Result<Vec<OpenSource>, Diagnostic> {
        self.enclosing.push(metadata.clone());
        let open = |listed: ListedSource| {
            let package = self.open(sources, files, &listed).map_err(|error| error.or_at(listed.origin))?;
            Ok(OpenSource { listed, package: package.map(Arc::new) })
        };
        let opened = listed.into_iter().map(open).collect();
        self.enclosing.pop();
        opened
    }

    fn open(
        &mut self,
        sources: &Sources,
        files: &FileSet,
        listed: &ListedSource,
    ) -> Result<Option<Package>, Diagnostic> {
        let files = files.subdirectory(&listed.directory);
        if files.is_empty() {
            let error = Diagnostic::error("this source is not in the package's archive");
            return Err(error.hint("make the archive with `pkg build`, which puts every source in it"));
        }
        let has_manifest = Kind::of(&files) == Kind::Package;
        if listed.name.is_none() && !has_manifest {
            return Ok(None);
        }
        if has_manifest && self.enclosing.len() >= MAX_DEPTH {
            return Err(Diagnostic::error(format!("sources nest past the limit of {MAX_DEPTH} levels")));
        }
        self.count += 1;
        if self.count > MAX_NESTED_PACKAGES {
            return Err(Diagnostic::error(format!(
                "the package is past the limit of {MAX_NESTED_PACKAGES} nested packages"
            )));
        }
        // Each use of a directory keeps its own list of the files.
        self.budget.allocate(files.paths().map(|path| 2 * NODE_BYTES + path.len()).sum())?;
        let package = Package::open_nested(sources, files, self)?;
        if listed.remote.is_some() {
            self.refuse_cycle(&package)?;
        }
        Ok(Some(package))
    }

    /// A bundle holds copies of its sources, so a cycle shows as an earlier copy of an enclosing package.
    fn refuse_cycle(&self, fetched: &Package) -> Result<(), Diagnostic> {
        for inner in fetched.members().iter().filter(|member| member.package.kind() == Kind::Package) {
            let Metadata { name, version, .. } = inner.package.metadata();
            if self.enclosing.iter().any(|outer| outer.name == *name && outer.version == *version) {
                let [name, version] = [name, version].map(|text| text.as_deref().unwrap_or_default());
                return Err(Diagnostic::error(format!("the sources form a cycle: {name} {version} contains itself"))
                    .hint("remove the source; a package that wraps another needs a name or a version of its own"));
            }
        }
        Ok(())
    }
}

/// A package, or one that it is made of.
pub struct Member<'a> {
    /// The path of its values. It is empty if no source on the way to it has a name.
    pub values_path: String,
    pub package: &'a Package,
}

impl Package {
    /// This package, and at any depth each source that has a name or a `package.yaml`. Each comes before its sources.
    pub fn members(&self) -> Vec<Member<'_>> {
        let mut all = vec![Member { values_path: String::new(), package: self }];
        let mut next = 0;
        while let Some(Member { values_path, package }) = all.get(next) {
            let (outer, package) = (values_path.clone(), *package);
            all.extend(package.nested().map(|(listed, package)| Member {
                values_path: listed.name.as_ref().map_or_else(|| outer.clone(), |name| child_path(&outer, name)),
                package,
            }));
            next += 1;
        }
        all
    }

    /// The paths of the values that switch sources on and off, at any depth.
    pub fn conditions(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for member in self.members() {
            let conditions = member.package.sources().iter().filter_map(|source| source.listed.condition.as_ref());
            paths.extend(conditions.map(|condition| crate::values::path_within(&member.values_path, &condition.path)));
        }
        paths
    }

    /// The entries of `sources`; none for a package in another tool's format.
    pub(crate) fn sources(&self) -> &[OpenSource] {
        self.manifest().map_or(&[], |manifest| &manifest.sources)
    }

    /// The sources that are rendered as packages of their own.
    pub(crate) fn nested(&self) -> impl Iterator<Item = (&ListedSource, &Package)> {
        self.sources().iter().filter_map(|source| Some((&source.listed, source.package.as_deref()?)))
    }

    /// The [parts](Self::parts) that are not [nested](Self::nested) packages.
    pub(crate) fn own_parts(&self) -> Vec<FileSet> {
        let is_own = |index: usize| self.sources().get(index).is_none_or(|source| source.package.is_none());
        self.parts().into_iter().enumerate().filter(|(index, _)| is_own(*index)).map(|(_, files)| files).collect()
    }
}
