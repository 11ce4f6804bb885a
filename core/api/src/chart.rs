//! What Helm charts get from outside: the cluster, the clock and randomness.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use pkg_deploy::Cluster;
use pkg_document::Node;
use pkg_resource::{ObjectId, split_api_version};
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

/// Whose behaviour a chart gets where the two differ: Helm 3.19's or 4.2's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HelmVersion {
    /// Helm 3.19.
    #[serde(rename = "3")]
    Three,
    /// Helm 4.2.
    #[default]
    #[serde(rename = "4")]
    Four,
}

impl HelmVersion {
    pub(crate) fn for_renderer(self) -> pkg_render::HelmVersion {
        match self {
            Self::Three => pkg_render::HelmVersion::Three,
            Self::Four => pkg_render::HelmVersion::Four,
        }
    }
}

/// It asks the cluster each question once, so all renders of one plan see the same.
pub(crate) struct Host {
    cluster: Option<(Cluster, Handle)>,
    answers: Mutex<HashMap<(String, ObjectId), Option<Node>>>,
    now: SystemTime,
}

impl Host {
    /// Without a cluster, `lookup` finds nothing.
    pub(crate) fn new(cluster: Option<&Cluster>) -> Arc<Self> {
        let cluster = cluster.map(|cluster| (cluster.clone(), Handle::current()));
        Arc::new(Self { cluster, answers: Mutex::default(), now: SystemTime::now() })
    }
}

impl pkg_render::Host for Host {
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String> {
        let Some((cluster, runtime)) = &self.cluster else { return Ok(None) };
        // These go into the path of a URL.
        if [namespace, name].iter().any(|part| matches!(*part, "." | "..") || part.contains(['/', '%'])) {
            return Err("no object can have this name or namespace".into());
        }
        let (group, version) = split_api_version(api_version);
        let id = ObjectId::new(group, kind, namespace, name);
        let catalog = cluster.catalog();
        match catalog.kind_of(&id).filter(|kind| kind.serves(version)) {
            None if catalog.is_silent(group) => return Err(format!("the API group `{group}` does not answer")),
            None => return Ok(None),
            Some(kind) if kind.namespaced && namespace.is_empty() && !name.is_empty() => return Ok(None),
            Some(_) => {}
        }
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let question = (api_version.to_owned(), id);
        if let Some(answer) = answers.get(&question) {
            return Ok(answer.clone());
        }
        let answer = runtime.block_on(cluster.lookup(api_version, &question.1)).map_err(|error| error.to_string())?;
        answers.insert(question, answer.clone());
        Ok(answer)
    }

    fn now(&self) -> SystemTime {
        self.now
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        SystemRandom::new().fill(bytes).expect("the system has a source of randomness");
    }
}
