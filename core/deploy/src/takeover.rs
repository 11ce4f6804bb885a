//! Takes a release over from Helm: first its objects, then its history, and last Helm's record. Also gives it back.
//!
//! Until the last write Helm still sees its latest revision, and every write can be made twice. So an adoption that is
//! cut short is finished by running it again.

use std::collections::{BTreeMap, HashMap};

use async_recursion::async_recursion as boxed;
use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Entry, Handover, Inventory, Operation, ReleaseId, Return};
use pkg_report::PackageVersion;
use pkg_resource::ObjectId;

use crate::cluster::Address;
use crate::helm_secrets::Archive;
use crate::record::Blob;
use crate::{Cluster, Content, Lock, Record, Remarks, Revision, State, observe};

/// How often a patch starts over because the object keeps changing.
const ATTEMPTS: u32 = 12;

/// One of Helm's revisions, in our terms.
pub struct Imported {
    pub number: u32,
    pub operation: Operation,
    pub state: State,
    pub time: String,
    pub package: PackageVersion,
    pub remarks: Remarks,
    pub error: Option<String>,
    pub restores: Option<u32>,
    pub content: Content,
}

impl Imported {
    fn revision(self, content: Blob) -> Revision {
        let Self { number, operation, state, time, package, remarks, error, restores, .. } = self;
        Revision {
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
            attempts: None,
            hook_diagnosis: None,
        }
    }
}

/// One object that Helm's record lists.
struct Claim {
    entry: Entry,
    sent: Vec<Node>,
    live: Option<Node>,
}

/// The writes of an adoption, apart from archiving Helm's Secrets.
pub struct Takeover {
    release: ReleaseId,
    revisions: Vec<Imported>,
    claims: Vec<Claim>,
    pub warnings: Vec<Diagnostic>,
}

impl Takeover {
    /// Looks at the objects of the last good revision and of the failed ones after it. It writes nothing.
    #[boxed]
    pub async fn observe(cluster: &Cluster, release: &ReleaseId, revisions: Vec<Imported>) -> Result<Self, Diagnostic> {
        let mut claims = claims_of(&revisions);
        let inventory = Inventory::from(claims.iter().map(|claim| claim.entry.clone()).collect::<Vec<_>>());
        let mut live: HashMap<ObjectId, Node> = observe::live_objects(cluster, release, &[], &inventory).await?;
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

    /// The live objects that the release adopts.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectId> {
        self.claims.iter().filter(|claim| claim.live.is_some()).map(|claim| &claim.entry.id)
    }

    /// `record` as [`Takeover::apply`] would leave it. It can be read and planned against, and must not be saved.
    pub fn preview(self, mut record: Record) -> Record {
        let hold = |mut imported: Imported| {
            let content = record.hold_content(std::mem::take(&mut imported.content));
            imported.revision(content)
        };
        record.revisions = self.revisions.into_iter().map(hold).collect();
        let entry = |Claim { mut entry, live, .. }| {
            entry.uid = live.unwrap_or_default()["metadata"]["uid"].text().into();
            entry
        };
        (record.past, record.inventory) = (Vec::new(), self.claims.into_iter().map(entry).collect::<Vec<_>>().into());
        record
    }

    /// Takes the objects, and then makes `record` hold Helm's revisions and nothing else.
    #[boxed]
    pub async fn apply(self, lock: &Lock, record: &mut Record) -> Result<(), Diagnostic> {
        let cluster = &lock.cluster();
        let takes: Vec<_> = self.claims.into_iter().map(|claim| take(cluster, &self.release, claim)).collect();
        let entries: Vec<Entry> = stream::iter(takes).buffer_unordered(cluster.concurrency()).try_collect().await?;

        let mut revisions = Vec::new();
        for imported in self.revisions {
            let content = record.put_content(cluster, &imported.content).await?;
            revisions.push(imported.revision(content));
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
#[boxed]
pub async fn give_back(lock: &Lock, record: &mut Record, secrets: &[Node], applies: bool) -> Result<(), Diagnostic> {
    let (cluster, release) = (&lock.cluster(), &record.release.clone());
    let address = Address::secrets(&release.namespace);
    for secret in secrets {
        let call =
            if secret["metadata"].get("uid").is_some() { address.replace(secret) } else { address.create(secret) };
        cluster.call(call).await.map_err(|error| error.cannot("write Helm's record"))?;
    }
    let live = observe::live_objects(cluster, release, &[], &record.inventory).await?;
    let give = |(id, object): (ObjectId, Node)| async move {
        let Some(address) = cluster.address(&id, object["apiVersion"].text()) else { return Ok(()) };
        let step = Return { release, applies };
        patch_until_done(cluster, &address, Some(object), |it| Ok(step.marks(it).or_else(|| step.fields(it))))
            .await
            .map(drop)
    };
    stream::iter(live).map(give).buffer_unordered(cluster.concurrency()).try_collect::<()>().await?;
    Archive::load(cluster, &record.release).await?.delete(cluster).await?;
    record.erase(cluster).await
}
