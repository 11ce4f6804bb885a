//! Reads what `git` prints, and the pointers of Git LFS. The fuzz checks use this file too.

use crate::Digest;

const VERSIONS: [&str; 2] = ["https://git-lfs.github.com/spec/v1", "https://hawser.github.com/spec/v1"];
const MAX_POINTER_BYTES: usize = 1024;

/// What Git holds in place of a file.
pub(super) struct Pointer {
    pub(super) digest: Digest,
    pub(super) size: u64,
    /// An extension is a program that changes the content on its way into LFS, and back.
    pub(super) has_extension: bool,
}

impl Pointer {
    pub(super) fn parse(content: &[u8]) -> Option<Self> {
        let text = str::from_utf8(Some(content).filter(|it| it.len() < MAX_POINTER_BYTES)?).ok()?;
        text.lines().next()?.strip_prefix("version ").filter(|version| VERSIONS.contains(version))?;
        let field = |prefix: &str| text.lines().find_map(|line| line.strip_prefix(prefix));
        let (digest, size) = (Digest::parse(field("oid ")?).ok()?, field("size ")?.parse().ok()?);
        Some(Self { digest, size, has_extension: field("ext-").is_some() })
    }
}

/// The names of the tags that `ls-remote` lists.
pub(super) fn tags(listing: &str) -> Vec<&str> {
    listing.lines().filter_map(|line| Some(line.split_once("\trefs/tags/")?.1)).collect()
}

/// The full name and the commit of a ref that `ls-remote` lists. As in Git, a tag comes before a branch.
pub(super) fn find_ref<'a>(listing: &'a str, wanted: &str) -> Option<(String, &'a str)> {
    let find = |name: &str| listing.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t'));
    for name in ["", "refs/", "refs/tags/", "refs/heads/"].map(|prefix| format!("{prefix}{wanted}")) {
        if let Some(commit) = find(&format!("{name}^{{}}")).or_else(|| find(&name)) {
            return Some((name, commit));
        }
    }
    None
}

/// The mode, type and id of an entry of `ls-tree`, and its path.
pub(super) fn tree_entry(entry: &str) -> (Vec<&str>, &str) {
    let (facts, path) = entry.split_once('\t').unwrap_or_default();
    (facts.split(' ').collect(), path)
}

/// Whether a path stays inside its tree, and fits on a line of `cat-file --batch`.
pub(super) fn is_plain_path(path: &str) -> bool {
    !path.contains(char::is_control) && path.split('/').all(|step| !matches!(step, "" | "." | ".."))
}

/// The words of the line with which `cat-file --batch` answers, and the size of the content, if any follows.
pub(super) fn object_header(header: &str) -> Option<(Vec<&str>, u64)> {
    let words: Vec<&str> = header.split_whitespace().collect();
    let size = words.last()?.parse().ok()?;
    Some((words, size))
}

/// The keys and values that `config --null --list` prints.
pub(super) fn settings(listing: &str) -> Vec<(String, String)> {
    let pairs = listing.split('\0').filter_map(|setting| setting.split_once('\n'));
    pairs.map(|(key, value)| (key.into(), value.into())).collect()
}

/// The URL that the settings of a `.gitmodules` give to the submodule at `path`.
pub(super) fn submodule_url(settings: Vec<(String, String)>, path: &str) -> Option<String> {
    let mut paths = settings.iter().filter(|(_, value)| value.trim_end_matches('/') == path);
    let wanted = paths.find_map(|(key, _)| key.strip_suffix(".path")).map(|section| format!("{section}.url"));
    settings.into_iter().rfind(|(key, _)| Some(key) == wanted.as_ref()).map(|(_, url)| url)
}
