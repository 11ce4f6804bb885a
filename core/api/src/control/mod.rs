//! What `pkg-controller` needs of the pipeline. It is no part of the stable API, and changes with that crate.

mod tenant;
mod verdict;

use std::fmt;
use std::path::Path;
use std::time::Duration;

pub use pkg_deploy::Transport;
use pkg_deploy::{Lock, Settings};
use pkg_document::{Diagnostic, Node, Sources};
pub use pkg_plan::{NAME_LABEL, NAMESPACE_LABEL, RECORD_LABEL};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use tenant::Tenant;
pub use verdict::{Collection, Verdict};

pub use crate::plan::Mode;

use crate::error::{Located, Result};
use crate::{Error, Pkg, RunOptions};

/// Holds a resource back until its release is uninstalled.
pub const FINALIZER: &str = "packaging.pkg/uninstall";
/// The annotation that holds a [`SyncRequest`].
pub const SYNC_REQUEST: &str = "packaging.pkg/sync";

/// The kinds of resource that stand for a release. Their names are stored in release records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Manager {
    Release,
    PackageInstall,
    App,
}

impl Manager {
    pub const ALL: [Self; 3] = [Self::Release, Self::PackageInstall, Self::App];

    pub fn group(self) -> &'static str {
        match self {
            Self::Release => "packaging.pkg",
            Self::PackageInstall => "packaging.carvel.dev",
            Self::App => "kappctrl.k14s.io",
        }
    }

    pub fn kind(self) -> &'static str {
        match self {
            Self::Release => "Release",
            Self::PackageInstall => "PackageInstall",
            Self::App => "App",
        }
    }
}

/// Asks for a sync: any text that differs from the last, and optionally ` plan=ID` for the diff that was seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyncRequest(pub String);

impl SyncRequest {
    pub(crate) fn now(plan: Option<&str>) -> Self {
        Self(format!("{}{}", jiff::Timestamp::now(), plan.map(|id| format!(" plan={id}")).unwrap_or_default()))
    }

    pub fn approves(&self, plan: &str) -> bool {
        self.0.split_once(" plan=").is_none_or(|(_, seen)| seen == plan)
    }
}

impl fmt::Display for SyncRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn error(message: impl Into<String>, hint: Option<&str>) -> Error {
    hint.into_iter().fold(Diagnostic::error(message.into()), Diagnostic::hint).into()
}

/// The connection, with the controller's own rights.
pub async fn transport(pkg: &Pkg) -> Result<Transport> {
    Ok(pkg.cluster().await?.transport())
}

/// Deletes what was fetched for tenants longer ago than this.
pub async fn sweep_cache(pkg: &Pkg, age: Duration) {
    fn sweep(directory: &Path, age: Duration) {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(metadata) if metadata.is_dir() => sweep(&entry.path(), age),
                Ok(metadata) if metadata.modified().is_ok_and(|at| at.elapsed().is_ok_and(|since| since > age)) => {
                    _ = std::fs::remove_file(entry.path());
                }
                _ => {}
            }
        }
    }
    let directory = pkg.tenants_cache();
    _ = tokio::task::spawn_blocking(move || sweep(&directory, age)).await;
}

/// The right to reconcile, which one process has at a time.
pub struct Leadership(Lock);

impl Leadership {
    /// Waits for the Lease, for however long someone else holds it.
    pub async fn win(pkg: &Pkg, namespace: &str, lease: &str, duration: Duration) -> Result<Self> {
        let mut options = RunOptions::default();
        options.lock_duration = duration;
        let settings = Settings { timeout: Duration::from_secs(u32::MAX.into()), ..options.settings() };
        Ok(Self(Lock::elect(pkg.cluster().await?, (namespace, lease), &crate::deploy::holder(), &settings).await?))
    }

    pub async fn lost(&self) {
        self.0.lost().await;
    }

    pub async fn resign(self) {
        self.0.release().await;
    }
}

/// The Packages and their metadata that a Carvel `PackageRepository` fetches, reading Secrets as `account`.
pub async fn repository_packages(pkg: &Pkg, repository: &Value, account: &str) -> Result<Vec<Value>> {
    let (repository, sources) = (Node::from(repository.clone()), Sources::new());
    let namespace = repository["metadata"]["namespace"].text();
    let pkg = pkg.acting_as(namespace, account, drop).await?;
    let documents = pkg.fetch_repository(&sources, &repository).await.located(&sources)?;
    Ok(documents.iter().map(crate::summary::json).collect())
}
