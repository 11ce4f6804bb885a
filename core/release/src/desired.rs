//! From an intent to the revision that it asks for.

use std::sync::Arc;

use pkg_bundle::Selector;
use pkg_deploy::Record;
use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{
    Fetched, differs_on_disk, fetch, fetch_carvel_again, fetch_carvel_request, locate, recorded_reference,
    with_credentials,
};
use pkg_plan::ReleaseId;
use pkg_report::PackageVersion;
use pkg_spec::{Amendment, Manager, Request, Requested, Reuse, read_resource};

use crate::current::{CurrentRelease, Details, load_by_name_despite_damage, load_despite_damage};
use crate::intent::{Intent, IntentKind};
use crate::managed::{Managing, defer_to, managing, resources};
use crate::probe::SourceProbe;
use crate::rendered_revision::render_revision;
use crate::revision::DesiredRevision;
use crate::session::Session;
use crate::stored_revision::stored_revision;
use crate::{rerun, surprises};

/// `amendment` is the intent's inputs, read.
pub(crate) async fn desired_revision(
    session: &Session,
    sources: &Arc<Sources>,
    intent: &Intent,
    amendment: &Amendment,
) -> Result<(CurrentRelease, DesiredRevision), Diagnostic> {
    let (cluster, mut amendment) = (&session.cluster, amendment.clone());
    let (kind, mut is_repeated) = (&intent.kind, false);
    let (current, fetched, mut request) = match kind {
        IntentKind::Install { package, name, .. } => {
            let fetched = fetch(&session.fetcher, sources, &locate(&session.fetcher, package)?).await?;
            let current = load_by_name_despite_damage(session, name.as_ref().unwrap_or(&fetched.info.name)).await?;
            is_repeated = current.is_installed();
            if is_repeated && !rerun::is_install_unfinished(cluster, &current).await {
                return Err(already_installed(session, &current.record.release).await?);
            }
            (current, fetched, Request::default())
        }
        IntentKind::Upgrade { name, range, package, install, .. } => {
            let current = load_by_name_despite_damage(session, name).await?;
            if !install {
                current.latest().map_err(|error| error.hint("pass --install to install it"))?;
            }
            if package.is_none() || amendment.inputs.reuse != Reuse::Reset {
                current.check_whole()?;
            }
            amendment = rerun::without_done(cluster, &current, &amendment).await?;
            let (mut request, package, range) = (current.details.request.clone(), package.as_deref(), range.as_deref());
            if current.damage.is_some() {
                request = Request::default();
            }
            request.managed_by = None;
            // A command in Helm's form says itself whether to check.
            request.skip_schema_validation &= package.is_none();
            let fetcher =
                with_credentials(&session.fetcher, &request, &current.record.release, &amendment.inputs).await?;
            let fetched = match &mut request.carvel {
                Some(it) => {
                    let change = (package, range, &amendment.inputs);
                    fetch_carvel_again(&session.fetcher, sources, it, &current.installed(), change).await?
                }
                None => fetch_next(&Session { fetcher, ..session.clone() }, sources, &current, package, range).await?,
            };
            (current, fetched, request)
        }
        IntentKind::Apply(requested) => {
            let current = load_despite_damage(&session.cluster, &release_of(session, requested)?).await?;
            let desired = declared_revision(session, sources, intent, requested, &current, &amendment).await?;
            return Ok((current, desired));
        }
        IntentKind::Saved { name, .. } | IntentKind::Rollback { name, .. } | IntentKind::Uninstall { name } => {
            let current = load_by_name_despite_damage(session, name).await?;
            let desired = stored_revision(session, sources, kind, &current, intent.allow.delete_data).await?;
            return Ok((current, desired));
        }
    };
    session.warn(&request.amend(&amendment, sources)?, sources);
    if matches!(kind, IntentKind::Upgrade { package: Some(_), .. } | IntentKind::Upgrade { install: true, .. }) {
        session.warn(request.not_given_by(&amendment).as_slice(), sources);
    }
    let desired = render_revision(session, sources, &current, fetched, request, intent, &amendment.inputs).await?;
    if is_repeated
        && !(current.has_manifest(desired.operation, &desired.content)
            && current.details.has_request_of(&Details::of(&desired.content)?))
    {
        return Err(already_installed(session, &current.record.release).await?);
    }
    Ok((current, desired))
}

/// The revision that a document or a helmfile asks for.
pub(crate) async fn declared_revision(
    session: &Session,
    sources: &Arc<Sources>,
    intent: &Intent,
    requested: &Requested,
    current: &CurrentRelease,
    amendment: &Amendment,
) -> Result<DesiredRevision, Diagnostic> {
    let mut request = requested.request.clone();
    let fetcher = with_credentials(&session.fetcher, &request, &current.record.release, &amendment.inputs).await?;
    let mut probe = None;
    let (fetched, selector) = match (&intent.in_stack.package, &mut request.carvel) {
        (Some(shared), _) => (shared.fetched.clone(), shared.selector.clone()),
        (None, Some(carvel)) => (fetch_carvel_request(&fetcher, sources, carvel, &current.installed()).await?, None),
        (None, None) => {
            let reference = locate(&fetcher, &request.package)?;
            let fetched = fetch(&fetcher, sources, &reference).await?;
            probe = request.managed_by.map(|_| SourceProbe::new(&fetcher, &reference, &fetched));
            (fetched, reference.selector().cloned())
        }
    };
    surprises::refuse_downgrade(&current.record, selector.as_ref(), &fetched.info)?;
    session.warn(&request.amend(amendment, sources)?, sources);
    let desired = render_revision(session, sources, current, fetched, request, intent, &amendment.inputs).await?;
    Ok(DesiredRevision { is_declared: true, probe, ..desired })
}

async fn already_installed(session: &Session, release: &ReleaseId) -> Result<Diagnostic, Diagnostic> {
    if let Some(managing) = managing(&session.cluster, release).await?.filter(Managing::is_active) {
        defer_to(&session.fetcher, &managing, release)?;
    }
    Ok(Diagnostic::error(format!("{release} is already installed"))
        .hint(format!("change it with `pkg upgrade {}`, or give this one another name", release.name)))
}

/// What the controller would do in place of a plain upgrade, if it manages the release. Its Release resource may ask
/// for more than the release last took from it.
pub(crate) async fn controllers_intent(session: &Session, intent: &Intent) -> Result<Option<Intent>, Diagnostic> {
    let IntentKind::Upgrade { name, range: None, package: None, .. } = &intent.kind else { return Ok(None) };
    let release = session.release_id(name)?;
    let found = resources(&session.cluster, Manager::Release, &release.namespace, &release.name).await?;
    let Some(Managing { manager, resource }) = found.into_iter().flatten().find(Managing::is_active) else {
        return Ok(None);
    };
    let requested = read_resource(manager, &resource, &[])?;
    let intent = Intent { allow: requested.policy.allow, ..Intent::new(IntentKind::Apply(requested)) };
    Ok(Some(intent))
}

/// The release that an intent names, if that is known without fetching.
pub(crate) fn release_of_intent(session: &Session, kind: &IntentKind) -> Option<ReleaseId> {
    match kind {
        IntentKind::Install { name, package, .. } => match (name, locate(&session.fetcher, package)) {
            (Some(name), _) => session.release_id(name).ok(),
            (None, reference) => session.release_id(session.fetcher.repository(&reference.ok()?).ok()?.name()).ok(),
        },
        IntentKind::Apply(requested) => release_of(session, requested).ok(),
        IntentKind::Upgrade { name, .. }
        | IntentKind::Saved { name, .. }
        | IntentKind::Rollback { name, .. }
        | IntentKind::Uninstall { name } => session.release_id(name).ok(),
    }
}

pub fn release_of(session: &Session, requested: &Requested) -> Result<ReleaseId, Diagnostic> {
    match (&requested.namespace, &session.given_namespace) {
        (Some(own), Some(given)) if own != given => Err(Diagnostic::error(format!(
            "the request for `{}` names the namespace `{own}`, but -n says `{given}`",
            requested.name
        ))),
        (Some(own), _) => ReleaseId::new(&requested.name, own),
        (None, _) => session.release_id(&requested.name),
    }
}

/// The package for an upgrade: the one given, else the one remembered.
async fn fetch_next(
    session: &Session,
    sources: &Arc<Sources>,
    current: &CurrentRelease,
    package: Option<&str>,
    range: Option<&str>,
) -> Result<Fetched, Diagnostic> {
    let CurrentRelease { record, details, .. } = current;
    if let (None, None, Some(latest)) = (package, range, record.latest())
        && let Some(archive) = record.bundle(&session.cluster, latest).await.map_err(|error| {
            Diagnostic::from(error).hint(format!("name the package: `pkg upgrade {} PACKAGE`", record.release.name))
        })?
    {
        let (name, path) = (&record.release.name, &details.request.package);
        let stored = Fetched::of_stored(sources, &archive, &details.label, latest.package.clone(), path)?;
        // A record that others may have written does not choose what is read from this machine.
        if !session.fetcher.is_confined() && session.known_sources.is_none() && differs_on_disk(&stored) {
            let warning =
                Diagnostic::warning(format!("{path} differs from the release's copy of it; the copy is used"));
            session.warn(&[warning.hint(format!("`pkg upgrade {name} {path}` uses it as it is now"))], sources);
        }
        return Ok(stored);
    }
    let remembered = record.latest().map(|_| details.request.package.as_str());
    if package.is_none() && remembered == Some("") {
        return Err(needs_package(record));
    }
    let mut reference = match (package, range, remembered) {
        (None, None, Some(remembered)) => recorded_reference(&session.fetcher, remembered)?,
        // With a range, a path is refused below.
        _ => locate(&session.fetcher, package.or(remembered).unwrap_or(&record.release.name))?,
    };
    if let Some(range) = range {
        let name = reference.to_string();
        if package.is_some() && reference.selector().is_some_and(|own| *own != Selector::Stable) {
            return Err(Diagnostic::error(format!("the version is given twice: `{name}` and `{range}`")));
        }
        *reference.selector_mut().ok_or_else(|| {
            Diagnostic::error(format!("`{name}` is not in a registry, so it has no versions to choose from"))
                .hint(format!("name the package: `pkg upgrade {} PACKAGE@{range}`", record.release.name))
        })? = Selector::parse(range)?;
    }
    let drops_range = package.is_some() && reference.selector() == Some(&Selector::Stable);
    let fetched = fetch(&session.fetcher, sources, &reference).await?;
    surprises::refuse_downgrade(record, reference.selector(), &fetched.info)?;
    if drops_range && record.latest().is_some_and(|it| major(&it.package) != major(&fetched.info)) {
        let warning = Diagnostic::warning(format!(
            "no range is given, so this leaves `{}` for version {}",
            details.request.package, fetched.info.version
        ));
        session.warn(&[warning.hint("name only the release to stay within the range that it remembers")], sources);
    }
    Ok(fetched)
}

fn major(package: &PackageVersion) -> Option<u64> {
    pkg_versions::Version::parse(&package.version).ok().map(|version| version.major())
}

/// Why an upgrade that names no package cannot go on from a revision that Helm made.
fn needs_package(record: &Record) -> Diagnostic {
    let chart = record.latest().map(|latest| latest.package.to_string()).unwrap_or_default();
    Diagnostic::error(format!("{} was adopted from Helm, whose record does not say where its chart is", record.release))
        .note(format!("the chart is {chart}"))
        .hint(format!("name the package once: `pkg upgrade {} PACKAGE`", record.release.name))
}
