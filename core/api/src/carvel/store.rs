//! Reads the Secrets and ConfigMaps that an App names: from the request's file, or else from the cluster.

use pkg_document::{Diagnostic, FileSet, Node};

use super::{kind, name};
use crate::Pkg;
use crate::attached::files_of;

pub(super) struct Store<'a> {
    pub(super) pkg: &'a Pkg,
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
        let cluster = self.pkg.cluster().await?;
        let found = if wanted_kind == "Secret" {
            cluster.secret(namespace, wanted).await?
        } else {
            cluster.config_map(namespace, wanted).await?
        };
        // Without a name the cluster answers with a list.
        found.filter(|_| !wanted.is_empty()).ok_or_else(|| {
            if self.pkg.is_confined() {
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
    pub(super) async fn fetcher(&self, step: &Node, place: &str) -> Result<Pkg, Diagnostic> {
        match step["secretRef"]["name"].as_str() {
            Some(name) => self.pkg.with_login_from(&self.secret(name).await?, place),
            None => Ok(self.pkg.clone()),
        }
    }
}
