//! Lists the releases of a namespace, or of the cluster.

use async_recursion::async_recursion as boxed;
use pkg_deploy::{ListedHead, Record};
use pkg_document::Report;
use pkg_plan::ReleaseId;
use pkg_report::{ReleaseName, Result};
use pkg_resource::LabelSelector;
use serde::Serialize;

use crate::inspect::{RevisionInfo, revision_info};
use crate::session::Session;

/// A release that has a record, whether or not that can be read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListedRelease {
    /// Which release it is.
    pub release: ReleaseName,
    /// Its latest revision, or why its record cannot be read.
    pub latest: Result<RevisionInfo, Report>,
    /// Its place in a named stack.
    pub stack: Option<StackPlace>,
}

/// A release's place in a named stack, as the stack's last run recorded it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StackPlace {
    /// The stack's name.
    pub name: String,
    /// The default namespace of that run. It tells stacks of one name apart.
    pub home: String,
    /// The releases that must be ready before this one is changed.
    pub depends_on: Vec<ReleaseName>,
}

/// Which releases to list. The default is those that are installed in the namespace.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ListOptions {
    /// Those of every namespace.
    pub all_namespaces: bool,
    /// Also those of which only the history is left.
    pub uninstalled: bool,
    /// Only those that this label selector matches. It also sees `name`, `status` and `version`, the revision.
    pub selector: Option<String>,
}

impl RevisionInfo {
    /// Whether a label selector matches its labels, with `name`, `status` and `version`, which is the revision.
    fn is_selected_by(&self, selector: &LabelSelector) -> bool {
        let mut labels = self.labels.clone();
        let own =
            [("name", self.name.clone()), ("status", self.status.clone()), ("version", self.revision.to_string())];
        labels.extend(own.map(|(key, value)| (key.to_owned(), value)));
        selector.matches(&serde_json::json!(labels).into())
    }
}

#[boxed]
pub async fn list(session: &Session, all_namespaces: bool) -> Result<Vec<RevisionInfo>> {
    let cluster = &session.cluster;
    let namespace = session.scope(all_namespaces);
    let mut releases = Vec::new();
    for (release, latest, is_whole) in Record::list(cluster, namespace).await? {
        releases.push(revision_info(&session.cluster, &release, &latest).await.unless_damaged(is_whole));
    }
    Ok(releases)
}

#[boxed]
pub async fn list_records(session: &Session, all_namespaces: bool) -> Result<Vec<ListedRelease>> {
    let name_of = |id: &ReleaseId| ReleaseName { name: id.name.clone(), namespace: id.namespace.clone() };
    let (cluster, mut releases) = (&session.cluster, Vec::new());
    for ListedHead { release, record, is_whole } in Record::list_heads(cluster, session.scope(all_namespaces)).await? {
        let stack = record.as_ref().ok().and_then(|record| record.stack.clone()).map(|it| StackPlace {
            name: it.name,
            home: it.home,
            depends_on: it.depends_on.iter().map(name_of).collect(),
        });
        let latest = match record.as_ref().map(Record::latest) {
            Ok(None) => continue,
            Ok(Some(latest)) => Ok(revision_info(cluster, &release, latest).await.unless_damaged(is_whole)),
            Err(error) => Err(error.clone().into()),
        };
        releases.push(ListedRelease { release: name_of(&release), latest, stack });
    }
    Ok(releases)
}

#[boxed]
pub async fn list_with(session: &Session, options: &ListOptions) -> Result<Vec<RevisionInfo>> {
    let selector = LabelSelector::parse(&serde_json::json!(options.selector).into())?;
    let mut releases = list(session, options.all_namespaces).await?;
    if options.uninstalled {
        let namespace = session.scope(options.all_namespaces);
        let uninstalled = Record::list_uninstalled(&session.cluster, namespace).await?;
        releases.extend(uninstalled.iter().map(|(release, last, _)| RevisionInfo::of_past(release, last)));
        releases.sort_by_key(|it| (it.namespace.clone(), it.name.clone()));
    }
    releases.retain(|it| it.is_selected_by(&selector));
    Ok(releases)
}
