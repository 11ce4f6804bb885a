//! What a program needs that stays and shows releases: word of changes, and what only a run prints otherwise.

use pkg_deploy::Touched;
use pkg_plan::Redactor;
use pkg_report::{ObjectName, Result};
use pkg_resource::ObjectId;

use crate::current::load_by_name;
use crate::session::Session;
use crate::status::Status;

/// Tells which releases to look at again. It is a hint: it misses what the user may not watch, and what is deleted
/// between two watches.
pub struct Monitor(pkg_deploy::Monitor);

/// Word that something of a release has changed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Notice {
    /// The release's name.
    pub name: String,
    /// The release's namespace.
    pub namespace: String,
    /// Which part of it.
    pub touched: Touched,
}

impl Monitor {
    /// Starts to watch the releases' records, or starts again after a pause.
    pub async fn start(&mut self) {
        self.0.cover_records().await;
    }

    /// Also watches objects of the kinds that this release has.
    pub async fn cover(&mut self, status: &Status) {
        let id = |it: &ObjectName| ObjectId::new(&it.group, &it.kind, &it.namespace, &it.name);
        self.0.cover(&status.objects.iter().map(|it| id(&it.object)).collect::<Vec<_>>()).await;
    }

    /// Whether a watch has failed to reach the server since the last call. It keeps trying.
    pub fn was_cut_off(&self) -> bool {
        self.0.was_cut_off()
    }

    /// Ends all watches, and remembers what they saw.
    pub fn pause(&mut self) {
        self.0.pause();
    }

    /// The next change. Whatever is seen for the first time counts as one. It is safe to cancel.
    pub async fn next(&mut self) -> Notice {
        let (release, touched) = self.0.next().await;
        Notice { name: release.name, namespace: release.namespace, touched }
    }
}

pub async fn monitor(session: &Session, all_namespaces: bool) -> Result<Monitor> {
    let cluster = &session.cluster;
    let namespace = session.scope(all_namespaces);
    Ok(Monitor(pkg_deploy::Monitor::new(cluster, namespace)))
}

pub async fn masked_notes(session: &Session, name: &str) -> Result<Option<String>> {
    let current = load_by_name(session, name).await?;
    current.latest()?;
    let redactor = Redactor::of_manifests(&[&current.content.manifest], &current.secrets)?;
    Ok(current.details.shown_notes(&redactor))
}
