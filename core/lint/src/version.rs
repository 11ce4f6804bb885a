//! The versions of Kubernetes that objects are checked for.

use std::collections::BTreeSet;
use std::fmt;

use pkg_document::Diagnostic;
use pkg_resource::FIELDS;

/// A minor version of Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub(crate) u16);

impl Version {
    /// The newest whose schemas are built in.
    pub fn newest() -> Self {
        Self(FIELDS.versions.last().copied().unwrap_or_default())
    }

    /// Reads `1.34`, `v1.34.2` or `v1.34.2-gke.1`.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse::<u16>().ok());
        let oldest = FIELDS.versions.first().copied().unwrap_or_default();
        match minor {
            Some(minor) if minor >= oldest => Ok(Self(minor)),
            Some(_) => Err(Diagnostic::error(format!("the schemas start at Kubernetes 1.{oldest}, after {text}"))),
            None => Err(Diagnostic::error(format!("`{text}` is not a version of Kubernetes"))
                .hint(format!("write it as {}", Self::newest()))),
        }
    }

    /// What it serves, as a chart's `.Capabilities.APIVersions` has it: `apps/v1` and `apps/v1/Deployment`.
    pub fn api_versions(self) -> Vec<String> {
        let mut names = BTreeSet::new();
        for (api, kinds) in FIELDS.apis.iter().filter(|(api, _)| !api.contains("alpha")) {
            for kind in kinds.iter().filter(|kind| kind.is_in(self.0)) {
                names.extend([(*api).to_owned(), format!("{api}/{}", kind.name)]);
            }
        }
        names.into_iter().collect()
    }

    /// What to tell the user if this version's own schemas are not built in.
    pub fn caveat(self) -> Option<Diagnostic> {
        let later = FIELDS.versions.binary_search(&self.0).err()?;
        let earlier = FIELDS.versions.get(later.checked_sub(1)?)?;
        let instead = match FIELDS.versions.get(later) {
            Some(later) => format!("whatever 1.{earlier} or 1.{later} has is accepted"),
            None => format!("those of 1.{earlier} are used, and a field or API that they lack is a warning"),
        };
        Some(Diagnostic::warning(format!("the schemas of Kubernetes {self} are not built in")).note(instead))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
