//! Shares the controller's effort, so that no release and no namespace can hold the others up.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::locked;

/// A reconcile that takes longer, as on a server that never answers, goes on without its slot.
pub(crate) const LONGEST_TURN: Duration = Duration::from_secs(10);

pub(crate) struct ConcurrencyLimit {
    all: Arc<Semaphore>,
    /// How many of them one namespace may have.
    share: usize,
    namespaces: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl ConcurrencyLimit {
    pub(crate) fn new(count: usize, is_shared: bool) -> Self {
        let share = if is_shared { count.div_ceil(2) } else { count };
        Self { all: Arc::new(Semaphore::new(count)), share, namespaces: Mutex::default() }
    }

    /// The semaphores of which to take a permit each, in order. Only as many of a namespace's releases as it may run
    /// stand in the common queue.
    pub(crate) fn queues(&self, namespace: &str) -> [Arc<Semaphore>; 2] {
        [self.of(namespace), self.all.clone()]
    }

    /// Waits for a slot, which is given back when the result is cancelled.
    pub(crate) async fn take(&self, namespace: &str) -> CancellationToken {
        let [own, all] = self.queues(namespace);
        let permits = (own.acquire_owned().await, all.acquire_owned().await);
        let slot = CancellationToken::new();
        let returned = slot.clone().cancelled_owned();
        tokio::spawn(async move {
            _ = tokio::time::timeout(LONGEST_TURN, returned).await;
            drop(permits);
        });
        slot
    }

    fn of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut namespaces = locked(&self.namespaces);
        namespaces.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            namespaces.retain(|_, semaphore| semaphore.strong_count() > 0);
            let semaphore = Arc::new(Semaphore::new(self.share));
            namespaces.insert(namespace.to_owned(), Arc::downgrade(&semaphore));
            semaphore
        })
    }
}
