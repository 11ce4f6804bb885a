//! Reads the CRDs of the kinds that Kubernetes itself does not define.

use futures::future::{BoxFuture, try_join_all};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Kind, is_built_in};

use crate::Cluster;

impl Cluster {
    /// The CRDs of the custom kinds that are wanted, as far as this user may read them.
    pub fn custom_crds(&self, is_wanted: impl Fn(&Kind) -> bool) -> BoxFuture<'_, Result<Vec<Node>, Diagnostic>> {
        let catalog = self.catalog();
        let kinds: Vec<Kind> = catalog.kinds().filter(|it| !is_built_in(&it.group) && is_wanted(it)).cloned().collect();
        Box::pin(async move {
            let reads: Vec<_> = kinds.iter().map(|kind| self.readable_crd(kind)).collect();
            let crds: Vec<Node> = try_join_all(reads).await?.into_iter().flatten().collect();
            Ok::<_, Diagnostic>(crds)
        })
    }
}
