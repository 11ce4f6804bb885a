//! The Secrets in which Helm records a release.

use std::collections::HashSet;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Node};
use pkg_plan::ReleaseId;
use serde_json::json;

use crate::cluster::{Address, Error, Query};
use crate::{Cluster, Lock};

const HELM_TYPE: &str = "type=helm.sh/release.v1";
/// Helm finds its Secrets by the label `owner=helm`, so it ignores those with this owner.
const ARCHIVE_OWNER: &str = "pkg-archive";

/// The Secrets of a Helm release, the oldest first.
pub struct HelmSecrets {
    /// Those that Helm sees.
    pub active: Vec<Node>,
    pub archived: Vec<Node>,
}

async fn helm_secrets(cluster: &Cluster, release: &ReleaseId, owners: &str) -> Result<Vec<Node>, Error> {
    let labels = format!("name={},owner in ({owners})", release.name);
    let query = Query { labels: &labels, fields: HELM_TYPE, metadata_only: false };
    cluster.list(&Address::secrets(&release.namespace), query).await
}

/// The names of the releases that Helm has in a namespace, or had until they were adopted.
pub(crate) async fn helm_releases(cluster: &Cluster, namespace: &str) -> Result<HashSet<String>, Error> {
    let query = Query { labels: "", fields: HELM_TYPE, metadata_only: true };
    let secrets = cluster.list(&Address::secrets(namespace), query).await?;
    Ok(secrets.iter().map(|secret| secret["metadata"]["labels"]["name"].text().to_owned()).collect())
}

impl HelmSecrets {
    #[boxed]
    pub async fn load(cluster: &Cluster, release: &ReleaseId) -> Result<Self, Diagnostic> {
        let listed = helm_secrets(cluster, release, &format!("helm,{ARCHIVE_OWNER}")).await;
        let mut secrets = listed.map_err(|error| error.cannot("read Helm's record"))?;
        secrets.sort_by_key(|secret| secret["metadata"]["labels"]["version"].text().parse::<u32>().ok());
        let (active, archived) = secrets.into_iter().partition(|it| it["metadata"]["labels"]["owner"].text() == "helm");
        Ok(Self { active, archived })
    }

    /// Hides the Secrets from Helm. Helm ignores our lock, so it may have changed them since they were read.
    #[boxed]
    pub async fn archive(&self, lock: &Lock, release: &ReleaseId) -> Result<(), Diagnostic> {
        let (cluster, address) = (&lock.cluster(), Address::secrets(&release.namespace));
        for secret in &self.active {
            let (name, version) = (secret["metadata"]["name"].text(), &secret["metadata"]["resourceVersion"]);
            let patch: Node =
                json!({"metadata": {"resourceVersion": version, "labels": {"owner": ARCHIVE_OWNER}}}).into();
            match cluster.find(address.merge(name, &patch)).await {
                // Either Helm changed the Secret, or an earlier attempt succeeded and its response was lost.
                Err(error) if error.code() == 409 => {
                    let current = cluster.secret(&release.namespace, name).await?;
                    if current.is_some_and(|it| it["metadata"]["labels"]["owner"].text() != ARCHIVE_OWNER) {
                        break;
                    }
                }
                result => _ = result.map_err(|error| error.cannot("archive Helm's record"))?,
            }
        }
        if Self::load(cluster, release).await?.active.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error(format!("Helm changed {release} during this run"))
            .hint("stop whatever runs Helm on it, and run the command again"))
    }
}

/// Helm's archived record. It holds the release's secrets, and keeps Helm from using the name again.
pub(crate) struct Archive(Vec<Node>);

impl Archive {
    pub(crate) async fn load(cluster: &Cluster, release: &ReleaseId) -> Result<Self, Diagnostic> {
        let secrets = helm_secrets(cluster, release, ARCHIVE_OWNER).await;
        secrets.map(Self).map_err(|error| error.cannot("read Helm's archived record"))
    }

    pub(crate) async fn delete(self, cluster: &Cluster) -> Result<(), Diagnostic> {
        for metadata in self.0.iter().map(|secret| &secret["metadata"]) {
            let address = Address::secrets(metadata["namespace"].text());
            let deleted = cluster.find(address.delete(metadata["name"].text(), json!({"uid": metadata["uid"]}))).await;
            deleted.map_err(|error| error.cannot("delete Helm's archived record"))?;
        }
        Ok(())
    }
}
