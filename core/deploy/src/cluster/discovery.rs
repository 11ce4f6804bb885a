//! Finds out what the server serves.

use std::sync::{Arc, PoisonError};

use async_recursion::async_recursion as boxed;
use futures::{StreamExt, stream};
use http::{HeaderValue, header};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Discovery, Kind};
use pkg_resource::split_api_version;

use super::{Call, Cluster, Error};

/// Aggregated discovery takes two requests and reports a broken API group as stale instead of failing.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// The last discovery responses. They are the same for every user of the cluster.
#[derive(Clone)]
pub(super) struct Discovered {
    /// Of `/api` and of `/apis`.
    pages: [Page; 2],
    catalog: Arc<Discovery>,
}

#[derive(Clone)]
struct Page {
    tag: Option<HeaderValue>,
    groups: Node,
}

impl Cluster {
    /// The server's version, such as `v1.34.3`.
    #[boxed]
    pub async fn version(&self) -> Result<String, Diagnostic> {
        let version =
            self.call(Call::get("/version")).await.map_err(|error| error.cannot("read the cluster's version"))?;
        Ok(version["gitVersion"].text().to_owned())
    }

    #[boxed]
    pub async fn discover(&self) -> Result<Arc<Discovery>, Diagnostic> {
        let shared = || self.shared.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        let last = shared().clone();
        let read = |path, index: usize| self.page(path, last.as_ref().map(|last| &last.pages[index]));
        let pages: [Page; 2] = futures::try_join!(read("/api", 0), read("/apis", 1))
            .map_err(|error| error.cannot("list the cluster's APIs"))?
            .into();
        let is_same = |(old, new): (&Page, &Page)| {
            old.tag.is_some() && old.tag == new.tag && new.groups["kind"].text() == "APIGroupDiscoveryList"
        };
        let catalog = match last.filter(|last| last.pages.iter().zip(&pages).all(is_same)) {
            Some(last) => last.catalog,
            None => Arc::new(self.catalog_of(&pages).await.map_err(|error| error.cannot("list the cluster's APIs"))?),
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

    async fn catalog_of(&self, pages: &[Page; 2]) -> Result<Discovery, Error> {
        let mut catalog = Discovery::default();
        for Page { groups, .. } in pages {
            match groups["kind"].text() {
                "APIGroupDiscoveryList" => add_aggregated(&mut catalog, groups),
                "APIVersions" | "APIGroupList" => self.add_one_by_one(&mut catalog, groups).await?,
                _ => return Err(Diagnostic::error(format!("{} is not a Kubernetes API server", self.server())).into()),
            }
        }
        Ok(catalog)
    }

    /// Asks for each version of each group, for a server or a proxy that does not offer aggregated discovery.
    async fn add_one_by_one(&self, catalog: &mut Discovery, listed: &Node) -> Result<(), Error> {
        let mut api_versions: Vec<String> = listed["versions"].items().iter().map(|it| it.text().to_owned()).collect();
        for group in listed["groups"].items() {
            let mut versions: Vec<&Node> = group["versions"].items().iter().collect();
            versions.sort_by_key(|version| **version != group["preferredVersion"]);
            api_versions.extend(versions.iter().map(|version| version["groupVersion"].text().to_owned()));
        }
        let read = |api_version: String| {
            let root = if api_version.contains('/') { "apis" } else { "api" };
            self.call(Call::get(format!("/{root}/{api_version}")).once())
        };
        let answers: Vec<_> = stream::iter(api_versions.clone()).map(read).buffered(self.concurrency()).collect().await;
        for (api_version, answer) in api_versions.iter().zip(answers) {
            let (group, version) = split_api_version(api_version);
            match answer {
                Ok(list) => add_resources(catalog, group, version, list["resources"].items()),
                Err(error) if group.is_empty() => return Err(error),
                Err(_) => catalog.mark_silent(group),
            }
        }
        Ok(())
    }

    /// Adds kinds whose CRDs were just established, which discovery may not show yet.
    pub(crate) fn learn(&self, kind: Kind) {
        Arc::make_mut(&mut self.state().catalog).add(kind);
    }
}

fn add_resources(catalog: &mut Discovery, group: &str, version: &str, resources: &[Node]) {
    for resource in resources.iter().filter(|resource| !resource["name"].text().contains('/')) {
        let status = format!("{}/status", resource["name"].text());
        catalog.add(Kind {
            kind: resource["kind"].text().into(),
            plural: resource["name"].text().into(),
            namespaced: resource["namespaced"].as_bool() == Some(true),
            has_status: resources.iter().any(|other| other["name"].text() == status),
            // The short names and the verbs are spelled alike in both forms of discovery.
            ..kind(group, version, resource)
        });
    }
}

fn add_aggregated(catalog: &mut Discovery, groups: &Node) {
    for group in groups["items"].items() {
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
