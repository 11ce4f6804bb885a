//! Finds the releases of a stack whose packages have newer versions.

use futures::{StreamExt, stream};
use pkg_bundle::{Reference, Selector};
use pkg_deploy::Record;
use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{all_versions, locate, with_credentials};
use pkg_release::{Connector, Session};
use pkg_report::{Event, Located, ReleaseName, Result};
use pkg_spec::Inputs;
use pkg_versions::{Range, Version};
use serde::Serialize;

use crate::StackOptions;
use crate::member::Member;
use crate::packages::FETCHES;
use crate::plan::join_errors;
use crate::read::{connect, with_stack};

/// A release whose package has a newer version than the one that it has.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outdated {
    /// Which release it is.
    #[serde(flatten)]
    pub release: ReleaseName,
    /// The package's reference, with the range that the stack asks for.
    pub package: String,
    /// `None` if the release is not installed.
    pub installed: Option<String>,
    /// The highest version in the range, which applying the stack would install.
    pub wanted: Option<String>,
    /// The highest version that is not a pre-release.
    pub latest: String,
}

pub async fn outdated(connector: &Connector, options: &StackOptions) -> Result<Vec<Outdated>> {
    let session = &connect(connector, options).await?;
    with_stack(session, options, "list", async |stack| {
        let checks = stream::iter(&stack.members).map(|member| Box::pin(check(session, member)));
        let results: Vec<_> = checks.buffered(FETCHES).collect().await;
        let errors =
            stack.members.iter().zip(&results).filter_map(|(member, it)| Some((member, it.as_ref().err()?.clone())));
        join_errors(&stack.members, errors).map_or_else(|| Ok(results.into_iter().flatten().flatten().collect()), Err)
    })
    .await
}

async fn check(session: &Session, member: &Member) -> Result<Option<Outdated>> {
    let Some(requested) = &member.requested else { return Ok(None) };
    let (request, release, sources) = (&requested.request, member.id.to_name(), Sources::new());
    let unchecked = |why: &str| {
        session.fetcher.emit(Event::warning(format!("{release} is not checked, because {why}")));
        Ok(None)
    };
    let (fetcher, reference) = match &member.package {
        Some(source) => source.locate(&session.fetcher)?,
        None if request.carvel.is_some() => return unchecked("it is one of Carvel's requests"),
        None => {
            let fetcher = with_credentials(&session.fetcher, request, &member.id, &Inputs::default()).await?;
            (fetcher, locate(&session.fetcher, &request.package)?)
        }
    };
    let selector = match (&reference, reference.selector()) {
        (Reference::Path(_), _) => return Ok(None),
        (_, None) => return unchecked("its package is not in a registry or a repository"),
        (_, Some(selector)) => selector,
    };
    let versions = async { all_versions(&fetcher, &sources, &reference).await.located(&sources) };
    let record = async { Ok(Record::load(&session.cluster, &member.id).await?) };
    let (versions, record) = futures::try_join!(versions, record)?;
    let highest = |range: &Range| range.select(versions.iter().rev()).cloned();
    let wanted = match selector {
        Selector::Stable => highest(&Range::stable()),
        Selector::Range(range) => highest(range),
        // A tag cannot hold a `+`, and has `_` in its place.
        Selector::Tag(tag) => Version::parse(&tag.replace('_', "+")).ok(),
        Selector::Digest(_) => None,
    };
    let installed = record.last_good().and_then(|revision| Version::parse(&revision.package.version).ok());
    let no_versions = || Diagnostic::error(format!("{reference} has no versions"));
    let latest = highest(&Range::stable()).or(versions.first().cloned()).ok_or_else(no_versions)?;
    let is_behind = installed
        .as_ref()
        .or(wanted.as_ref())
        .is_none_or(|has| *has < latest || wanted.as_ref().is_some_and(|it| has < it));
    let text = |version: Version| version.original().to_owned();
    Ok(is_behind.then(|| Outdated {
        package: pkg_bundle::without_secrets(&reference.to_string()),
        release,
        installed: installed.map(text),
        wanted: wanted.map(text),
        latest: text(latest),
    }))
}
