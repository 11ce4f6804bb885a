//! Opens a release with the rights of its service account.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ServiceAccount;
use kube::Api;
use pkg_release::Tenant;
use pkg_report::Error;
use pkg_spec::is_name;

use super::progress::Progress;
use super::{Reconcile, Reconciled};
use crate::{cache, cannot, code, failure};

const OWN_NAMESPACE: &str = "the controller acts only with the rights of a service account in the same namespace";

pub(super) struct ReleaseSession {
    pub(super) tenant: Tenant,
    pub(super) account: String,
    pub(super) client: kube::Client,
    pub(super) progress: Arc<Progress>,
}

impl Reconcile<'_> {
    /// The inner error says why there is no account to act as. Bindings may name one that does not exist, and would
    /// still take effect.
    pub(super) async fn session(&self) -> Reconciled<Result<ReleaseSession, Error>> {
        let (controller, key) = (self.controller, self.key);
        let Some(account) = &self.policy.account else {
            return Ok(Err(failure("`serviceAccountName` must be given", Some(OWN_NAMESPACE))));
        };
        if !is_name(account) {
            return Ok(Err(failure(format!("{account:?} is not a service account's name"), Some(OWN_NAMESPACE))));
        }
        let open = async {
            let accounts = Api::<ServiceAccount>::namespaced(controller.client.clone(), &key.namespace);
            let uid = match accounts.get_metadata(account).await {
                Ok(found) => found.metadata.uid.unwrap_or_default(),
                Err(error) if matches!(code(&error), 403 | 404) => {
                    controller.watches.unwatch(key);
                    cache::forget(controller.connector.tenants_cache(), &key.namespace, account).await;
                    return Ok(Err(unusable(account, code(&error) == 404)));
                }
                Err(error) => return Err(cannot(format_args!("read the service account `{account}`"), &error)),
            };
            let progress = Arc::new(Progress::new(self.slot.clone()));
            let (listener, manager) = (progress.clone(), key.kind.manager().expect("it stands for a release"));
            let session = controller
                .acting_as(&key.namespace, (account, &uid), Arc::new(move |it| listener.on_event(it)))
                .await?;
            let client = session.cluster.transport();
            let tenant = Tenant::new(session, manager, &key.name, self.policy.allow)?;
            Ok(Ok(ReleaseSession { tenant, account: account.clone(), client, progress }))
        };
        self.read("NoServiceAccount", open).await
    }
}

fn unusable(account: &str, is_absent: bool) -> Error {
    match is_absent {
        true => failure(format!("the service account `{account}` does not exist"), Some(OWN_NAMESPACE)),
        false => failure(
            format!("the controller may not act as the service account `{account}`"),
            Some(
                "its operator lists those that it may in the value `serviceAccounts`, which by default has only `deployer`",
            ),
        ),
    }
}
