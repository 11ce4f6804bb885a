//! The objects that the controller reads and writes for itself, which belong to no release.

use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use futures::stream::BoxStream;
use http::Method;
use pkg_document::Node;
use serde_json::json;

use super::watch::{Change, Watcher};
use super::{Address, Call, Cluster, Error, Query};

const FIELD_MANAGER: &str = "pkg-controller";
/// Below the five minutes after which load balancers often drop a quiet connection.
const WATCH_SECONDS: u32 = 290;

/// The objects of one kind, in one namespace or in all.
///
/// Its requests emit no events. One about a single object is tried only once, since a reconcile that fails is repeated.
pub struct Resources {
    cluster: Cluster,
    address: Address,
}

impl Cluster {
    /// An empty `namespace` stands for all of them.
    pub fn resources(&self, api_version: &str, kind: &str, plural: &str, namespace: &str) -> Resources {
        Resources { cluster: self.apart(Arc::new(drop)), address: Address::new(api_version, kind, plural, namespace) }
    }
}

impl Resources {
    /// `None` if it does not exist.
    #[boxed]
    pub async fn get(&self, name: &str) -> Result<Option<Node>, Error> {
        self.cluster.find(self.address.get(name).once()).await
    }

    #[boxed]
    pub async fn list(&self, labels: &str, metadata_only: bool) -> Result<Vec<Node>, Error> {
        self.cluster.list(&self.address, Query { labels, fields: "", metadata_only }).await
    }

    /// Lists one object, to learn whether the kind is served and this user may list it.
    #[boxed]
    pub async fn try_listing(&self) -> Result<(), Error> {
        let query = Query { metadata_only: true, ..Query::default() };
        self.cluster.call(self.address.page(query, 1, "").once()).await.map(drop)
    }

    /// Lists the objects and then watches them. The stream never ends.
    pub fn follow(&self, query: Query<'_>) -> BoxStream<'static, Change> {
        Watcher::new(&self.cluster, &self.address, query, WATCH_SECONDS).changes()
    }

    #[boxed]
    pub async fn create(&self, object: &Node) -> Result<Node, Error> {
        self.write(Method::POST, self.address.path.clone(), "application/json", object).await
    }

    #[boxed]
    pub async fn replace(&self, object: &Node) -> Result<Node, Error> {
        let path = self.address.path_of(object["metadata"]["name"].text());
        self.write(Method::PUT, path, "application/json", object).await
    }

    #[boxed]
    pub async fn merge(&self, name: &str, patch: &Node) -> Result<Node, Error> {
        self.write(Method::PATCH, self.address.path_of(name), "application/merge-patch+json", patch).await
    }

    /// Sends a JSON patch to the object, or to a subresource of it.
    #[boxed]
    pub async fn patch(&self, name: &str, subresource: Option<&str>, operations: &Node) -> Result<Node, Error> {
        let path = subresource.iter().fold(self.address.path_of(name), |path, it| format!("{path}/{it}"));
        self.write(Method::PATCH, path, "application/json-patch+json", operations).await
    }

    #[boxed]
    pub async fn delete(&self, name: &str) -> Result<(), Error> {
        self.cluster.find(self.address.delete(name, json!({})).once()).await.map(drop)
    }

    async fn write(&self, method: Method, path: String, format: &'static str, body: &Node) -> Result<Node, Error> {
        self.cluster.call(Call::new(method, path).query("fieldManager", FIELD_MANAGER).body(format, body).once()).await
    }
}
