//! Keeps added sources in the config file, and how chart repositories are reached in a private file beside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use pkg_report::{Located, Result};
use pkg_spec::Repo;
use serde_json::json;

use super::access::Access;
use crate::{Fetcher, Settings, read_config_file};

/// By the repository's URL.
type Logins = BTreeMap<String, Access>;

fn repos_of(file: &Node) -> Result<Vec<Repo>, Diagnostic> {
    let read = |entry: &Node| {
        let kind = entry["type"].to_serde().map_err(|_| Diagnostic::error("`type` must be chart, oci or carvel"))?;
        let url = entry["url"].as_str().ok_or_else(|| Diagnostic::error("an entry of `repos` needs a `url`"))?;
        let repo = Repo::checked(entry["name"].text(), url, kind)?;
        if !repo.query.0.is_empty() {
            let error = Diagnostic::error("a `url` in this file cannot hold a query");
            return Err(error.hint("remove the entry, and give the whole URL to `pkg repo add`"));
        }
        Ok(repo)
    };
    let placed = |entry: &Node| read(entry).map_err(|error: Diagnostic| error.or_at(entry.origin).without_excerpt());
    file["repos"].items().iter().map(placed).collect()
}

pub(crate) fn read_repos(settings: &Settings, sources: &Sources) -> Result<Vec<Repo>, Diagnostic> {
    repos_of(&read_config_file(&settings.config_file, sources)?)
}

/// Changes the list under a lock, and keeps `access` for its URL. Returns whether the list changed.
pub(crate) fn change_repos(
    settings: &Settings,
    access: Option<(&str, Access)>,
    change: impl FnOnce(&mut Vec<Repo>) -> Result<(), Diagnostic>,
) -> Result<bool> {
    let sources = Sources::new();
    let _lock = pkg_bundle::lock(&settings.config_file.with_extension("lock"))?;
    let mut file = read_config_file(&settings.config_file, &sources).located(&sources)?;
    let before = repos_of(&file).located(&sources)?;
    let mut repos = before.clone();
    change(&mut repos)?;

    let known = read_logins(settings)?;
    let mut logins = known.clone();
    logins.extend(access.filter(|(_, it)| *it != Access::default()).map(|(url, it)| (url.to_owned(), it)));
    logins.retain(|url, _| repos.iter().any(|repo| repo.url == *url));
    if logins != known {
        pkg_bundle::write_with_mode(&logins_file(settings), format!("{:#}\n", json!(logins)).as_bytes(), 0o600)?;
    }
    if repos != before {
        file.set(&["repos"], Node::from(json!(repos)));
        // Writing replaces the file, which must not cut a link to it.
        let path = fs::canonicalize(&settings.config_file).unwrap_or_else(|_| settings.config_file.clone());
        pkg_bundle::write_file(&path, yaml::emit(&file).as_bytes())?;
    }
    Ok(repos != before)
}

pub(crate) fn access_for(settings: &Settings, url: &str) -> Result<Option<Access>, Diagnostic> {
    Ok(read_logins(settings)?.remove(url))
}

fn logins_file(settings: &Settings) -> PathBuf {
    settings.config_file.with_file_name("repo-logins.json")
}

fn read_logins(settings: &Settings) -> Result<Logins, Diagnostic> {
    let path = logins_file(settings);
    if settings.config_file.as_os_str().is_empty() || !path.exists() {
        return Ok(Logins::new());
    }
    // The parser's own message may quote a password.
    serde_json::from_slice(&FileSet::read_file(&path)?).map_err(|_| {
        Diagnostic::error(format!("{} is damaged", path.display())).hint("delete it, and add those sources again")
    })
}

pub fn repos(fetcher: &Fetcher) -> Result<Vec<Repo>> {
    let sources = Sources::new();
    read_repos(&fetcher.settings, &sources).located(&sources)
}
