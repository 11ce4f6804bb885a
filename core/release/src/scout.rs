//! Reads ahead what planning an intent will need, so that a far cluster costs few round trips.
//!
//! Nothing here changes a result. A wrong guess costs a request, and a missing one a round trip.

use futures::FutureExt;
use futures::future::try_join;
use pkg_deploy::{Cluster, Lock, Record};
use pkg_document::Diagnostic;
use pkg_resource::ObjectId;
use pkg_spec::Manager;

use crate::desired::release_of_intent;
use crate::intent::{Intent, IntentKind};
use crate::managed::resources;
use crate::session::Session;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Diff,
    Run,
}

/// Discovers the cluster's APIs, and returns a session for planning that has its first reads under way.
pub(crate) async fn discover(session: &Session, intent: &Intent, purpose: Purpose) -> Result<Session, Diagnostic> {
    let (cluster, scout) = session.cluster.with_scout();
    let (kind, release) = (&intent.kind, release_of_intent(session, &intent.kind));
    let renders = matches!(kind, IntentKind::Install { .. } | IntentKind::Upgrade { .. } | IntentKind::Apply(_));
    if renders {
        scout.version().now_or_never();
    }
    let record = async {
        let Some(release) = &release else { return Ok(None) };
        Ok(Record::load(&scout, release).await.ok())
    };
    if let (_, Some(record)) = try_join(cluster.discover(), record).await? {
        start_reads(&scout, intent, &record, purpose);
    }
    Ok(Session { cluster, ..session.clone() })
}

/// Polling a scout's read once sends its first requests.
fn start_reads(scout: &Cluster, intent: &Intent, record: &Record, purpose: Purpose) {
    let (kind, release) = (&intent.kind, &record.release);
    for manager in Manager::ALL.into_iter().filter(|it| purpose == Purpose::Run || *it == Manager::Release) {
        resources(scout, manager, &release.namespace, &release.name).now_or_never();
    }
    if purpose == Purpose::Diff {
        scout.opaque_secrets(&release.namespace).now_or_never();
    }
    let Some(latest) = record.latest() else {
        if intent.allow.create_namespace {
            scout.readable(&ObjectId::new("", "Namespace", "", &release.namespace)).now_or_never();
        }
        return;
    };
    record.content(scout, latest).now_or_never();
    if matches!(kind, IntentKind::Install { .. }) {
        return;
    }
    if matches!(kind, IntentKind::Upgrade { package: None, range: None, .. }) {
        record.bundle(scout, latest).now_or_never();
    }
    let is_uninstall = matches!(kind, IntentKind::Uninstall { .. });
    pkg_deploy::scout_objects(scout, record, is_uninstall);
    if purpose == Purpose::Run && !is_uninstall {
        Lock::holder(scout, release).now_or_never();
    }
}
