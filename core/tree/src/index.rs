//! The objects that units refer to: sources, ConfigMaps and Secrets, wherever in the tree they were rendered.

use std::collections::HashMap;

use pkg_document::Node;
use pkg_resource::ObjectId;

/// An object's kind, namespace and name.
pub(crate) type Key = [String; 3];

#[derive(Clone, Default)]
pub(crate) struct Index {
    objects: HashMap<Key, Node>,
    /// Where each Secret is in the list of [`clusters`].
    positions: HashMap<ObjectId, usize>,
}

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
        if id.is_secret()
            && object["metadata"]["labels"]["argocd.argoproj.io/secret-type"].text() == "cluster"
            && let Some(all) = self.objects.entry(clusters()).or_insert_with(|| Vec::<Node>::new().into()).as_seq_mut()
        {
            let position = *self.positions.entry(id.clone()).or_insert(all.len());
            match all.get_mut(position) {
                Some(old) => old.clone_from(object),
                None => all.push(object.clone()),
            }
        }
        if id.kind == "ArtifactGenerator" {
            for artifact in object["spec"]["artifacts"].items() {
                self.objects.insert(key("ExternalArtifact", artifact["name"].text()), object.clone());
            }
        } else if id.is_secret() || id.is("", "ConfigMap") || id.group == "source.toolkit.fluxcd.io" {
            self.objects.insert(key(&id.kind, &id.name), object.clone());
        }
    }

    pub(crate) fn get(&self, key: &Key) -> Option<&Node> {
        self.objects.get(key)
    }
}
