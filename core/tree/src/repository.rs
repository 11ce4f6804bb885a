//! What all the units of a run share: the repository, the sources that stand for URLs, and what has been fetched.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pkg_bundle::{GitSource, LoginHosts, Settings};
use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_fetch::Fetcher;
pub(crate) use pkg_fetch::Network;
use pkg_render::{Package, RemoteBase};
use pkg_resource::flatten_lists;
use pkg_spec::File;
use tokio::runtime::Handle;

use crate::files::{Place, Reads, Replacements, Snapshot};
use crate::{Result, TreeOptions, git};

/// Makes each value once, also when threads ask for it at the same time.
pub(crate) struct Memo<T>(Mutex<HashMap<String, Arc<OnceLock<Result<T>>>>>);

impl<T: Clone> Memo<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn get(&self, key: String, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(make).clone()
    }
}

pub(crate) struct Repository {
    pub(crate) options: TreeOptions,
    pub(crate) sources: Sources,
    pub(crate) runtime: Handle,
    /// A real path.
    pub(crate) root: PathBuf,
    /// The objects that exist only in the cluster.
    pub(crate) given: Vec<Node>,
    pub(crate) packages: Memo<(Package, Reads)>,
    checkouts: Memo<Arc<Snapshot>>,
    fetcher: Fetcher,
    remotes: Vec<String>,
    /// By the [`address`] of the URL that each stands for.
    directories: HashMap<String, GivenDirectory>,
    login_hosts: Arc<LoginHosts>,
}

/// A directory that the user gave for a URL.
enum GivenDirectory {
    /// Its path in the repository. Each side of a comparison has its own version of it.
    Inside(String),
    Outside(Arc<Snapshot>),
}

/// Normalises a URL to `host/path`, so that all spellings that reach one repository are equal.
fn address(url: &str) -> String {
    let url = GitSource::url_of(url);
    let rest =
        url.split_once("://").map_or(url.as_str(), |(_, rest)| rest).trim_end_matches('/').trim_end_matches(".git");
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    format!("{}/{path}", authority.rsplit('@').next().unwrap_or(authority).trim_end_matches(":22")).to_lowercase()
}

fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())))
}

impl Repository {
    pub(crate) fn open(fetcher: &Fetcher, options: &TreeOptions) -> Result<Self> {
        if options.helmfile.allow_exec {
            return Err(Diagnostic::error("a comparison or a check never runs a helmfile's programs")
                .hint("leave --allow-exec out"));
        }
        let path = real(&options.path)?;
        let directory = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let around = || real(Path::new(".")).ok().filter(|here| path.starts_with(here)).unwrap_or(directory.to_owned());
        let root = real(&options.root.clone().or_else(|| git::work_tree(directory)).unwrap_or_else(around))?;
        let mut directories = HashMap::new();
        for (url, given) in &options.sources {
            let directory = real(given)?;
            let inside = directory.strip_prefix(&root).map(|inner| inner.to_string_lossy().into_owned());
            let own = || Snapshot::on_disk(&given.display().to_string(), directory.clone(), Replacements::new());
            directories
                .insert(address(url), inside.map_or_else(|_| GivenDirectory::Outside(own()), GivenDirectory::Inside));
        }
        let (sources, mut given) = (Sources::new(), Vec::new());
        for path in &options.given {
            let file = File::read(path)?;
            let parsed = yaml::parse(&sources.add_unquoted(&file.name, &file.text));
            given.extend(flatten_lists(
                parsed.map_err(|error| Diagnostic::error(error.report(&sources).to_string()))?.documents,
            ));
        }
        let remotes = if options.root.is_none() { git::remote_urls(&root) } else { Vec::new() };
        let login_hosts = Arc::<LoginHosts>::default();
        let settings = Settings { login_hosts: Some(login_hosts.clone()), ..fetcher.client.settings().clone() };
        Ok(Self {
            options: options.clone(),
            sources,
            runtime: Handle::current(),
            root,
            given,
            packages: Memo::new(),
            checkouts: Memo::new(),
            fetcher: fetcher.with_client(settings),
            remotes: remotes.iter().map(|url| address(url)).collect(),
            directories,
            login_hosts,
        })
    }

    /// The path in the repository of a file that the user named.
    pub(crate) fn inner_path(&self, path: &Path) -> Option<String> {
        Some(path.canonicalize().ok()?.strip_prefix(&self.root).ok()?.to_string_lossy().into_owned())
    }

    /// From now on, only the hosts that were fetched from so far get the user's logins.
    pub(crate) fn trust_no_more_hosts(&self) {
        self.login_hosts.close();
    }

    /// A fetcher for these URLs. Unless all their hosts are trusted, it has no login and reads no file of this machine.
    /// Where a mere name leads, and what is fetched because of these, the client checks in its turn.
    pub(crate) fn fetcher_for<'a>(&self, urls: impl IntoIterator<Item = &'a str>) -> Fetcher {
        let is_trusted = urls.into_iter().filter(|url| url.contains(':')).all(|url| self.login_hosts.admits(url));
        if is_trusted { self.fetcher.clone() } else { self.fetcher.confined() }
    }

    /// For what a kustomization names by a URL.
    pub(crate) fn network_for(&self, remote: &RemoteBase) -> Network {
        let (RemoteBase::Git { repository: url, .. }
        | RemoteBase::File { url }
        | RemoteBase::Chart { repository: url, .. }) = remote;
        let _inside = self.runtime.enter();
        Network::new(&self.fetcher_for([url.as_str()]))
    }

    /// The user's settings and keys. It is not for fetching.
    pub(crate) fn settings(&self) -> &Fetcher {
        &self.fetcher
    }

    /// The directory that the user gave for a URL. `root` is the repository on the side that asks.
    pub(crate) fn given_directory(&self, root: &Place, url: &str) -> Option<Place> {
        Some(match self.directories.get(&address(url))? {
            GivenDirectory::Outside(snapshot) => Place::top_of(snapshot),
            GivenDirectory::Inside(inner) => root.join(inner),
        })
    }

    /// The files of a Git repository. `revision` is a branch, tag or commit, and `range` stands for the highest tag in it.
    pub(crate) fn git_source(
        &self,
        root: &Place,
        url: &str,
        revision: Option<&str>,
        range: Option<&str>,
    ) -> Result<Place> {
        let is_root = self.options.root.is_some() || self.remotes.contains(&address(url));
        if let Some(place) = self.given_directory(root, url).or_else(|| is_root.then(|| root.clone())) {
            return Ok(place);
        }
        let spelled = GitSource::url_of(url);
        let source =
            range.map_or_else(|| GitSource::new(&spelled, "", revision), |it| GitSource::in_range(&spelled, "", it))?;
        let fetcher = self.fetcher_for([url]);
        let fetch = || {
            let checkout = self.runtime.block_on(fetcher.client.fetch_git_tree(&source));
            let hint = "--source URL=DIR names a copy of it, and `--root .` says that it is this repository";
            Ok(Snapshot::in_memory(&format!("{}/", source.url()), &checkout.map_err(|error| error.hint(hint))?.files))
        };
        Ok(Place::top_of(&self.checkouts.get(source.to_string(), fetch)?))
    }
}
