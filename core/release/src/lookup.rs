//! Answers a chart's `lookup` from the cluster.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use pkg_deploy::Cluster;
use pkg_document::{Node, Sources};
use pkg_resource::{ObjectId, split_api_version};
use pkg_worker::Host;
use tokio::runtime::Handle;

use crate::expected::{as_expected, note_secrets_in};
use crate::intent::InStack;

/// A host that asks the cluster each question once, so all renders of one plan see the same.
pub(crate) fn cluster_host(cluster: &Cluster, sources: &Arc<Sources>, in_stack: &InStack) -> Arc<Host> {
    let (cluster, sources, runtime) = (cluster.clone(), sources.clone(), Handle::current());
    let InStack { peers, first_peers, .. } = in_stack.clone();
    let answers = Mutex::<HashMap<(String, ObjectId), Option<Node>>>::default();
    Host::new(move |[api_version, kind, namespace, name]| {
        // These go into the path of a URL.
        if [namespace, name].iter().any(|part| matches!(*part, "." | "..") || part.contains(['/', '%'])) {
            return Err("no object can have this name or namespace".into());
        }
        let (group, version) = split_api_version(api_version);
        let id = ObjectId::new(group, kind, namespace, name);
        let catalog = cluster.catalog();
        match catalog.kind_of(&id).filter(|kind| kind.serves(version)) {
            None if catalog.is_silent(group) => return Err(format!("the API group `{group}` does not answer")),
            None => return Ok(as_expected(&peers, &id, None)),
            Some(kind) if kind.namespaced && namespace.is_empty() && !name.is_empty() => return Ok(None),
            Some(_) => {}
        }
        let mut answers = answers.lock().unwrap_or_else(PoisonError::into_inner);
        let question = (api_version.to_owned(), id);
        if let Some(answer) = answers.get(&question) {
            return Ok(answer.clone());
        }
        let answer = runtime.block_on(cluster.lookup(api_version, &question.1)).map_err(|error| error.to_string())?;
        let mut answer = as_expected(&peers, &question.1, answer);
        if let Some(object) = answer.as_mut().filter(|_| !first_peers.expected.is_empty()) {
            note_secrets_in(&first_peers, &sources, &question.1, object);
            sources.secrets().mark_found(object);
        }
        answers.insert(question, answer.clone());
        Ok(answer)
    })
}
