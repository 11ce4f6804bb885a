//! Names whom a release's record would have this machine contact, so that a user can agree to that first.
//!
//! A registry, or a server of archives, goes by its host: what is published there is whole. A chart repository, a Git
//! repository and a Carvel resource can name further hosts, and strangers may share their host, so each goes by itself.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use pkg_bundle::{Reference, Repository};
use pkg_deploy::Record;
use pkg_fetch::{Fetcher, recorded_reference, repos};
use pkg_report::Result;
use pkg_spec::Request;

/// `None` if nothing would be fetched.
pub(crate) fn source_of(fetcher: &Fetcher, record: &Record, request: &Request) -> Option<String> {
    /// A resource may hold secret values, which must not be guessed from their hash.
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let latest = record.latest()?;
    if let Some(carvel) = &request.carvel {
        let (name, namespace) = (carvel.reference(), &record.release.namespace);
        let hash = KEY.hash_one(serde_json::json!(carvel).to_string());
        return Some(format!("the sources of {name} in {namespace} ({hash:016x})"));
    }
    if latest.is_from_disk() {
        return None;
    }
    name_of(fetcher, &recorded_reference(fetcher, &request.package).ok()?)
}

pub fn own_sources(fetcher: &Fetcher) -> Result<BTreeSet<String>> {
    let added = repos(fetcher)?.into_iter().map(|repo| format!("{}/package", repo.prefix()));
    let references = added.chain(["package".to_owned()]).filter_map(|text| Reference::parse(&text).ok());
    Ok(references.filter_map(|reference| name_of(fetcher, &reference)).collect())
}

fn name_of(fetcher: &Fetcher, reference: &Reference) -> Option<String> {
    Some(match reference {
        Reference::Name { .. } | Reference::Oci { .. } => match fetcher.repository(reference).ok()? {
            Repository::Server { host, .. } => host,
            Repository::Layout(path) => path.parent().unwrap_or(&path).display().to_string(),
        },
        Reference::Source { source, .. } => pkg_bundle::without_secrets(source),
        Reference::Git(source) => source.url().to_owned(),
        Reference::Url(url) => host_of(url),
        Reference::Path(_) => return None,
    })
}

/// The host and port of an HTTP URL, where a backslash counts as a slash.
fn host_of(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or(rest);
    match authority.rsplit('@').next().filter(|host| !host.trim().is_empty()) {
        Some(host) => host.to_ascii_lowercase(),
        None => pkg_bundle::without_secrets(url),
    }
}
