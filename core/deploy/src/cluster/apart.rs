//! Lets one process work on several releases at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::{Cluster, Shared, State};
use crate::Events;

impl Cluster {
    /// The same connection, with events of its own and its own knowledge of what is secret. Clones share both, so
    /// two of them that plan at once would each hide the other's secret values in place of their own.
    pub fn apart(&self, events: Events) -> Self {
        let (client, catalog) = {
            let state = self.state();
            (state.client.clone(), state.catalog.clone())
        };
        let shared = Shared {
            connection: self.shared.connection.clone(),
            user: self.shared.user.clone(),
            impersonates: self.shared.impersonates,
            discovered: self.shared.discovered.clone(),
            server: self.shared.server.clone(),
            namespace: self.shared.namespace.clone(),
            events,
            reached: AtomicBool::new(self.shared.reached.load(Ordering::Relaxed)),
            state: Mutex::new(State { client, catalog, redactor: Arc::default(), warned: Default::default() }),
        };
        Self { shared: Arc::new(shared), fence: None }
    }
}
