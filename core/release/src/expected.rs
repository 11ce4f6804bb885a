//! Shows a release the cluster as the releases that run before it will leave it.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use pkg_document::{Diagnostic, Node, Sources};
use pkg_fetch::{ClusterReader, Fetcher};
use pkg_plan::Peers;
use pkg_resource::ObjectId;

use crate::session::Session;

/// An object that exists keeps what the server and others have added to it, and gets the data that is rendered for it.
pub(crate) fn as_expected(peers: &Peers, id: &ObjectId, live: Option<Node>) -> Option<Node> {
    // Its origins belong to another release's sources, and would point anywhere in this one's.
    let rendered = peers.expected_object(id).and_then(|object| Node::from_json(object.to_json().as_bytes()).ok());
    let (Some(rendered), Some(mut live)) = (&rendered, live.clone()) else { return rendered.or(live) };
    for section in ["data", "binaryData"] {
        rendered[section].fields().for_each(|(key, value)| live.set(&[section, key], value.clone()));
    }
    Some(live)
}

/// Notes the secret values that an earlier release has put into an object, which this release is about to read.
pub(crate) fn note_secrets_in(peers: &Peers, sources: &Sources, id: &ObjectId, object: &Node) {
    fn holds(node: &Node, secret: &str) -> bool {
        let mut children = node.items().iter().chain(node.fields().map(|(_, child)| child));
        node.text().contains(secret) || children.any(|child| holds(child, secret))
    }
    peers.secrets_around(id).filter(|secret| holds(object, secret)).for_each(|secret| sources.secrets().note(secret));
}

struct ExpectingReader {
    cluster: Arc<dyn ClusterReader>,
    peers: Peers,
}

impl ClusterReader for ExpectingReader {
    fn namespace(&self) -> String {
        self.cluster.namespace()
    }

    fn version(&self) -> BoxFuture<'_, Result<String, Diagnostic>> {
        self.cluster.version()
    }

    fn read<'a>(&'a self, api_version: &'a str, id: &'a ObjectId) -> BoxFuture<'a, Result<Option<Node>, Diagnostic>> {
        async move { Ok(as_expected(&self.peers, id, self.cluster.read(api_version, id).await?)) }.boxed()
    }
}

impl Session {
    /// The same, reading the Secrets and ConfigMaps of a request as `peers` will leave them.
    pub(crate) fn expecting(&self, peers: &Peers) -> Self {
        let cluster = Arc::new(ExpectingReader { cluster: self.fetcher.cluster.clone(), peers: peers.clone() });
        Self { fetcher: Fetcher { cluster, ..self.fetcher.clone() }, ..self.clone() }
    }
}
