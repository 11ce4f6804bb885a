//! What a chart gets from outside: the clock, randomness, and the answers to `lookup`.

use std::sync::Arc;
use std::time::SystemTime;

use pkg_document::Node;
use pkg_render::{ChartInputs, Inputs, Target};
use ring::rand::{SecureRandom, SystemRandom};

/// The version that templates see when there is no cluster to ask.
pub const DEFAULT_KUBE_VERSION: &str = "1.34.0";

/// Finds an object by its API version, kind, namespace and name.
type Lookup = dyn Fn([&str; 4]) -> Result<Option<Node>, String> + Send + Sync;

pub struct Host {
    lookup: Box<Lookup>,
    now: SystemTime,
}

impl Host {
    pub fn new(lookup: impl Fn([&str; 4]) -> Result<Option<Node>, String> + Send + Sync + 'static) -> Arc<Self> {
        Self::at(SystemTime::now(), Box::new(lookup))
    }

    pub(crate) fn at(now: SystemTime, lookup: Box<Lookup>) -> Arc<Self> {
        Arc::new(Self { lookup, now })
    }

    /// A host whose `lookup` finds nothing.
    pub fn offline() -> Arc<Self> {
        Self::new(|_| Ok(None))
    }
}

/// What a kustomization's charts get while it is built only to find the files that it reads.
pub(crate) fn offline_inputs() -> Inputs {
    Inputs {
        target: Target { kube_version: DEFAULT_KUBE_VERSION.into(), ..Target::default() },
        chart: ChartInputs { host: Some(Host::offline()), ..ChartInputs::default() },
        ..Inputs::default()
    }
}

impl pkg_render::Host for Host {
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String> {
        (self.lookup)([api_version, kind, namespace, name])
    }

    fn now(&self) -> SystemTime {
        self.now
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        SystemRandom::new().fill(bytes).expect("the system has a source of randomness");
    }
}
