//! How each release of a stack is doing.

use futures::{StreamExt, stream};
use pkg_deploy::Record;
use pkg_release::{Connector, Loaded, Session, Status};
use pkg_report::{Error, ReleaseName, Result};
use serde::Serialize;

use crate::member::Member;
use crate::read::{connect, with_stack};
use crate::{CONCURRENCY, StackOptions};

/// How the releases of a stack are doing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StackStatus {
    /// Whether every release is installed, and all its objects are ready.
    pub healthy: bool,
    /// In the order in which they are declared.
    pub releases: Vec<MemberStatus>,
}

/// How one release of a stack is doing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MemberStatus {
    /// Which release it is.
    #[serde(flatten)]
    pub release: ReleaseName,
    /// `None` if it is not installed, or cannot be read.
    pub status: Option<Status>,
    /// Why it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

pub async fn stack_status(connector: &Connector, options: &StackOptions) -> Result<StackStatus> {
    let session = &connect(connector, options).await?;
    with_stack(session, options, "status", async |stack| {
        session.cluster.discover().await?;
        let all = stream::iter(&stack.members).map(|member| Box::pin(status_of(session, member))).buffered(CONCURRENCY);
        let releases: Vec<MemberStatus> = all.collect::<Vec<_>>().await.into_iter().flatten().collect();
        let is_healthy = |it: &MemberStatus| it.status.as_ref().is_some_and(|status| status.healthy);
        Ok(StackStatus { healthy: releases.iter().all(is_healthy), releases })
    })
    .await
}

/// `None` for a release that is neither installed nor meant to be.
async fn status_of(session: &Session, member: &Member) -> Option<MemberStatus> {
    let (session, release) = (session.for_release(&member.id, session.fetcher.events.clone()), member.id.to_name());
    if Record::load(&session.cluster, &member.id).await.is_ok_and(|record| record.latest().is_none()) {
        let by_helm = Loaded::load(session, &member.id, false).await.is_ok_and(|loaded| loaded.refuse_helms().is_err());
        let error = by_helm.then(|| "Helm has it; `pkg apply --adopt` takes it over".to_owned());
        return (member.is_wanted() || by_helm).then_some(MemberStatus { release, status: None, error });
    }
    let status = pkg_release::status(&session, &member.id.name).await;
    let error = status.as_ref().err().map(|error: &Error| error.reports()[0].message.clone());
    Some(MemberStatus { release, status: status.ok(), error })
}
