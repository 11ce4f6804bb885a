//! Where a package's directory is, and what it may refer to from there.

use std::path::PathBuf;

use pkg_bundle::{GitSource, Reference, Repository};
use pkg_document::Diagnostic;

type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    Disk(PathBuf),
    Git(GitSource),
}

impl Home {
    /// Neighbours are read from the same commit, wherever the branch has moved since.
    pub(crate) fn at_commit(source: &GitSource, commit: &str) -> Result<Self> {
        source.at(source.directory(), Some(commit)).map(Self::Git)
    }

    pub(crate) fn join(&self, path: &str) -> Result<Self> {
        let source = match self {
            Self::Disk(directory) => return Ok(Self::Disk(directory.join(path))),
            Self::Git(source) => source,
        };
        let outside = || Diagnostic::error(format!("`{path}` is outside the Git repository"));
        if path.starts_with('/') {
            return Err(outside());
        }
        let mut steps = Vec::new();
        for step in source.directory().split('/').chain(path.split('/')) {
            match step {
                "" | "." => {}
                ".." => _ = steps.pop().ok_or_else(outside)?,
                step => steps.push(step),
            }
        }
        source.at(&steps.join("/"), source.reference()).map(Self::Git)
    }

    /// What came from another machine may not read this one's disk.
    pub(crate) fn check_reach(&self, reference: &Reference) -> Result<()> {
        let on_disk = |source: &GitSource| source.url().starts_with("file://");
        let is_local = match reference {
            Reference::Path(_) | Reference::Oci { repository: Repository::Layout(_), .. } => true,
            Reference::Git(source) => on_disk(source),
            _ => false,
        };
        match self {
            Self::Git(source) if is_local && !on_disk(source) => {
                Err(Diagnostic::error(format!("a package from Git cannot refer to {reference}, on this machine")))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn git(directory: &str) -> Home {
        Home::Git(GitSource::new("https://git.example/charts", directory, Some("v1")).unwrap())
    }

    #[test]
    fn a_package_from_git_stays_in_its_repository() {
        assert_eq!(git("charts/app").join("../db/").unwrap(), git("charts/db"));
        assert!(git("app").join("../../db").is_err());
        assert!(git("app").join("/srv/db").is_err());
        for (reference, allowed) in [("oci:///srv/db", false), ("git+file:///srv/db", false), ("db@1", true)] {
            assert_eq!(git("app").check_reach(&Reference::parse(reference).unwrap()).is_ok(), allowed);
        }
    }
}
