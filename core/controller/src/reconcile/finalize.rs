//! Holds a resource back until its release is uninstalled, or cannot be.

use std::time::Duration;

use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::{Api, Patch, PatchParams, PostParams};
use pkg_spec::FINALIZER;
use serde_json::json;

use super::report::event;
use super::session::ReleaseSession;
use super::{Halt, Reconcile, Reconciled};
use crate::key::Key;
use crate::notify::NotificationKind;
use crate::status::State;
use crate::{cannot, code};

/// Resources that are deleted by one command arrive one by one.
const GATHER: Duration = Duration::from_millis(300);

const CARVEL_FINALIZERS: [&str; 4] = [
    "finalizers.kapp-ctrl.k14s.io/delete",
    "finalizers.packageinstall.packaging.carvel.dev/delete",
    "finalizers.packagerepository.packaging.carvel.dev/delete",
    "finalizers.packaging.carvel.dev/delete",
];

/// Ours, and those of kapp-controller, which is no longer there to take them away.
fn is_ours(finalizer: &str) -> bool {
    finalizer == FINALIZER || CARVEL_FINALIZERS.contains(&finalizer)
}

impl Reconcile<'_> {
    fn finalizers(&self) -> &[String] {
        self.object.metadata.finalizers.as_deref().unwrap_or_default()
    }

    pub(super) async fn add_finalizer(&mut self) -> Reconciled {
        if self.finalizers().iter().any(|finalizer| finalizer == FINALIZER) {
            return Ok(());
        }
        self.set_finalizers([self.finalizers(), &[FINALIZER.to_owned()]].concat()).await
    }

    async fn set_finalizers(&self, finalizers: Vec<String>) -> Reconciled {
        let patch =
            json!({"metadata": {"finalizers": finalizers, "resourceVersion": self.object.metadata.resource_version}});
        let resources = self.controller.api(self.key.kind, Some(&self.key.namespace));
        match resources.patch_metadata(&self.key.name, &PatchParams::default(), &Patch::Merge(patch)).await {
            Ok(_) => Ok(()),
            Err(error) if matches!(code(&error), 404 | 409) => Err(Halt::Requeue),
            Err(error) => Err(Halt::Failed("FinalizerFailed", cannot("set the finalizer", &error))),
        }
    }

    /// `is_passive` tells that the resource stands for no release of its own.
    pub(super) async fn finalize(&mut self, is_passive: bool) -> Reconciled {
        if !self.finalizers().iter().any(|finalizer| is_ours(finalizer)) {
            return Ok(());
        }
        if !is_passive && self.key.kind.manager().is_some() && !self.memory.is_finalized {
            if !self.policy.is_kept {
                tokio::time::sleep(GATHER).await;
                if self.awaits_dependent() {
                    return Ok(());
                }
            }
            self.uninstall().await?;
            self.memory.is_finalized = true;
        }
        self.set_finalizers(self.finalizers().iter().filter(|finalizer| !is_ours(finalizer)).cloned().collect()).await
    }

    async fn uninstall(&mut self) -> Reconciled {
        if self.policy.is_kept {
            let text = format!(
                "the resource is suspended or says to keep it, so the release is left as it is; `pkg uninstall {}` removes it",
                self.key.name
            );
            self.record_event(false, "Kept", &text).await;
            return Ok(());
        }
        let why = match self.session().await? {
            Ok(session) if self.has_rights(&session).await? => {
                self.read_webhooks(&session).await;
                match self.read("PlanFailed", session.tenant.plan_uninstall()).await? {
                    Some(plan) => {
                        self.check_hook_attempts(&plan)?;
                        self.controller.watches.unwatch(self.key);
                        self.apply(&session, plan, Some((State::Deleting, "uninstalling".into()))).await?;
                        self.record_event(false, "Uninstalled", "the release is uninstalled").await;
                        return Ok(());
                    }
                    // A namespace that is being deleted may lose the record before the account.
                    None if !self.memory.status.objects_elsewhere.is_empty() => {
                        "the record is gone or another's".to_owned()
                    }
                    None => {
                        self.record_event(
                            false,
                            "Kept",
                            "the resource has deployed nothing, so nothing is uninstalled",
                        )
                        .await;
                        return Ok(());
                    }
                }
            }
            Ok(session) => format!("the service account `{}` has lost its rights", session.account),
            Err(_) => "the service account is gone, or the controller may not act as it".to_owned(),
        };
        self.report_orphans(&why).await;
        Ok(())
    }

    /// An Event in a namespace that is being deleted would be lost, so one is also written about the Namespace itself.
    async fn report_orphans(&mut self, why: &str) {
        let (Key { kind, namespace, name }, elsewhere) = (self.key, &self.memory.status.objects_elsewhere);
        let mut text = format!(
            "{why}, so the release is left as it is; while its namespace exists, `pkg uninstall {name}` removes it"
        );
        if !elsewhere.is_empty() {
            text += &format!("; after that, delete these with kubectl: {}", elsewhere.join(", "));
            let about = ObjectReference {
                api_version: Some("v1".into()),
                kind: Some("Namespace".into()),
                name: Some(namespace.clone()),
                ..ObjectReference::default()
            };
            let event = event(true, "Orphaned", &format!("{kind:?} `{name}`: {text}"));
            _ = self.controller.recorder().publish(&event, &about).await;
        }
        self.record_event(true, "Orphaned", &text).await;
        self.notify(NotificationKind::Orphaned, "Orphaned", &text);
    }

    /// Whether the service account can still read the release's record. An uninstall cannot begin without that.
    async fn has_rights(&self, session: &ReleaseSession) -> Reconciled<bool> {
        let mut review = SelfSubjectAccessReview::default();
        let wanted = review.spec.resource_attributes.get_or_insert_default();
        (wanted.verb, wanted.resource) = (Some("get".into()), Some("secrets".into()));
        wanted.namespace = Some(self.key.namespace.clone());
        let ask = async {
            let answer = Api::all(session.client.clone()).create(&PostParams::default(), &review).await;
            let answer = answer.map_err(|error| cannot("check the service account's rights", &error))?;
            Ok(answer.status.is_some_and(|status| status.allowed))
        };
        self.read("NoServiceAccount", ask).await
    }
}
