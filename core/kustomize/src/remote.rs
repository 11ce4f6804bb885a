//! Tells Git addresses and URLs from local paths.

use crate::Remote;

/// A directory in a Git repository.
#[derive(Debug)]
pub(crate) struct GitAddress {
    pub(crate) repository: String,
    pub(crate) reference: Option<String>,
    pub(crate) directory: String,
    /// Whether the address says that it is a repository, rather than only allowing it.
    pub(crate) explicit: bool,
    /// The parameters that have no effect here.
    pub(crate) ignored: Vec<String>,
}

pub(crate) fn is_url(text: &str) -> bool {
    strip_ignoring_case(text, "http://").or_else(|| strip_ignoring_case(text, "https://")).is_some()
}

/// Whether a URL ends as the name of a manifest does.
pub(crate) fn names_manifest(url: &str) -> bool {
    let path = url.split_once('?').map_or(url, |(path, _)| path);
    [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension))
}

impl GitAddress {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let (host, path) = split_host(strip_ignoring_case(address, "git::").unwrap_or(address))?;
        let marked = split_at_marker(path);
        let (repository, directory) = match marked {
            Some(parts) => parts,
            None if host == "file://" => (path, ""),
            None => {
                let mut slashes = path.match_indices('/').map(|(at, _)| at);
                slashes.next()?;
                path.split_at(slashes.next().unwrap_or(path.len()))
            }
        };
        let parameter = |name: &str| {
            let found = form_urlencoded::parse(query.as_bytes()).find(|(key, value)| key == name && !value.is_empty());
            found.map(|(_, value)| value.into_owned())
        };
        let reference = parameter("ref").or_else(|| parameter("version"));
        let keys = form_urlencoded::parse(query.as_bytes()).filter(|(key, value)| match &**key {
            "ref" | "version" => false,
            // A submodule is fetched if, and only if, the build reads from it.
            "submodules" => !matches!(&**value, "true" | "false"),
            _ => true,
        });
        let ignored = keys.map(|(key, _)| key.into_owned()).collect();
        (!repository.is_empty()).then(|| Self {
            repository: format!("{host}{repository}"),
            explicit: marked.is_some() || reference.is_some(),
            reference,
            ignored,
            directory: directory.trim_start_matches('/').to_owned(),
        })
    }

    pub(crate) fn remote(&self) -> Remote {
        Remote::Git { repository: self.repository.clone(), reference: self.reference.clone() }
    }
}

/// The scheme, user and host with the separator that follows them, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let (scheme, rest) = ["ssh://", "https://", "http://", "file://"]
        .into_iter()
        .find_map(|scheme| Some((scheme, strip_ignoring_case(address, scheme)?)))
        .unwrap_or(("", address));
    if scheme == "file://" {
        return Some((scheme.to_owned(), rest));
    }
    let is_user = |user: &str| {
        user.starts_with(|c: char| c.is_ascii_alphabetic())
            && user.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, rest) = rest.split_at(rest.find('@').filter(|&at| is_user(&rest[..at])).map_or(0, |at| at + 1));
    let on_github = strip_ignoring_case(rest, "github.com").is_some_and(|after| after.starts_with(['/', ':']));
    if scheme.is_empty() && user.is_empty() && !on_github {
        return None;
    }
    let end = if scheme.is_empty() { rest.find(['/', ':']) } else { rest.find('/') }?;
    let (host, path) = rest.split_at(end + 1);
    let host = if !on_github {
        format!("{scheme}{user}{host}")
    } else if scheme == "ssh://" || !user.is_empty() {
        format!("{user}github.com:")
    } else {
        "https://github.com/".to_owned()
    };
    Some((host, path))
}

/// Splits a path where `_git/NAME`, `//` or `.git` ends the repository's part.
fn split_at_marker(path: &str) -> Option<(&str, &str)> {
    let end = match path.find("_git/").map(|at| at + "_git/".len()) {
        Some(name) => path[name..].find('/').map_or(path.len(), |length| name + length),
        None => path.find("//").or_else(|| path.find(".git").map(|at| at + ".git".len()))?,
    };
    Some(path.split_at(end))
}

fn strip_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}
