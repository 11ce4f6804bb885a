//! The resources through which the controller manages a release.

use serde::{Deserialize, Serialize};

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
    pub fn now(plan: Option<&str>) -> Self {
        Self(format!("{}{}", jiff::Timestamp::now(), plan.map(|id| format!(" plan={id}")).unwrap_or_default()))
    }

    pub fn approves(&self, plan: &str) -> bool {
        self.0.split_once(" plan=").is_none_or(|(_, seen)| seen == plan)
    }
}
