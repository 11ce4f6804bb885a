//! How a stack's reports name a release, and what became of it.

use std::fmt;

use serde::Serialize;

/// A release's name and namespace. It displays as `NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ReleaseName {
    /// The release's name.
    pub name: String,
    /// The release's namespace.
    pub namespace: String,
}

impl fmt::Display for ReleaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// How a stack's run ended for one release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ReleaseResult {
    /// It did not exist before.
    Installed,
    /// It has a new revision.
    Upgraded,
    /// It already was what is wanted.
    Unchanged,
    /// It is gone.
    Uninstalled,
    /// Its run failed or was interrupted.
    Failed,
    /// It was not started, because a release that it waits for failed or the run was interrupted.
    Skipped,
}

impl fmt::Display for ReleaseResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Installed => "installed",
            Self::Upgraded => "upgraded",
            Self::Unchanged => "unchanged",
            Self::Uninstalled => "uninstalled",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        })
    }
}
