//! Finds out what the server serves.

use std::sync::Arc;

use pkg_document::{Diagnostic, Node};
use pkg_plan::{Catalog, Kind};

use super::{Call, Cluster};

/// Aggregated discovery takes two requests and reports a broken API group as stale instead of failing.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

impl Cluster {
    /// The server's version, such as `v1.34.3`.
    pub async fn version(&self) -> Result<String, Diagnostic> {
        let version =
            self.call(Call::get("/version")).await.map_err(|error| error.cannot("read the cluster's version"))?;
        Ok(version["gitVersion"].text().to_owned())
    }

    pub async fn discover(&self) -> Result<Arc<Catalog>, Diagnostic> {
        let read = |path| self.call(Call::get(path).accept(AGGREGATED));
        let (core, groups) =
            futures::try_join!(read("/api"), read("/apis")).map_err(|error| error.cannot("list the cluster's APIs"))?;
        if groups["kind"].text() != "APIGroupDiscoveryList" {
            return Err(
                Diagnostic::error("the cluster has no aggregated discovery").hint("pkg needs Kubernetes 1.27 or later")
            );
        }
        let mut catalog = Catalog::default();
        for group in core["items"].items().iter().chain(groups["items"].items()) {
            let name = group["metadata"]["name"].text();
            for version in group["versions"].items() {
                if version["freshness"].text() == "Stale" {
                    catalog.mark_silent(name);
                    continue;
                }
                for resource in
                    version["resources"].items().iter().filter(|it| !it["responseKind"]["kind"].text().is_empty())
                {
                    catalog.add(kind(name, version["version"].text(), resource));
                }
            }
        }
        let catalog = Arc::new(catalog);
        self.state().catalog = catalog.clone();
        Ok(catalog)
    }

    /// Adds kinds whose CRDs were just established, which discovery may not show yet.
    pub(crate) fn learn(&self, kind: Kind) {
        Arc::make_mut(&mut self.state().catalog).add(kind);
    }
}

fn kind(group: &str, version: &str, resource: &Node) -> Kind {
    Kind {
        group: group.into(),
        kind: resource["responseKind"]["kind"].text().into(),
        plural: resource["resource"].text().into(),
        short_names: resource["shortNames"].items().iter().map(|name| name.text().into()).collect(),
        versions: vec![version.into()],
        namespaced: resource["scope"].text() == "Namespaced",
        has_status: resource["subresources"].items().iter().any(|it| it["subresource"].text() == "status"),
        stored: ["list", "delete"].iter().all(|verb| resource["verbs"].items().iter().any(|it| it.text() == *verb)),
    }
}
