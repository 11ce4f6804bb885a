//! Keeps the user's logins from the hosts that only a stranger's edit names.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Client;
use crate::GitSource;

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

/// A URL that has no host, such as that of a file, stands for itself.
fn host_of(url: &str) -> String {
    let address = GitSource::address_of(url);
    address.split('/').next().filter(|host| !host.is_empty()).unwrap_or(url).to_owned()
}

impl Client {
    /// The client for a URL that fetched content names: a submodule, an LFS server, or a chart in an index.
    pub(crate) fn for_link(&self, url: &str) -> Self {
        if self.settings().login_hosts.as_ref().is_none_or(|hosts| hosts.admits(url)) {
            return self.clone();
        }
        let on_event = self.shared.on_event.clone();
        self.sibling(self.settings().confined(), move |event| on_event(event))
    }
}
