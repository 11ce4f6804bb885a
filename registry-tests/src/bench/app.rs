//! The release that is deployed: the objects that `packages/app-chart` and `packages/app-ytt` give a release `app`.

use std::collections::BTreeMap;

use pkg_registry_tests::{Api, Namespace, Result};
use serde_json::{Value, json};

use crate::ensure;

/// What the one field that changes holds after the change.
pub(crate) const ALTERED: &str = "altered";

#[derive(Clone, Copy)]
pub(crate) struct App {
    pub(crate) maps: usize,
    pub(crate) deployments: usize,
    /// What the first ConfigMap holds.
    pub(crate) word: &'static str,
}

impl App {
    pub(crate) const GONE: Self = Self { maps: 0, deployments: 0, word: "original" };

    /// A tenth of the objects are Deployments.
    pub(crate) fn of_size(size: usize) -> Self {
        Self { maps: size - size / 10, deployments: size / 10, ..Self::GONE }
    }

    /// The flag that makes either package render this.
    pub(crate) fn values(self) -> String {
        format!("--set maps={},deployments={},word={}", self.maps, self.deployments, self.word)
    }

    /// The Deployments come first, so that they can get ready while the rest is written.
    pub(crate) fn objects(self) -> Vec<Value> {
        let map = |index: usize| {
            let (name, word) = (format!("app-map-{index}"), if index == 0 { self.word } else { "same" });
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"word": word}})
        };
        (0..self.deployments).map(deployment).chain((0..self.maps).map(map)).collect()
    }

    /// Fails unless the namespace holds just these objects, with every Deployment ready.
    pub(crate) fn verify(self, namespace: &Namespace) -> Result<()> {
        self.verify_in(namespace.api(), namespace.name())
    }

    pub(crate) fn verify_in(self, api: &Api, namespace: &str) -> Result<()> {
        let list = |root, plural| api.list(&format!("/{root}/namespaces/{namespace}/{plural}"));
        let (maps, deployments) = (list("api/v1", "configmaps"), list("apis/apps/v1", "deployments"));
        let ready = deployments.iter().filter(|deployment| deployment["status"]["availableReplicas"] == 1).count();
        ensure(ready == deployments.len(), || format!("{ready} of {} Deployments are ready", deployments.len()))?;
        let (live, wanted) = (essence(maps.iter().chain(&deployments)), essence(self.objects().iter()));
        ensure(live.len() == wanted.len(), || format!("there are {} objects, not {}", live.len(), wanted.len()))?;
        for (name, content) in &wanted {
            ensure(live.get(name) == Some(content), || format!("{name} does not hold {content}"))?;
        }
        Ok(())
    }
}

fn deployment(index: usize) -> Value {
    let labels = json!({"app": format!("web-{index}")});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": "web:1"}]}});
    let (name, spec) = (format!("app-web-{index}"), json!({"selector": {"matchLabels": labels}, "template": pod}));
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}

/// The word or the image of each of the release's objects, by name.
fn essence<'a>(objects: impl Iterator<Item = &'a Value>) -> BTreeMap<String, Value> {
    let entry = |object: &Value| {
        let name = object["metadata"]["name"].as_str().filter(|name| name.starts_with("app-"))?;
        let content = object.pointer("/data/word").or_else(|| object.pointer("/spec/template/spec/containers/0/image"));
        Some((name.to_owned(), content.cloned().unwrap_or_default()))
    };
    objects.filter_map(entry).collect()
}
