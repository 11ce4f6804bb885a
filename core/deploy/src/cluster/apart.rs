//! Lets one process work on several releases at once, and for several users.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use http::HeaderValue;
use pkg_document::Diagnostic;

use super::{Cluster, Shared, State};
use crate::Events;

impl Cluster {
    /// The same connection, with events of its own and its own knowledge of what is secret. Clones share both, so
    /// two of them that plan at once would each hide the other's secret values in place of their own.
    pub fn apart(&self, events: Events) -> Self {
        Self { lists: self.lists.clone(), fence: self.fence.clone(), ..self.derived(self.shared.user.clone(), events) }
    }

    /// As [`Cluster::apart`], with the rights of a service account and no others.
    pub fn acting_as(&self, namespace: &str, account: &str, events: Events) -> Result<Self, Diagnostic> {
        if self.shared.impersonates || self.shared.user.is_some() {
            return Err(Diagnostic::error("cannot act as a service account while acting as another user")
                .hint("leave out --as, and take `as` out of the kubeconfig's user"));
        }
        let user = HeaderValue::try_from(format!("system:serviceaccount:{namespace}:{account}"))
            .map_err(|_| Diagnostic::error(format!("{account:?} is not a service account's name")))?;
        Ok(self.derived(Some(user), events))
    }

    fn derived(&self, user: Option<HeaderValue>, events: Events) -> Self {
        let catalog = self.catalog();
        let shared = Shared {
            transport: self.shared.transport.clone(),
            client: self.shared.transport.client(self.namespace(), user.clone()),
            user,
            impersonates: self.shared.impersonates,
            is_one_of_many: true,
            discovered: self.shared.discovered.clone(),
            server: self.shared.server.clone(),
            context: self.shared.context.clone(),
            namespace: self.shared.namespace.clone(),
            events,
            reached: AtomicBool::new(self.shared.reached.load(Ordering::Relaxed)),
            state: Mutex::new(State { catalog, ..State::default() }),
        };
        Self { shared: Arc::new(shared), fence: None, lists: Weak::new(), ahead: None }
    }
}
