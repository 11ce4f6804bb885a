//! The objects that units refer to: sources, ConfigMaps and Secrets, wherever in the tree they were rendered.

use std::collections::HashMap;

use pkg_document::Node;
use pkg_resource::ObjectId;

/// An object's kind, namespace and name.
pub(crate) type Key = [String; 3];

#[derive(Clone, Default)]
pub(crate) struct Index(HashMap<Key, Node>);

/// The key under which the Secrets that describe Argo CD's clusters are one list.
pub(crate) fn clusters() -> Key {
    ["Cluster".into(), String::new(), String::new()]
}

impl Index {
    /// `namespace` is that of an object which names none.
    pub(crate) fn add(&mut self, object: &Node, namespace: &str) {
        let id = ObjectId::of(object);
        let namespace = if id.namespace.is_empty() { namespace } else { &id.namespace };
        let key = |kind: &str, name: &str| [kind, namespace, name].map(str::to_owned);
        if id.is_secret() && object["metadata"]["labels"]["argocd.argoproj.io/secret-type"].text() == "cluster" {
            let mut all = self.0.remove(&clusters()).unwrap_or_default().items().to_vec();
            all.retain(|other| ObjectId::of(other) != id);
            self.0.insert(clusters(), [all, vec![object.clone()]].concat().into());
        }
        if id.kind == "ArtifactGenerator" {
            for artifact in object["spec"]["artifacts"].items() {
                self.0.insert(key("ExternalArtifact", artifact["name"].text()), object.clone());
            }
        } else if id.is_secret() || id.is("", "ConfigMap") || id.group == "source.toolkit.fluxcd.io" {
            self.0.insert(key(&id.kind, &id.name), object.clone());
        }
    }

    pub(crate) fn get(&self, key: &Key) -> Option<&Node> {
        self.0.get(key)
    }
}
