//! Keeps the user's logins from the hosts that only a stranger's edit names.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use reqwest::Url;

use super::Client;
use crate::{GitSource, Repository};

/// The hosts that may get the user's logins: any at first, and once it is closed, those that were asked about till then.
#[derive(Debug, Default)]
pub struct LoginHosts(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    hosts: HashSet<String>,
    is_closed: bool,
}

impl LoginHosts {
    /// Whether the URL's host may get a login.
    pub fn admits(&self, url: &str) -> bool {
        let (host, mut state) = (host_of(url), self.state());
        if !state.is_closed {
            state.hosts.insert(host.clone());
        }
        state.hosts.contains(&host)
    }

    pub fn close(&self) {
        self.state().is_closed = true;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// With its port. A URL that has no host, such as that of a file, stands for itself.
fn host_of(text: &str) -> String {
    // A scheme such as `git+https` has the rules of the one after the plus.
    let url = GitSource::url_of(text);
    let scheme = url.split(':').next().unwrap_or_default();
    let url = Url::parse(&url[scheme.rfind('+').map_or(0, |plus| plus + 1)..]).ok();
    let authority = url.as_ref().filter(|url| url.has_host()).and_then(|url| url.authority().rsplit('@').next());
    authority.map_or_else(|| text.to_owned(), |host| host.trim_end_matches(":22").to_lowercase())
}

impl Client {
    pub fn may_log_in_to(&self, url: &str) -> bool {
        self.settings().login_hosts.as_ref().is_none_or(|hosts| hosts.admits(url))
    }

    /// This client, or a confined one if the URL's host may get no login. Every fetch begins with it, whoever named the URL.
    pub(crate) fn for_url(&self, url: &str) -> Self {
        if self.may_log_in_to(url) {
            return self.with_deadline();
        }
        let on_event = self.shared.on_event.clone();
        self.sibling(self.settings().confined(), move |event| on_event(event)).with_deadline()
    }

    /// A directory that serves as a registry counts as a host.
    pub(crate) fn for_repository(&self, repository: &Repository) -> Self {
        match repository {
            Repository::Server { .. } => self.for_url(&repository.to_string()),
            Repository::Layout(path) => self.for_url(&path.parent().unwrap_or(path).to_string_lossy()),
        }
    }
}
