//! The order among Releases: one is changed after those that it depends on, and uninstalled before them.

use std::collections::HashSet;
use std::time::Duration;

use kube::Api;
use kube::api::DynamicObject;
use pkg_core::control;
use serde::Deserialize;

use super::sync::Session;
use super::{Halt, Pass, Passed};
use crate::bell::Depth;
use crate::cannot;
use crate::release::{State, Status};
use crate::subject::{Key, Kind, Terms};

/// For a Release that this controller does not watch.
const POLL: Duration = Duration::from_secs(10);

fn is_ready(release: &DynamicObject) -> bool {
    let status = Status::deserialize(&release.data["status"]).unwrap_or_default();
    status.observed_generation == release.metadata.generation && status.ready().is_some_and(|it| it.status == "True")
}

impl Pass<'_> {
    /// Whether a dependency is not ready. Then the status says so, and the bell rings when it changes.
    pub(super) async fn awaits_dependency(&mut self, session: &Session) -> Passed<bool> {
        if self.terms.dependencies.is_empty() {
            return Ok(false);
        }
        // Also in a circle, which any of them may be changed to break.
        for dependency in &self.terms.dependencies {
            self.controller.bells.await_change(dependency, self.key);
        }
        if self.leads_to_itself() {
            let error =
                control::error("`dependsOn` leads back to this Release", Some("take one link out of the circle"));
            return Err(Halt::Failed("Invalid", error));
        }
        for dependency in &self.terms.dependencies {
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
            self.bell.set(Depth::Source, POLL);
            return Ok(true);
        }
        self.controller.bells.stop_awaiting(self.key);
        Ok(false)
    }

    /// Whether a Release that depends on this one is being deleted too, and has not gone yet.
    pub(super) fn awaits_dependent(&mut self) -> bool {
        let going =
            self.controller.known(Kind::Release).into_iter().filter(|it| it.metadata.deletion_timestamp.is_some());
        let mut going = going.map(|release| (Key::of(Kind::Release, &release), release));
        // Another namespace has no say in when this one's releases go.
        let dependent = going.find(|(key, release)| {
            key.namespace == self.key.namespace && Terms::of(key, release).dependencies.contains(self.key)
        });
        let Some((dependent, _)) = dependent.filter(|_| !self.leads_to_itself()) else { return false };
        self.controller.bells.await_change(&dependent, self.key);
        self.enter(
            State::Deleting,
            "DependentNotGone",
            &format!("the Release `{}` depends on it, and goes first", dependent.name),
        );
        self.bell.set(Depth::Source, POLL);
        true
    }

    fn leads_to_itself(&self) -> bool {
        let (mut pending, mut seen) = (self.terms.dependencies.clone(), HashSet::new());
        while let Some(key) = pending.pop() {
            if let Some(release) = self.controller.get(&key).filter(|_| seen.insert(key.clone())) {
                pending.extend(Terms::of(&key, &release).dependencies);
            }
        }
        seen.contains(self.key)
    }
}
