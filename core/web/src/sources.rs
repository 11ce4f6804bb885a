//! Which sources this machine may fetch from unasked. With `-A` the view has records that others wrote, and each can
//! name any host.

use std::collections::BTreeSet;
use std::sync::Mutex;

use pkg_core::{Error, Pkg};

use crate::lock;

/// `None` allows all.
pub(crate) struct Sources(Option<Mutex<BTreeSet<String>>>);

impl Sources {
    pub(crate) fn new(pkg: &Pkg, all_namespaces: bool) -> Result<Self, Error> {
        Ok(Self(if all_namespaces { Some(pkg.own_sources()?.into()) } else { None }))
    }

    pub(crate) fn allows(&self, source: &str) -> bool {
        self.0.as_ref().is_none_or(|known| lock(known).contains(source))
    }

    /// It holds until the process ends.
    pub(crate) fn allow(&self, source: &str) {
        self.0.iter().for_each(|known| _ = lock(known).insert(source.to_owned()));
    }

    /// A handle that refuses every other source.
    pub(crate) fn limit(&self, pkg: Pkg) -> Pkg {
        match &self.0 {
            Some(known) => pkg.only_from(lock(known).clone()),
            None => pkg,
        }
    }
}
