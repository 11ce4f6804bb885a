//! Carvel's resources: a PackageRepository publishes Packages, a PackageInstall chooses among those, and an App shows
//! how it is doing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use kube::api::{DeleteParams, DynamicObject, ListParams, PostParams};
use kube::{Resource, ResourceExt};
use pkg_document::{Sources, counted};
use pkg_report::Located;
use serde_json::{Value, json};

use super::{Reconcile, Reconciled, because};
use crate::carvel::{carvel_status, is_mirror};
use crate::controller::Controller;
use crate::key::{Key, Kind};
use crate::status::{State, Status};
use crate::trigger::Depth;
use crate::{Result, cannot, code, locked};

/// Holds the UID of the PackageRepository that published a Package.
const PUBLISHER: &str = "packaging.pkg/published-by";
/// Time for the watch to bring all of a repository's Packages, so that no install picks from a part of them.
const SETTLE: Duration = Duration::from_millis(300);

fn wanted_name(install: &DynamicObject) -> &Value {
    &install.data["spec"]["packageRef"]["refName"]
}

impl Controller {
    /// `None` if any may have changed.
    pub(crate) fn package_changed(&self, package: Option<&DynamicObject>) {
        for install in self.known(Kind::PackageInstall) {
            if package.is_none_or(|package| package.data["spec"]["refName"] == *wanted_name(&install))
                && let Some(trigger) = locked(&self.triggers.all).get(&Key::of(Kind::PackageInstall, &install))
            {
                trigger.set(Depth::Source, SETTLE);
            }
        }
    }
}

impl Reconcile<'_> {
    /// The versions that a PackageInstall can choose from. One in its namespace hides the same in the global one.
    pub(crate) async fn packages(&self) -> Vec<Value> {
        if self.key.kind != Kind::PackageInstall {
            return Vec::new();
        }
        let _whole = self.controller.publishing.read().await;
        let (all, mut versions) = (self.controller.all(Kind::Package).await, BTreeMap::new());
        for namespace in self.controller.options.carvel.iter().chain([&self.key.namespace]) {
            for package in all.iter().filter(|package| package.metadata.namespace.as_ref() == Some(namespace)) {
                let (spec, kind) = (&package.data["spec"], Kind::Package.resource());
                if spec["refName"] == *wanted_name(self.object) {
                    let metadata = json!({"name": package.metadata.name});
                    let document =
                        json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, "spec": spec});
                    versions.insert(spec["version"].to_string(), document);
                }
            }
        }
        versions.into_values().collect()
    }

    pub(crate) async fn publish_packages(&mut self) -> Reconciled {
        let (account, mut repository) = (self.policy.account.as_deref().unwrap_or_default(), json!(self.object));
        repository["kind"] = "PackageRepository".into();
        let uid = self.object.metadata.uid.as_deref().unwrap_or_default();
        let fetch = async {
            let session = self.controller.acting_as(&self.key.namespace, (account, uid), Arc::new(drop)).await?;
            let sources = Sources::new();
            let documents = pkg_fetch::fetch_repository(&session.fetcher, &sources, &repository.into()).await;
            Ok(documents.located(&sources)?.iter().map(pkg_report::json).collect::<Vec<_>>())
        };
        let documents = self.read("FetchFailed", fetch).await?;
        let mut count = 0;
        for kind in [Kind::PackageMetadata, Kind::Package] {
            let of_kind: Vec<&Value> = documents.iter().filter(|it| it["kind"] == kind.resource().kind).collect();
            self.publish(kind, &of_kind).await.map_err(because("PublishFailed"))?;
            count = of_kind.len();
        }
        self.enter(State::Synced, "Published", &format!("it holds {}", counted(count, "Package", "Packages")));
        Ok(())
    }

    async fn publish(&self, kind: Kind, documents: &[&Value]) -> Result {
        let (resources, uid) =
            (self.controller.api(kind, Some(&self.key.namespace)), self.object.uid().unwrap_or_default());
        let failed = |error: kube::Error| cannot(format_args!("publish a {kind:?}"), &error);
        let listed =
            resources.list(&ListParams::default().labels(&format!("{PUBLISHER}={uid}"))).await.map_err(failed)?;
        let mut stale: HashMap<String, DynamicObject> = listed.into_iter().map(|it| (it.name_any(), it)).collect();
        let mut changed = Vec::new();
        for document in documents {
            // kapp-controller's own API server takes names that a custom resource cannot have.
            let name =
                document["metadata"]["name"].as_str().unwrap_or_default().to_lowercase().replace(['+', '_'], "-");
            let old = stale.remove(&name);
            if old.as_ref().is_none_or(|old| old.data["spec"] != document["spec"]) {
                let mut new = DynamicObject::new(&name, &kind.resource()).data(json!({"spec": document["spec"]}));
                new.metadata.resource_version = old.and_then(|old| old.metadata.resource_version);
                new.metadata.owner_references =
                    self.object.owner_ref(&self.key.kind.resource()).map(|owner| vec![owner]);
                new.labels_mut().insert(PUBLISHER.into(), uid.clone());
                changed.push(new);
            }
        }
        // Of two repositories with one Package, the first keeps it.
        if changed.iter().any(|object| object.metadata.resource_version.is_none()) {
            let others = ListParams::default().labels(&format!("{PUBLISHER}!={uid}"));
            let others = resources.list_metadata(&others).await.map_err(failed)?;
            let taken: HashSet<String> = others.into_iter().filter_map(|it| it.metadata.name).collect();
            changed.retain(|object| !taken.contains(&object.name_any()));
        }
        if changed.is_empty() && stale.is_empty() {
            return Ok(());
        }
        let _partly = self.controller.publishing.write().await;
        for object in &changed {
            let written = match object.metadata.resource_version {
                Some(_) => resources.replace(&object.name_any(), &PostParams::default(), object).await,
                None => resources.create(&PostParams::default(), object).await,
            };
            // Another writer was quicker.
            written.map(drop).or_else(|error| if code(&error) == 409 { Ok(()) } else { Err(failed(error)) })?;
        }
        for name in stale.keys() {
            resources.delete(name, &DeleteParams::default()).await.map_err(failed)?;
        }
        tokio::time::sleep(SETTLE).await;
        Ok(())
    }

    /// kctrl follows a PackageInstall through the App of its name.
    pub(crate) async fn mirror(&self, own: &Status) -> Result {
        let Key { namespace, name, .. } = self.key;
        let apps = self.controller.api(Kind::App, Some(namespace));
        let app = match apps.get_opt(name).await.map_err(|error| cannot("read the App", &error))? {
            Some(app) => app,
            None if self.object.metadata.deletion_timestamp.is_some() => return Ok(()),
            None => {
                let mut app = DynamicObject::new(name, &Kind::App.resource()).data(json!({"spec": {}}));
                app.metadata.owner_references =
                    self.object.owner_ref(&self.key.kind.resource()).map(|owner| vec![owner]);
                apps.create(&PostParams::default(), &app).await.map_err(|error| cannot("create the App", &error))?
            }
        };
        let wanted = carvel_status(Kind::App, &app, own);
        if !is_mirror(&app) || app.data["status"] == wanted {
            return Ok(());
        }
        self.controller.set_status(&Key::of(Kind::App, &app), &app, &wanted).await
    }
}
