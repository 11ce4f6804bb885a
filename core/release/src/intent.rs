//! What a run is meant to do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::Selector;
use pkg_deploy::Membership;
use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{Fetched, Fetcher};
use pkg_plan::{Allow, Peers, ReleaseId};
use pkg_report::{Located, Result};
use pkg_spec::{Amendment, File, Inputs, PackageBase, Requested, read_file};

/// What is wanted of one release: to install, upgrade, roll back or uninstall it.
#[derive(Clone)]
pub struct Intent {
    pub(crate) kind: IntentKind,
    /// What its plan may do that is otherwise refused.
    pub allow: Allow,
    /// The releases whose objects it may take over, each as `NAME` or `NAMESPACE/NAME`.
    pub adopt_from: Vec<String>,
    pub(crate) regenerate: bool,
    /// What it has from a stack.
    pub(crate) in_stack: InStack,
}

/// The default is that of a release which runs alone.
#[derive(Clone, Default)]
pub(crate) struct InStack {
    pub(crate) peers: Peers,
    /// As `peers` were before the run. They still tell what the release's dependencies bring, once they have run.
    pub(crate) first_peers: Peers,
    pub(crate) package: Option<Arc<SharedPackage>>,
    /// With `None`, the release stays in the stack that it is in.
    pub(crate) membership: Option<Membership>,
    pub(crate) description: Option<String>,
}

/// A package that was fetched and parsed once, for all the releases that have it.
pub struct SharedPackage {
    /// Each release renders with a fork of these.
    pub sources: Arc<Sources>,
    pub fetched: Fetched,
    /// The versions that were asked for.
    pub selector: Option<Selector>,
}

#[derive(Clone)]
pub(crate) enum IntentKind {
    Install { package: String, name: Option<String>, inputs: Inputs },
    Upgrade { name: String, range: Option<String>, package: Option<String>, inputs: Inputs, install: bool },
    Apply(Requested),
    Saved { name: String, file: PathBuf },
    Rollback { name: String, revision: Option<u32> },
    Uninstall { name: String },
}

impl Intent {
    pub(crate) fn new(kind: IntentKind) -> Self {
        Self { kind, allow: Allow::default(), adopt_from: Vec::new(), regenerate: false, in_stack: InStack::default() }
    }

    /// Has the run make a chart's generated values anew, as [`Inputs::regenerate`] does. A request from a file has no
    /// inputs to say that with.
    pub fn regenerate(&mut self) {
        self.regenerate = true;
    }

    /// The release's name defaults to the package's.
    pub fn install(package: &str, name: Option<&str>, inputs: Inputs) -> Self {
        Self::new(IntentKind::Install { package: package.to_owned(), name: name.map(str::to_owned), inputs })
    }

    /// `release` is `NAME` or `NAME@RANGE`. With `install`, a release that does not exist is installed.
    pub fn upgrade(release: &str, package: Option<&str>, inputs: Inputs, install: bool) -> Self {
        let (name, range) =
            release.split_once('@').map_or((release, None), |(name, range)| (name, Some(range.to_owned())));
        Self::new(IntentKind::Upgrade {
            name: name.to_owned(),
            range,
            package: package.map(str::to_owned),
            inputs,
            install,
        })
    }

    /// Lets an upgrade that names its package install a release that does not exist.
    pub fn or_install_given_package(&mut self) {
        if let IntentKind::Upgrade { package: Some(_), install, .. } = &mut self.kind {
            *install = true;
        }
    }

    /// Carries out what `Plan::save` wrote, or refuses if the cluster has moved since.
    pub fn saved_plan(name: &str, file: &Path) -> Self {
        Self::new(IntentKind::Saved { name: name.to_owned(), file: file.to_owned() })
    }

    /// Without a revision, to the last good one before the latest.
    pub fn rollback(name: &str, revision: Option<u32>) -> Self {
        Self::new(IntentKind::Rollback { name: name.to_owned(), revision })
    }

    /// Deletes the release's objects and its record. Data stays unless [`Allow::delete_data`] is set.
    pub fn uninstall(name: &str) -> Self {
        Self::new(IntentKind::Uninstall { name: name.to_owned() })
    }
}

#[boxed]
pub async fn read_requests(fetcher: &Fetcher, path: &Path) -> Result<Vec<Intent>> {
    let (file, sources) = (File::read(path)?, Sources::new());
    let mut warnings = Vec::new();
    let requests =
        read_file(&sources.add(file.name, &file.text), &sources, PackageBase::WorkingDirectory, &mut warnings)
            .located(&sources)?;
    fetcher.warn(&warnings, &sources);
    Ok(requests
        .into_iter()
        .filter(|it| !it.is_paused())
        .map(|requested| Intent::new(IntentKind::Apply(requested)))
        .collect())
}

impl Intent {
    pub(crate) fn read_inputs(&self) -> Result<Amendment> {
        let mut amendment = match &self.kind {
            IntentKind::Install { inputs, .. } | IntentKind::Upgrade { inputs, .. } => inputs.read()?,
            _ => Amendment::default(),
        };
        amendment.inputs.regenerate |= self.regenerate;
        amendment.inputs.description = amendment.inputs.description.or(self.in_stack.description.clone());
        Ok(amendment)
    }

    /// A table of sources in which the origins of a shared package are valid.
    pub(crate) fn new_sources(&self) -> Arc<Sources> {
        self.in_stack.package.as_ref().map_or_else(Sources::new, |package| package.sources.fork()).into()
    }

    /// `namespace` is that of the release.
    pub(crate) fn peers(&self, namespace: &str) -> Result<Peers, Diagnostic> {
        let mut peers = self.in_stack.peers.clone();
        for donor in &self.adopt_from {
            let (namespace, name) = donor.split_once('/').unwrap_or((namespace, donor));
            Arc::make_mut(&mut peers.donors).insert(ReleaseId::new(name, namespace)?);
        }
        Ok(peers)
    }
}
