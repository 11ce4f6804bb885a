//! Finds out what the server serves.

use std::sync::{Arc, PoisonError};

use http::{HeaderValue, header};

use pkg_document::{Diagnostic, Node};
use pkg_plan::{Catalog, Kind};

use super::{Call, Cluster, Error};

/// Aggregated discovery takes two requests and reports a broken API group as stale instead of failing.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// The last answers, which every user of the cluster gets alike.
#[derive(Clone)]
pub(super) struct Discovered {
    /// Of `/api` and of `/apis`.
    pages: [Page; 2],
    catalog: Arc<Catalog>,
}

#[derive(Clone)]
struct Page {
    tag: Option<HeaderValue>,
    groups: Node,
}

impl Cluster {
    /// The server's version, such as `v1.34.3`.
    pub async fn version(&self) -> Result<String, Diagnostic> {
        let version =
            self.call(Call::get("/version")).await.map_err(|error| error.cannot("read the cluster's version"))?;
        Ok(version["gitVersion"].text().to_owned())
    }

    pub async fn discover(&self) -> Result<Arc<Catalog>, Diagnostic> {
        let shared = || self.shared.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        let last = shared().clone();
        let read = |path, index: usize| self.page(path, last.as_ref().map(|last| &last.pages[index]));
        let pages: [Page; 2] = futures::try_join!(read("/api", 0), read("/apis", 1))
            .map_err(|error| error.cannot("list the cluster's APIs"))?
            .into();
        let is_same = |(old, new): (&Page, &Page)| old.tag.is_some() && old.tag == new.tag;
        let catalog = match last.filter(|last| last.pages.iter().zip(&pages).all(is_same)) {
            Some(last) => last.catalog,
            None => Arc::new(catalog(&pages)?),
        };
        *shared() = Some(Discovered { pages, catalog: catalog.clone() });
        self.state().catalog = catalog.clone();
        Ok(catalog)
    }

    async fn page(&self, path: &str, last: Option<&Page>) -> Result<Page, Error> {
        let call = Call::get(path).accept(AGGREGATED).unless(last.and_then(|page| page.tag.clone()));
        let answer = self.answer(&call).await?;
        match last.filter(|_| answer.status() == 304) {
            Some(page) => Ok(page.clone()),
            None => {
                Ok(Page { tag: answer.headers().get(header::ETAG).cloned(), groups: self.parse(&call, answer.body())? })
            }
        }
    }

    /// Adds kinds whose CRDs were just established, which discovery may not show yet.
    pub(crate) fn learn(&self, kind: Kind) {
        Arc::make_mut(&mut self.state().catalog).add(kind);
    }
}

fn catalog(pages: &[Page; 2]) -> Result<Catalog, Diagnostic> {
    if pages[1].groups["kind"].text() != "APIGroupDiscoveryList" {
        return Err(
            Diagnostic::error("the cluster has no aggregated discovery").hint("pkg needs Kubernetes 1.27 or later")
        );
    }
    let mut catalog = Catalog::default();
    for group in pages.iter().flat_map(|page| page.groups["items"].items()) {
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
    Ok(catalog)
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
