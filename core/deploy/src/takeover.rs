//! Takes a release over from Helm: first its objects, then its history, and last Helm's record. Also gives it back.
//!
//! Until the last write Helm still sees its latest revision, and every write can be made twice. So an adoption that is
//! cut short is finished by running it again.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Entry, Handover, Inventory, Manifest, Operation, ReleaseId, Return};
use pkg_resource::ObjectId;
use serde_json::json;

use crate::cluster::{Address, CONCURRENCY, Error, Query};
use crate::{Cluster, Content, Lock, PackageInfo, Record, Remarks, Revision, State, observe};

const HELM_TYPE: &str = "type=helm.sh/release.v1";
/// Helm finds its Secrets by the label `owner=helm`. With this value it no longer does.
const ARCHIVE_OWNER: &str = "pkg-archive";
/// How often a patch starts over because the object keeps changing.
const ATTEMPTS: u32 = 12;

/// One of Helm's revisions, in our terms.
pub struct Imported {
    pub number: u32,
    pub operation: Operation,
    pub state: State,
    pub time: String,
    pub package: PackageInfo,
    pub remarks: Remarks,
    pub error: Option<String>,
    pub restores: Option<u32>,
    pub content: Content,
}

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
    pub async fn load(cluster: &Cluster, release: &ReleaseId) -> Result<Self, Diagnostic> {
        let listed = helm_secrets(cluster, release, &format!("helm,{ARCHIVE_OWNER}")).await;
        let mut secrets = listed.map_err(|error| error.cannot("read Helm's record"))?;
        secrets.sort_by_key(|secret| secret["metadata"]["labels"]["version"].text().parse::<u32>().ok());
        let (active, archived) = secrets.into_iter().partition(|it| it["metadata"]["labels"]["owner"].text() == "helm");
        Ok(Self { active, archived })
    }

    /// Hides the Secrets from Helm, which does not heed our lock and may have written since they were read.
    pub async fn archive(&self, lock: &Lock, release: &ReleaseId) -> Result<(), Diagnostic> {
        let (cluster, address) = (&lock.cluster(), Address::secrets(&release.namespace));
        for secret in &self.active {
            let (name, version) = (secret["metadata"]["name"].text(), &secret["metadata"]["resourceVersion"]);
            let patch: Node =
                json!({"metadata": {"resourceVersion": version, "labels": {"owner": ARCHIVE_OWNER}}}).into();
            match cluster.find(address.merge(name, &patch)).await {
                // Either Helm changed it, or our own attempt succeeded without our hearing of it.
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

/// Deletes Helm's archived record. It holds the release's secrets, and keeps Helm from using the name again.
pub(crate) async fn delete_archive(cluster: &Cluster, release: &ReleaseId) -> Result<(), Diagnostic> {
    let delete = async {
        let address = Address::secrets(&release.namespace);
        for secret in helm_secrets(cluster, release, ARCHIVE_OWNER).await? {
            let metadata = &secret["metadata"];
            cluster.find(address.delete(metadata["name"].text(), json!({"uid": metadata["uid"]}))).await?;
        }
        Ok::<_, Error>(())
    };
    delete.await.map_err(|error| error.cannot("delete Helm's archived record"))
}

/// One object that Helm's record lists.
struct Claim {
    entry: Entry,
    sent: Vec<Node>,
    live: Option<Node>,
}

/// What an adoption writes, apart from archiving.
pub struct Takeover {
    release: ReleaseId,
    revisions: Vec<Imported>,
    claims: Vec<Claim>,
    pub warnings: Vec<Diagnostic>,
}

impl Takeover {
    /// Looks at the objects of the last good revision and of the failed ones after it. It writes nothing.
    pub async fn observe(cluster: &Cluster, release: &ReleaseId, revisions: Vec<Imported>) -> Result<Self, Diagnostic> {
        let mut claims = claims_of(&revisions);
        let inventory = Inventory::from(claims.iter().map(|claim| claim.entry.clone()).collect::<Vec<_>>());
        let mut live: HashMap<ObjectId, Node> =
            observe::live_objects(cluster, release, &Manifest::default(), &inventory).await?;
        let mut warnings = Vec::new();
        claims.retain_mut(|claim| {
            claim.live = live.remove(&claim.entry.id);
            let handover = Handover { release, sent: &claim.sent };
            let Some(owner) = claim.live.as_ref().and_then(|live| handover.other_owner(live)) else { return true };
            let id = claim.entry.id.seen_from(&release.namespace);
            warnings.push(Diagnostic::warning(format!("{id} is not adopted, because it now belongs to {owner}")));
            false
        });
        if let Some(claim) = claims.iter().find(|claim| cluster.catalog().is_silent(&claim.entry.id.group)) {
            let id = &claim.entry.id;
            let error = Diagnostic::error(format!("cannot read {id}: the API group `{}` does not answer", id.group));
            return Err(error.hint("`kubectl get apiservices` shows why"));
        }
        Ok(Self { release: release.clone(), revisions, claims, warnings })
    }

    /// The objects that exist and are taken.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectId> {
        self.claims.iter().filter(|claim| claim.live.is_some()).map(|claim| &claim.entry.id)
    }

    /// Takes the objects, and then makes `record` hold Helm's revisions and nothing else.
    pub async fn carry_out(self, lock: &Lock, record: &mut Record) -> Result<(), Diagnostic> {
        let cluster = &lock.cluster();
        let takes: Vec<_> = self.claims.into_iter().map(|claim| take(cluster, &self.release, claim)).collect();
        let entries: Vec<Entry> = stream::iter(takes).buffer_unordered(CONCURRENCY).try_collect().await?;

        let mut revisions = Vec::new();
        for Imported { number, operation, state, time, package, remarks, error, restores, content } in self.revisions {
            let content = record.put_content(cluster, &content).await?;
            revisions.push(Revision {
                number,
                operation,
                state,
                time,
                package,
                remarks,
                error,
                restores,
                content,
                bundle: None,
                pre_delete_hooks_done: false,
                hook_diagnosis: None,
            });
        }
        (record.revisions, record.past, record.inventory) = (revisions, Vec::new(), entries.into());
        record.save(cluster).await
    }
}

fn claims_of(revisions: &[Imported]) -> Vec<Claim> {
    let last_good = revisions.iter().rposition(|revision| revision.state != State::Failed).unwrap_or(0);
    let mut claims: BTreeMap<&ObjectId, Claim> = BTreeMap::new();
    for object in revisions[last_good..].iter().flat_map(|revision| &revision.content.manifest.objects) {
        let mut entry = Entry::new(object.id(), object.api_version());
        entry.keep = object.annotation("helm.sh/resource-policy") == Some("keep");
        let mut sent = claims.remove(object.id()).map(|earlier| earlier.sent).unwrap_or_default();
        sent.push(object.node().clone());
        claims.insert(object.id(), Claim { entry, sent, live: None });
    }
    claims.into_values().collect()
}

async fn take(cluster: &Cluster, release: &ReleaseId, claim: Claim) -> Result<Entry, Diagnostic> {
    let Claim { mut entry, sent, live } = claim;
    let Some(address) = cluster.address(&entry.id, &entry.api_version) else { return Ok(entry) };
    let handover = Handover { release, sent: &sent };
    let patch = |object: &Node| match handover.other_owner(object) {
        Some(owner) => {
            Err(Diagnostic::error(format!("{owner} took {} during this run", entry.id)).hint("run the command again"))
        }
        None => Ok(handover.marks(object).or_else(|| handover.fields(object))),
    };
    if let Some(object) = patch_until_done(cluster, &address, live, patch).await? {
        entry.uid = object["metadata"]["uid"].text().into();
    }
    Ok(entry)
}

/// Sends each conditional patch that `patch` makes of the object, and returns the object unless it is gone.
async fn patch_until_done(
    cluster: &Cluster,
    address: &Address,
    mut live: Option<Node>,
    patch: impl Fn(&Node) -> Result<Option<Node>, Diagnostic>,
) -> Result<Option<Node>, Diagnostic> {
    let id = ObjectId::of(live.as_ref().unwrap_or(&Node::default()));
    for _ in 0..ATTEMPTS {
        let Some(patch) = live.as_ref().map(&patch).transpose()?.flatten() else { return Ok(live) };
        let answer = match cluster.find(address.merge(&id.name, &patch)).await {
            Err(error) if error.code() == 409 => cluster.find(address.get(&id.name)).await,
            answer => answer,
        };
        live = answer.map_err(|error| error.cannot(format_args!("hand over {id}")))?;
    }
    Err(Diagnostic::error(format!("cannot hand over {id}: something keeps changing its metadata"))
        .hint("stop whatever manages it besides Helm, and run the command again"))
}

/// Gives a release to Helm: first the Secrets of Helm's record, then the objects. Our record goes last, so a run that is
/// cut short is finished by running it again.
pub async fn give_back(lock: &Lock, record: &mut Record, secrets: &[Node], applies: bool) -> Result<(), Diagnostic> {
    let (cluster, release) = (&lock.cluster(), &record.release.clone());
    let address = Address::secrets(&release.namespace);
    for secret in secrets {
        let call =
            if secret["metadata"].get("uid").is_some() { address.replace(secret) } else { address.create(secret) };
        cluster.call(call).await.map_err(|error| error.cannot("write Helm's record"))?;
    }
    let live = observe::live_objects(cluster, release, &Manifest::default(), &record.inventory).await?;
    let give = |(id, object): (ObjectId, Node)| async move {
        let Some(address) = cluster.address(&id, object["apiVersion"].text()) else { return Ok(()) };
        let step = Return { release, applies };
        patch_until_done(cluster, &address, Some(object), |it| Ok(step.marks(it).or_else(|| step.fields(it))))
            .await
            .map(drop)
    };
    stream::iter(live).map(give).buffer_unordered(CONCURRENCY).try_collect::<()>().await?;
    record.erase(cluster).await
}
