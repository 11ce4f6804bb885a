//! Executes one step. Each write has a precondition, and is worked out again if the live object has changed.

use std::time::Duration;

use pkg_document::{Diagnostic, Node};
use pkg_net::jitter;
use pkg_plan::{Action, KeepReason, Kind, ReleaseId, Step, Write, disown, touch};
use pkg_resource::ObjectId;
use serde_json::json;
use tokio::time::sleep;

use super::Removals;
use crate::Cluster;
use crate::cluster::{Address, Error, Query};

/// How often a write starts over because the object keeps changing.
pub(super) const ATTEMPTS: u32 = 12;

/// The result of a step's write.
pub(super) enum Written {
    /// The object, on its way to being ready or gone.
    Object(Node),
    /// There is no object.
    Absent,
    /// The plan deletes the object, but the guard now keeps it.
    Kept(KeepReason),
}

#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) release: &'a ReleaseId,
    pub(crate) removals: &'a Removals,
}

impl Writer<'_> {
    pub(super) async fn execute(self, step: &Step) -> Result<Written, Diagnostic> {
        let mut written = self.write(step).await;
        if let Err(Error::Api(refusal)) = &written
            && step.unverified.is_some()
            && refusal.message.contains("exceeded quota")
        {
            self.await_quotas(&step.id.namespace).await;
            written = self.write(step).await;
        }
        if let (Ok(Written::Object(crd)), true) = (&written, step.id.is_crd()) {
            self.cluster.learn(Kind::of_crd(crd));
        }
        written.map_err(|error| match (error, &step.desired) {
            (Error::Api(api_error), Some(desired)) if api_error.code != 401 => {
                api_error.explain(&step.id, desired, &self.cluster.redactor())
            }
            (error, _) => error.cannot(format_args!("delete {}", step.id)),
        })
    }

    /// Waits until each quota of the namespace enforces what its `spec` says, which takes a controller's work.
    /// The run's deadline bounds the wait.
    async fn await_quotas(&self, namespace: &str) {
        let address = Address::new("v1", "ResourceQuota", "resourcequotas", namespace);
        let lags = |quota: &Node| !quota["spec"]["hard"].is_null() && quota["spec"]["hard"] != quota["status"]["hard"];
        while self.cluster.list(&address, Query::default()).await.is_ok_and(|quotas| quotas.iter().any(lags)) {
            sleep(jitter(Duration::from_millis(500))).await;
        }
    }

    async fn write(&self, step: &Step) -> Result<Written, Error> {
        match (&step.action, &step.live) {
            (Action::Delete, Some(live)) => self.delete(step, live).await,
            (Action::Update | Action::Claim, Some(live)) => self.update(step, live.clone()).await.map(Written::Object),
            (Action::Create | Action::Recreate, _) => self.create(step).await.map(Written::Object),
            (Action::Leave(KeepReason::Adopted), Some(live)) => {
                self.amend(live, |live| disown(live, self.release)).await.map(|_| Written::Absent)
            }
            (_, live) => Ok(live.clone().map_or(Written::Absent, Written::Object)),
        }
    }

    /// If an operator in the release defines the kind, the server serves it only once the operator runs.
    pub(super) async fn address(&self, step: &Step) -> Result<Address, Error> {
        for _ in 0..30 {
            if let Some(address) = self.cluster.address(&step.id, &step.api_version) {
                return Ok(address);
            }
            sleep(jitter(Duration::from_secs(1))).await;
            self.cluster.discover().await?;
        }
        Err(Diagnostic::error(format!("the cluster does not serve {} in {}", step.id.kind, step.api_version)).into())
    }

    async fn create(&self, step: &Step) -> Result<Node, Error> {
        let address = self.address(step).await?;
        if let Some(predecessor) = &step.live
            && let Some(reason) = self.clear(step, predecessor).await?
        {
            let error = Diagnostic::error(format!("{} cannot be replaced after all: {reason}", step.id));
            return Err(error.hint("run the command again to see the new plan").into());
        }
        // The server ignores a resource version when an apply creates the object, and otherwise finds this one stale.
        // That keeps an object which appeared after planning from being overwritten.
        let mut object = Write::create(step, step.live.as_ref()).object;
        object.set(&["metadata", "resourceVersion"], "1");
        for attempt in 1.. {
            match self.cluster.call(address.apply(&object)).await {
                Err(error) if error.code() == 409 && attempt < ATTEMPTS => {
                    if let Some(live) = self.cluster.find(address.get(&step.id.name)).await? {
                        self.check_created_meanwhile(step, &live)?;
                        return self.update(step, live).await;
                    }
                }
                // The API does not promise this, so if the server rejects the version, the object is sent without it.
                Err(Error::Api(api_error)) if attempt == 1 && api_error.message.contains("resourceVersion") => {
                    object = Write::create(step, step.live.as_ref()).object;
                }
                // The server takes a moment to serve a new kind, to raise a quota, and to admit what refers to a new object.
                Err(error) if step.unverified.is_some() && matches!(error.code(), 403 | 404) && attempt < ATTEMPTS => {
                    sleep(jitter(Duration::from_millis(50) * attempt)).await;
                }
                result => return result,
            }
        }
        unreachable!("the attempts are endless")
    }

    fn check_created_meanwhile(&self, step: &Step, live: &Node) -> Result<(), Diagnostic> {
        match ReleaseId::owner_of(live) {
            Some(owner) if owner == *self.release => Ok(()),
            None if step.may_adopt_if_created() => Ok(()),
            _ => Err(Diagnostic::error(format!("someone else made or took {} after this run was planned", step.id))
                .hint("run the command again to see the new plan")),
        }
    }

    async fn update(&self, step: &Step, mut live: Node) -> Result<Node, Error> {
        let address = self.address(step).await?;
        let (uid, owner) = (live["metadata"]["uid"].clone(), ReleaseId::owner_of(&live));
        for attempt in 1.. {
            match self.apply(&address, step, &live).await {
                Err(error) if error.code() == 409 && attempt < ATTEMPTS => {
                    live = self.cluster.find(address.get(&step.id.name)).await?.ok_or_else(|| {
                        Diagnostic::error(format!("someone deleted {} during this run", step.id))
                            .hint("run the command again")
                    })?;
                    if live["metadata"]["uid"] != uid || ReleaseId::owner_of(&live) != owner {
                        self.check_created_meanwhile(step, &live)?;
                    }
                }
                Err(error) if step.unverified.is_some() && error.code() == 403 && attempt < ATTEMPTS => {
                    sleep(jitter(Duration::from_millis(50) * attempt)).await;
                }
                result => return result,
            }
        }
        unreachable!("the attempts are endless")
    }

    async fn apply(&self, address: &Address, step: &Step, live: &Node) -> Result<Node, Error> {
        let Write { mut object, managed_fields, .. } = Write::update(step, live);
        let mut version = live["metadata"]["resourceVersion"].clone();
        if let Some(managed_fields) = managed_fields {
            let patch = json!({"metadata": {"resourceVersion": version, "managedFields": managed_fields}});
            version =
                self.cluster.call(address.merge(&step.id.name, &patch.into())).await?["metadata"]["resourceVersion"]
                    .clone();
        }
        // Without this condition, a write that is delayed could undo the work of the run that has taken the lock since.
        object.set(&["metadata", "resourceVersion"], version);
        object.set(&["metadata", "uid"], live["metadata"]["uid"].clone());
        self.cluster.call(address.apply(&object)).await.map_err(|error| match error {
            // This is how the server says that the object was replaced by another of its name.
            Error::Api(api_error) if api_error.causes.iter().any(|cause| cause.field == "metadata.uid") => {
                Error::Api(pkg_plan::ApiError { code: 409, ..api_error })
            }
            error => error,
        })
    }

    /// Sends the conditional merge patch that `patch` makes of an object, if it makes one, and returns the object as it
    /// then is. If the object has changed, it starts over.
    pub(super) async fn amend(
        &self,
        known: &Node,
        patch: impl Fn(&Node) -> Option<Node>,
    ) -> Result<Option<Node>, Error> {
        let id = ObjectId::of(known);
        let Some(address) = self.cluster.address(&id, known["apiVersion"].text()) else { return Ok(None) };
        let mut attempt = 0;
        loop {
            attempt += 1;
            let found = self.cluster.find(address.get(&id.name)).await?;
            let live = found.filter(|live| live["metadata"]["uid"] == known["metadata"]["uid"]);
            let Some(patch) = live.as_ref().and_then(&patch) else { return Ok(live) };
            match self.cluster.find(address.merge(&id.name, &patch)).await {
                Err(error) if error.code() == 409 && attempt < ATTEMPTS => {}
                result => return result,
            }
        }
    }
}

impl Cluster {
    /// Gives an object a new resource version, and returns it. `None` if it does not exist.
    pub(crate) async fn touch(&self, address: &Address, name: &str) -> Result<Option<Node>, Error> {
        let [mark, unmark] = touch();
        self.find(address.merge(name, &mark)).await?;
        self.find(address.merge(name, &unmark)).await
    }
}
