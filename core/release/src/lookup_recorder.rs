//! Notes what a chart's `lookup` says of the release's own Secrets and ConfigMaps, and can say the same again.
//!
//! A chart that reads back what it wrote sees more after a run than before it. That alone is no change.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use pkg_document::Node;
use pkg_plan::Manifest;
use pkg_render::Host;
use pkg_resource::{ObjectId, Resource};
use serde::{Deserialize, Serialize};

/// It is stored in release records.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(crate) id: ObjectId,
    found: Option<Node>,
}

pub(crate) struct LookupRecorder {
    host: Arc<dyn Host + Send + Sync>,
    /// For each object, what its release then wrote, and the answer before that.
    earlier: BTreeMap<ObjectId, (Node, Option<Node>)>,
    given: Mutex<BTreeMap<ObjectId, Option<Node>>>,
}

fn find<'a>(manifest: &'a Manifest, id: &ObjectId) -> Option<&'a Resource> {
    manifest.objects.iter().chain(&manifest.hooks).find(|object| object.id() == id)
}

impl LookupRecorder {
    /// `answers` are those that led to `manifest`.
    pub(crate) fn new(host: Arc<dyn Host + Send + Sync>, answers: Vec<Answer>, manifest: &Manifest) -> Arc<Self> {
        let paired = |Answer { id, found }| find(manifest, &id).map(|written| (id, (written.node().clone(), found)));
        Arc::new(Self { host, earlier: answers.into_iter().filter_map(paired).collect(), given: Mutex::default() })
    }

    pub(crate) fn answers_about(&self, manifest: &Manifest) -> Vec<Answer> {
        let given = self.given.lock().unwrap_or_else(PoisonError::into_inner);
        let own = given.iter().filter(|(id, _)| find(manifest, id).is_some());
        own.map(|(id, found)| Answer { id: id.clone(), found: found.clone() }).collect()
    }
}

impl Host for LookupRecorder {
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String> {
        let live = self.host.lookup(api_version, kind, namespace, name)?;
        if api_version != "v1" || !matches!(kind, "Secret" | "ConfigMap") {
            return Ok(live);
        }
        let id = ObjectId::new("", kind, namespace, name);
        // What someone else has written there since is news, and the chart must see it.
        let found = match (self.earlier.get(&id), &live) {
            (Some((written, then)), Some(live)) if live["data"] == written["data"] => then.clone(),
            _ => live,
        };
        self.given.lock().unwrap_or_else(PoisonError::into_inner).insert(id, found.clone());
        Ok(found)
    }

    fn now(&self) -> SystemTime {
        self.host.now()
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        self.host.fill_random(bytes);
    }
}
