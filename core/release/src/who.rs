//! Finds the release, or the other tool, that produced an object in the cluster.

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Node};
use pkg_plan::{ReleaseId, other_tool};
use pkg_report::{ObjectName, Result};
use pkg_resource::ObjectId;
use serde::Serialize;

use crate::current::load_despite_damage;
use crate::inspect::{RevisionInfo, revision_info};
use crate::session::Session;

/// What produced an object in the cluster.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Owner {
    /// The object, and each of its owners in turn.
    pub chain: Vec<ObjectName>,
    /// The release that produced the last of them.
    pub release: Option<RevisionInfo>,
    /// The file and line of its template.
    pub template: Option<String>,
    /// What produced it, if no release that exists did.
    pub other: Option<String>,
}

#[boxed]
pub async fn who(session: &Session, object: &str) -> Result<Owner> {
    let cluster = &session.cluster;
    let (word, name) = object.split_once('/').filter(|(_, name)| !name.is_empty()).ok_or_else(|| {
        Diagnostic::error(format!("`{object}` does not name an object")).hint("write KIND/NAME, such as pod/web-0")
    })?;
    let catalog = cluster.discover().await?;
    let kind = catalog.find(word).ok_or_else(|| {
        Diagnostic::error(format!("the cluster has no kind `{word}`"))
            .suggest(word, catalog.kinds().map(|kind| &kind.kind))
    })?;
    let namespace = if kind.namespaced { session.namespace().to_owned() } else { String::new() };
    let id = ObjectId::new(&kind.group, &kind.kind, &namespace, name);
    let chain = pkg_deploy::owners(cluster, &id).await?;
    let top: &Node = chain.last().ok_or_else(|| Diagnostic::error(format!("there is no {}", id.seen_from(""))))?;

    let names = chain.iter().map(|object| ObjectName::of(&ObjectId::of(object))).collect();
    let mut owner = Owner { chain: names, release: None, template: None, other: other_tool(top) };
    let Some(release) = ReleaseId::owner_of(top) else { return Ok(owner) };
    let (current, id) = (load_despite_damage(&session.cluster, &release).await?, ObjectId::of(top));
    owner.template = current.content.places.of_object(&id).map(str::to_owned);
    match current.record.latest().filter(|_| current.record.inventory.get(&id).is_some() || owner.template.is_some()) {
        Some(latest) => {
            (owner.release, owner.other) = (Some(revision_info(&session.cluster, &release, latest).await), None)
        }
        None if owner.other.as_deref() == Some(pkg_plan::FIELD_MANAGER) => {
            owner.other = Some(format!("{release}, which left it behind"))
        }
        None => {}
    }
    Ok(owner)
}
