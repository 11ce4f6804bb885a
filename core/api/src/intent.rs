//! What a run is meant to do.

use std::path::{Path, PathBuf};

use pkg_document::Sources;

use crate::error::{Located, Result};
use crate::request::{File, Requested};
use crate::{Inputs, Pkg};

/// What is wanted of one release: to install, upgrade, roll back or uninstall it.
#[derive(Clone)]
pub struct Intent {
    pub(crate) aim: Aim,
    /// What its plan may do that is otherwise refused.
    pub allow: Allow,
    pub(crate) regenerate: bool,
}

/// What a plan may do that it otherwise refuses.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Allow {
    /// Take over objects that exist and are no release's.
    pub adopt: bool,
    /// Delete and create anew what cannot be changed in place.
    pub recreate: bool,
    /// Delete the volumes, claims, Namespaces and CRDs that are no longer wanted, also those that earlier runs kept.
    pub delete_data: bool,
    /// Create the release's namespace if it does not exist.
    pub create_namespace: bool,
    /// Write a CRD although the one in the cluster seems newer, or objects store a field that it drops.
    pub downgrade_crds: bool,
    /// Leave out a chart's hooks.
    pub no_hooks: bool,
}

impl Allow {
    pub(crate) fn options(self) -> pkg_plan::Options {
        let Self { adopt, recreate, delete_data, create_namespace, downgrade_crds, no_hooks } = self;
        pkg_plan::Options { adopt, recreate, delete_data, create_namespace, downgrade_crds, no_hooks }
    }
}

#[derive(Clone)]
pub(crate) enum Aim {
    Install { package: String, name: Option<String>, inputs: Inputs },
    Upgrade { name: String, range: Option<String>, package: Option<String>, inputs: Inputs, install: bool },
    Apply(Requested),
    Saved { name: String, file: PathBuf },
    Rollback { name: String, revision: Option<u32> },
    Uninstall { name: String },
}

impl Intent {
    pub(crate) fn new(aim: Aim) -> Self {
        Self { aim, allow: Allow::default(), regenerate: false }
    }

    /// Has the run make a chart's generated values anew, as [`Inputs::regenerate`] does. A request from a file has no
    /// inputs to say that with.
    pub fn regenerate(&mut self) {
        self.regenerate = true;
    }

    /// The release's name defaults to the package's.
    pub fn install(package: &str, name: Option<&str>, inputs: Inputs) -> Self {
        Self::new(Aim::Install { package: package.to_owned(), name: name.map(str::to_owned), inputs })
    }

    /// `release` is `NAME` or `NAME@RANGE`. With `install`, a release that does not exist is installed.
    pub fn upgrade(release: &str, package: Option<&str>, inputs: Inputs, install: bool) -> Self {
        let (name, range) =
            release.split_once('@').map_or((release, None), |(name, range)| (name, Some(range.to_owned())));
        Self::new(Aim::Upgrade { name: name.to_owned(), range, package: package.map(str::to_owned), inputs, install })
    }

    /// Lets an upgrade that names its package install a release that does not exist.
    pub fn or_install_given_package(&mut self) {
        if let Aim::Upgrade { package: Some(_), install, .. } = &mut self.aim {
            *install = true;
        }
    }

    /// Carries out what [`Plan::save`](crate::Plan::save) wrote, or refuses if the cluster has moved since.
    pub fn saved_plan(name: &str, file: &Path) -> Self {
        Self::new(Aim::Saved { name: name.to_owned(), file: file.to_owned() })
    }

    /// Without a revision, to the last good one before the latest.
    pub fn rollback(name: &str, revision: Option<u32>) -> Self {
        Self::new(Aim::Rollback { name: name.to_owned(), revision })
    }

    /// Deletes the release's objects and its record. Data stays unless [`Allow::delete_data`] is set.
    pub fn uninstall(name: &str) -> Self {
        Self::new(Aim::Uninstall { name: name.to_owned() })
    }
}

impl Pkg {
    /// One intent for each request in a file of `Release`, `PackageInstall` or `App` documents. `-` is standard input.
    pub async fn read_requests(&self, path: &Path) -> Result<Vec<Intent>> {
        let (file, sources) = (File::read(path)?, Sources::new());
        let mut warnings = Vec::new();
        let requests =
            Requested::read_all(&sources.add(file.name, &file.text), &sources, &mut warnings).located(&sources)?;
        self.warn(&warnings, &sources);
        Ok(requests.into_iter().map(|requested| Intent::new(Aim::Apply(requested))).collect())
    }
}
