//! A real Kubernetes control plane and OCI registry on loopback, for tests and demonstrations.
//!
//! No container runs: a stand-in plays the kubelet. Starting things returns errors; what a test calls afterwards
//! panics instead, which fails that test. Everything blocks, and may also be called from an async test.

mod api;
mod audit;
mod browser;
mod control_plane;
mod gate;
mod git_server;
mod kubelet;
mod link;
mod namespace;
mod process;
mod proxy;
mod registry;
mod sandbox;
mod serve;
mod tls;
pub mod tools;
mod webhook;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use api::Api;
pub use audit::{Audit, AuditEntry};
pub use browser::{Browser, http};
pub use control_plane::ApiServer;
pub use git_server::GitServer;
pub use link::Link;
pub use namespace::Namespace;
pub use proxy::{Fault, Proxy, Seen};
pub use registry::{Access, Registry};
pub use sandbox::Sandbox;
pub use webhook::Webhook;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Long enough for a busy machine. Nothing waits this long unless it has failed.
const PATIENCE: Duration = Duration::from_secs(120);

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("cannot start threads")
});

/// Asks again and again until `check` gives a value. Panics, naming `what`, after two minutes.
#[track_caller]
pub fn eventually<T>(what: &str, check: impl FnMut() -> Option<T>) -> T {
    let Some(value) = poll(check) else { panic!("gave up waiting for {what}") };
    value
}

fn poll<T>(mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = check() {
            return Some(value);
        }
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(50), Duration::from_millis(250)));
    }
    None
}

/// Unlike `block_on`, this works on a thread of another runtime.
fn wait<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = std::sync::mpsc::channel();
    RUNTIME.spawn(async move { sender.send(work.await).is_ok() });
    receiver.recv().expect("a sandbox task panicked")
}

/// A background task that ends when this is dropped.
struct Task(tokio::task::AbortHandle);

impl Task {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(RUNTIME.spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
