//! Finds the submodule that a path of a commit leads into.

use super::external::Target;
use super::parse::{settings, submodule_url, tree_entry};
use super::program::Git;
use super::tree::MAX_LINK_DEPTH;
use crate::Result;

impl Git {
    /// Walks `path` from the root, following symbolic links, and stops at the first submodule.
    pub(super) fn submodule_at(&self, commit: &str, path: &str) -> Result<Option<Target>> {
        let steps_of = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
        // `ahead` has the next step at its end.
        let (mut walked, mut ahead, mut links) = (Vec::new(), steps_of(path), 0);
        while let Some(step) = ahead.pop() {
            match step.as_str() {
                "" | "." => continue,
                ".." if walked.pop().is_some() => continue,
                ".." => break,
                _ => {}
            }
            let name = [walked.as_slice(), std::slice::from_ref(&step)].concat().join("/");
            let entry = self.run(&["--literal-pathspecs", "ls-tree", "-z", commit, "--", &name])?;
            match tree_entry(&entry).0[..] {
                ["040000", ..] => walked.push(step),
                ["120000", _, id, ..] if links < MAX_LINK_DEPTH => {
                    let target = self.run(&["cat-file", "blob", id])?;
                    if target.starts_with('/') || target.contains(char::is_control) {
                        break;
                    }
                    ahead.extend(steps_of(&target));
                    links += 1;
                }
                ["160000", _, id, ..] => {
                    ahead.retain(|step| !matches!(step.as_str(), "" | "."));
                    ahead.reverse();
                    let url = submodule_url(self.settings_in(commit, ".gitmodules")?, &name);
                    let inner = ahead.join("/");
                    return Ok(Some(Target::Submodule { name, url, commit: id.into(), inner }));
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// The keys and values of a committed file in Git's config format. It is only read, and takes no effect. One that
    /// is absent or invalid has none.
    pub(super) fn settings_in(&self, commit: &str, file: &str) -> Result<Vec<(String, String)>> {
        let blob = format!("--blob={commit}:{file}");
        let listing = self.attempt(&["config", "--no-includes", &blob, "--null", "--list"])?.unwrap_or_default();
        Ok(settings(&listing))
    }
}
