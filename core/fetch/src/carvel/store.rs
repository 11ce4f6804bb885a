//! Reads the Secrets and ConfigMaps that an App names: from the request's file, or else from the cluster.

use pkg_document::{Diagnostic, FileSet, Node};
use pkg_resource::ObjectId;
use pkg_spec::carvel::{kind, name};

use crate::Fetcher;
use crate::attached::{files_of, with_login_from};

pub(super) struct Store<'a> {
    pub(super) fetcher: &'a Fetcher,
    pub(super) namespace: &'a str,
    pub(super) companions: &'a [Node],
}

impl Store<'_> {
    pub(super) async fn secret(&self, name: &str) -> Result<FileSet, Diagnostic> {
        files_of(&self.find("Secret", name).await?)
    }

    pub(super) async fn config_map(&self, name: &str) -> Result<FileSet, Diagnostic> {
        files_of(&self.find("ConfigMap", name).await?)
    }

    async fn find(&self, wanted_kind: &str, wanted: &str) -> Result<Node, Diagnostic> {
        let namespace = self.namespace;
        let is_it = |document: &&Node| {
            (kind(document), name(document)) == (wanted_kind, wanted)
                && document["metadata"]["namespace"].as_str().is_none_or(|its| its == namespace)
        };
        if let Some(document) = self.companions.iter().rfind(is_it) {
            return Ok(document.clone());
        }
        let found = self.fetcher.cluster.read("v1", &ObjectId::new("", wanted_kind, namespace, wanted)).await?;
        // Without a name the cluster answers with a list.
        found.filter(|_| !wanted.is_empty()).ok_or_else(|| {
            if self.fetcher.is_confined() {
                return Diagnostic::error(format!(
                    "the {wanted_kind} `{wanted}` does not exist in namespace `{namespace}`"
                ));
            }
            let place = format!("the request's file nor namespace `{namespace}`");
            Diagnostic::error(format!("the {wanted_kind} `{wanted}` is in neither {place}"))
                .hint("create it, or add it to the file")
        })
    }

    /// What fetches for a step, with the login for `place` in the Secret that its `secretRef` names.
    pub(super) async fn fetcher_for(&self, step: &Node, place: &str) -> Result<Fetcher, Diagnostic> {
        match step["secretRef"]["name"].as_str() {
            Some(name) => with_login_from(self.fetcher, &self.secret(name).await?, place),
            None => Ok(self.fetcher.clone()),
        }
    }
}
