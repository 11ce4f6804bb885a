//! What a run is meant to do.

use std::path::{Path, PathBuf};

use pkg_document::Sources;
use pkg_fetch::Fetcher;
use pkg_plan::Allow;
use pkg_report::{Located, Result};
use pkg_spec::{Amendment, File, Inputs, Requested, read_file};

/// What is wanted of one release: to install, upgrade, roll back or uninstall it.
#[derive(Clone)]
pub struct Intent {
    pub(crate) kind: IntentKind,
    /// What its plan may do that is otherwise refused.
    pub allow: Allow,
    pub(crate) regenerate: bool,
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
        Self { kind, allow: Allow::default(), regenerate: false }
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

pub async fn read_requests(fetcher: &Fetcher, path: &Path) -> Result<Vec<Intent>> {
    let (file, sources) = (File::read(path)?, Sources::new());
    let mut warnings = Vec::new();
    let requests = read_file(&sources.add(file.name, &file.text), &sources, &mut warnings).located(&sources)?;
    fetcher.warn(&warnings, &sources);
    Ok(requests.into_iter().map(|requested| Intent::new(IntentKind::Apply(requested))).collect())
}

impl Intent {
    pub(crate) fn read_inputs(&self) -> Result<Amendment> {
        let mut amendment = match &self.kind {
            IntentKind::Install { inputs, .. } | IntentKind::Upgrade { inputs, .. } => inputs.read()?,
            _ => Amendment::default(),
        };
        amendment.inputs.regenerate |= self.regenerate;
        Ok(amendment)
    }
}
