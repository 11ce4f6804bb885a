//! Which tags are versions. Registries and Git follow the same rules.

use pkg_versions::Version;

/// A tag is a version if it has all three numbers, so `1.2` and `20240101` are not. A registry's tag has `_` for `+`.
pub(crate) fn version_of(tag: &str) -> Option<Version> {
    let text = tag.replace('_', "+");
    Version::parse_strict(text.strip_prefix('v').unwrap_or(&text)).and_then(|_| Version::parse(&text)).ok()
}

/// The highest comes first.
pub(crate) fn versions_of(tags: &[impl AsRef<str>]) -> Vec<Version> {
    let mut versions: Vec<Version> = tags.iter().filter_map(|tag| version_of(tag.as_ref())).collect();
    versions.sort_by(|a, b| (b, b.metadata()).cmp(&(a, a.metadata())));
    versions
}
