//! The order among Releases: one is changed after those that it depends on, and uninstalled before them.

use std::collections::HashSet;
use std::time::Duration;

use kube::Api;
use kube::api::DynamicObject;
use serde::Deserialize;

use super::session::ReleaseSession;
use super::{Halt, Reconcile, Reconciled};
use crate::key::{Key, Kind, policy_of};
use crate::status::{State, Status};
use crate::trigger::Depth;
use crate::{cannot, failure};

/// For a Release that this controller does not watch.
const POLL: Duration = Duration::from_secs(10);

fn is_ready(release: &DynamicObject) -> bool {
    let status = Status::deserialize(&release.data["status"]).unwrap_or_default();
    status.observed_generation == release.metadata.generation && status.ready().is_some_and(|it| it.status == "True")
}

impl Reconcile<'_> {
    /// Whether a dependency is not ready. Then the status says so, and a change to the dependency enqueues this one.
    pub(super) async fn awaits_dependency(&mut self, session: &ReleaseSession) -> Reconciled<bool> {
        let dependencies = self.key.dependencies(self.policy);
        if dependencies.is_empty() {
            return Ok(false);
        }
        // Also in a circle, which any of them may be changed to break.
        for dependency in &dependencies {
            self.controller.triggers.await_change(dependency, self.key);
        }
        if self.leads_to_itself() {
            let error = failure("`dependsOn` leads back to this Release", Some("take one link out of the circle"));
            return Err(Halt::Failed("Invalid", error));
        }
        for dependency in &dependencies {
            let is_near = dependency.namespace == self.key.namespace;
            let name =
                if is_near { dependency.name.clone() } else { format!("{}/{}", dependency.namespace, dependency.name) };
            let client = if is_near { &self.controller.client } else { &session.client };
            let releases =
                Api::<DynamicObject>::namespaced_with(client.clone(), &dependency.namespace, &Kind::Release.resource());
            let get = async {
                releases
                    .get_opt(&dependency.name)
                    .await
                    .map_err(|error| cannot(format_args!("read the Release `{name}`"), &error))
            };
            let state = match self.read("DependencyNotReady", get).await? {
                Some(release) if is_ready(&release) => continue,
                Some(_) => "is not ready",
                None => "does not exist",
            };
            self.enter(
                State::Waiting,
                "DependencyNotReady",
                &format!("it depends on the Release `{name}`, which {state}"),
            );
            self.trigger.set(Depth::Source, POLL);
            return Ok(true);
        }
        self.controller.triggers.stop_awaiting(self.key);
        Ok(false)
    }

    /// Whether a Release that depends on this one is being deleted too, and has not gone yet.
    pub(super) fn awaits_dependent(&mut self) -> bool {
        let going =
            self.controller.known(Kind::Release).into_iter().filter(|it| it.metadata.deletion_timestamp.is_some());
        let mut going = going.map(|release| (Key::of(Kind::Release, &release), release));
        // Another namespace has no say in when this one's releases go.
        let dependent = going.find(|(key, release)| {
            key.namespace == self.key.namespace && key.dependencies(&policy_of(key.kind, release)).contains(self.key)
        });
        let Some((dependent, _)) = dependent.filter(|_| !self.leads_to_itself()) else { return false };
        self.controller.triggers.await_change(&dependent, self.key);
        self.enter(
            State::Deleting,
            "DependentNotGone",
            &format!("the Release `{}` depends on it, and goes first", dependent.name),
        );
        self.trigger.set(Depth::Source, POLL);
        true
    }

    fn leads_to_itself(&self) -> bool {
        let (mut pending, mut seen) = (self.key.dependencies(self.policy), HashSet::new());
        while let Some(key) = pending.pop() {
            if let Some(release) = self.controller.get(&key).filter(|_| seen.insert(key.clone())) {
                pending.extend(key.dependencies(&policy_of(key.kind, &release)));
            }
        }
        seen.contains(self.key)
    }
}
