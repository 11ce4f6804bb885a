//! From an intent to the revision that it asks for.

use std::sync::Arc;

use pkg_bundle::Selector;
use pkg_deploy::{Content, ReadError, Record, Remarks, SourceMap, State};
use pkg_document::{Diagnostic, Severity, Sources};
use pkg_fetch::{
    Fetched, Fetcher, fetch, fetch_carvel_again, fetch_carvel_request, locate, recorded_reference, with_credentials,
};
use pkg_pipeline::{mask_names, render_inputs, secret_values};
use pkg_plan::{Manifest, Operation, ReleaseId};
use pkg_render::Target;
use pkg_report::{Event, PackageVersion};
use pkg_spec::{Amendment, Inputs, Manager, Request, Requested, Reuse, read_resource};
use serde::{Deserialize, Serialize};

use crate::crds::patched_crds;
use crate::current::{CurrentRelease, Details, has_remains, load_by_name_despite_damage, load_despite_damage};
use crate::intent::{Intent, IntentKind};
use crate::lookup::cluster_host;
use crate::managed::{Managing, defer_to, managing, resources};
use crate::session::Session;
use crate::stable_render::{RenderedRevision, StableRender};
use crate::{blame, remarks, rerun, surprises};

/// The revision that a run is to arrive at. It is stored in saved plans.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DesiredRevision {
    pub(crate) operation: Operation,
    pub(crate) content: Content,
    pub(crate) package: PackageVersion,
    #[serde(default)]
    pub(crate) remarks: Remarks,
    /// The archive of a package that came from disk.
    #[serde(with = "base64_bytes")]
    pub(crate) bundle: Option<Vec<u8>>,
    pub(crate) restores: Option<u32>,
    /// The texts of the values and overlays that it was rendered from. They may be secret, and are not stored.
    #[serde(skip)]
    pub(crate) inputs: Vec<Vec<u8>>,
}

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
                    fetch_carvel_again(&session.fetcher, sources, it, current.installed(), change).await?
                }
                None => fetch_next(&Session { fetcher, ..session.clone() }, sources, &current, package, range).await?,
            };
            (current, fetched, request)
        }
        IntentKind::Apply(requested) => {
            let current = load_despite_damage(&session.cluster, &release_of(session, requested)?).await?;
            let mut request = requested.request.clone();
            let fetcher =
                with_credentials(&session.fetcher, &request, &current.record.release, &amendment.inputs).await?;
            let fetched = match &mut request.carvel {
                Some(carvel) => fetch_carvel_request(&fetcher, sources, carvel, current.installed()).await?,
                None => {
                    let reference = locate(&fetcher, &request.package)?;
                    let fetched = fetch(&fetcher, sources, &reference).await?;
                    surprises::refuse_downgrade(&current.record, reference.selector(), &fetched.info)?;
                    fetched
                }
            };
            (current, fetched, request)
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
    let desired = render_revision(session, sources, &current, fetched, request, &amendment.inputs).await?;
    if is_repeated
        && !(current.has_manifest(desired.operation, &desired.content)
            && current.details.has_request_of(&Details::of(&desired.content)?))
    {
        return Err(already_installed(session, &current.record.release).await?);
    }
    Ok((current, desired))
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

fn release_of(session: &Session, requested: &Requested) -> Result<ReleaseId, Diagnostic> {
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
        return Fetched::of_stored(sources, &archive, &details.label, latest.package.clone(), &details.request.package);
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

async fn render_revision(
    session: &Session,
    sources: &Arc<Sources>,
    current: &CurrentRelease,
    mut fetched: Fetched,
    mut request: Request,
    given: &Inputs,
) -> Result<DesiredRevision, Diagnostic> {
    let (cluster, release) = (&session.cluster, &current.record.release);
    let catalog = cluster.catalog();
    let is_upgrade = current.is_installed();
    let target = Target {
        name: release.name.clone(),
        namespace: release.namespace.clone(),
        kube_version: cluster.version().await?,
        api_versions: catalog.api_versions(),
        revision: current.record.next_number(),
        is_upgrade,
    };
    let app_version = fetched.package.metadata().app_version.as_deref();
    let remarks = remarks::next(current.record.latest(), given, app_version)?;
    let bundle = fetched.pack()?;
    let label = fetched.package.files().label().to_owned();
    request.package = fetched.reference.clone();
    let old_defaults =
        (given.reuse == Reuse::Everything).then(|| current.details.values.clone()).filter(|it| !it.is_null());
    // Reused values no longer know that they came from a Secret.
    current.details.secrets.iter().filter(|_| old_defaults.is_some()).for_each(|it| _ = sources.secrets().discover(it));
    let mut inputs = render_inputs(&session.fetcher, &fetched, &request, target).await?;
    inputs.old_defaults = old_defaults;
    inputs.chart.host = Some(cluster_host(cluster));
    inputs.crds = patched_crds(&session.cluster, &fetched.package, &inputs).await?;
    let texts = inputs.texts();
    let stable = StableRender {
        sources,
        cluster,
        current,
        catalog: &catalog,
        package: &fetched.package,
        info: &fetched.info,
        inputs,
    };
    let RenderedRevision { rendered, manifest, render_state } = stable.settle(given.regenerate).await?;
    session.warn(&rendered.warnings, sources);
    surprises::refuse_empty(&current.record, &manifest, sources)?;
    if manifest.objects.is_empty() && manifest.hooks.is_empty() {
        session.warn(&[Diagnostic::warning("the package renders no objects")], sources);
    }
    session.warn(surprises::rolled_back_from(&current.record, &fetched.info).as_slice(), sources);

    let secrets = secret_values(sources, &rendered);
    warn_of_relations(&session.fetcher, sources, &manifest, &secrets);
    let suspects = blame::suspects(sources, &rendered, &current.good_values);
    let pkg_render::Rendered { user_values, values, effects, notes, .. } = rendered;
    let masked_notes = notes.as_ref().filter(|it| it.masked != it.text).map(|it| it.masked.clone());
    let notes = notes.map(|it| it.text);
    let details = Details {
        request,
        label,
        user_values,
        values,
        effects,
        notes,
        masked_notes,
        secrets,
        render_state,
        was_adopted: current.details.was_adopted,
    };
    let details = serde_json::to_value(details)
        .map_err(|error| Diagnostic::error(format!("cannot record the values: {error}")))?;
    Ok(DesiredRevision {
        operation: if is_upgrade { Operation::Upgrade } else { Operation::Install },
        content: Content { places: SourceMap::of(&manifest, sources, &suspects), manifest, details },
        package: fetched.info,
        remarks,
        bundle,
        restores: None,
        inputs: texts,
    })
}

/// The revision that a rollback or an uninstall aims for. Neither renders.
async fn stored_revision(
    session: &Session,
    sources: &Sources,
    kind: &IntentKind,
    current: &CurrentRelease,
    delete_data: bool,
) -> Result<DesiredRevision, Diagnostic> {
    let (cluster, record) = (&session.cluster, &current.record);
    match kind {
        IntentKind::Rollback { revision, .. } => {
            let (latest, name) = (current.newest()?, &record.release.name);
            let target = match revision.filter(|number| *number > 0) {
                Some(number) => current.revision(number)?,
                None => {
                    current.latest()?;
                    if let Some(restored) = latest.restores.filter(|_| latest.state == State::Deployed) {
                        let warning = format!("{name} has already been rolled back to revision {restored}");
                        let hint = format!("to go to another, name it: `pkg history {name}` lists them");
                        session.warn(&[Diagnostic::warning(warning).hint(hint)], sources);
                    }
                    record.rollback_target().ok_or_else(|| {
                        Diagnostic::error(format!("{} has no earlier revision that was deployed", record.release))
                    })?
                }
            };
            let content = record.content(cluster, target).await.map_err(|error| {
                let hint =
                    format!("revision {} cannot be restored; `pkg history {name}` lists the others", target.number);
                Diagnostic::from(error).hint(hint)
            })?;
            let bundle = match record.bundle(cluster, target).await {
                Err(ReadError::Damaged(damage)) => {
                    let hint = "the revision's objects are whole; the next upgrade must name its package";
                    session.warn(&[damage.with_severity(Severity::Warning).hint(hint)], sources);
                    None
                }
                bundle => bundle?,
            };
            Ok(DesiredRevision {
                operation: Operation::Rollback,
                content,
                package: target.package.clone(),
                remarks: Remarks { description: None, ..target.remarks.clone() },
                bundle,
                restores: latest.restores.filter(|_| target == latest).or(Some(target.number)),
                inputs: Vec::new(),
            })
        }
        _ => {
            if !record.exists() && !has_remains(cluster, &record.release, delete_data).await? {
                let remains = pkg_deploy::cluster_wide_remains(cluster, &record.release).await;
                let remains: Vec<String> = remains.iter().map(ToString::to_string).collect();
                current.latest().map_err(|error| match remains.is_empty() {
                    true => error,
                    false => error
                        .note(format!("a release of that name has left {}", pkg_document::some_of(&remains, 20)))
                        .hint("install it again, which reclaims them, and then uninstall it"),
                })?;
            }
            if let Some(damage) = current.damage.clone() {
                let note = "the latest revision's hooks are lost with it, so none runs";
                session.warn(&[damage.with_severity(Severity::Warning).note(note)], sources);
            }
            let package = record.latest().map(|latest| latest.package.clone()).unwrap_or_default();
            Ok(DesiredRevision {
                operation: Operation::Uninstall,
                content: current.content.clone(),
                package,
                remarks: Remarks::default(),
                bundle: None,
                restores: None,
                inputs: Vec::new(),
            })
        }
    }
}

fn major(package: &PackageVersion) -> Option<u64> {
    pkg_version::Version::parse(&package.version).ok().map(|version| version.major())
}

/// Why an upgrade that names no package cannot go on from a revision that Helm made.
fn needs_package(record: &Record) -> Diagnostic {
    let chart = record.latest().map(|latest| latest.package.to_string()).unwrap_or_default();
    Diagnostic::error(format!("{} was adopted from Helm, whose record does not say where its chart is", record.release))
        .note(format!("the chart is {chart}"))
        .hint(format!("name the package once: `pkg upgrade {} PACKAGE`", record.release.name))
}

mod base64_bytes {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD as BASE64;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
        bytes.as_ref().map(|bytes| BASE64.encode(bytes)).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<u8>>, D::Error> {
        Option::<String>::deserialize(deserializer)?
            .map(|text| BASE64.decode(text).map_err(serde::de::Error::custom))
            .transpose()
    }
}

/// Warns of what the server will not notice, or will word less clearly. The server's word is final.
fn warn_of_relations(fetcher: &Fetcher, sources: &Sources, manifest: &Manifest, secrets: &[String]) {
    for finding in
        pkg_lint::lint_relations(sources, &manifest.objects.iter().chain(&manifest.hooks).collect::<Vec<_>>())
    {
        let report = finding.diagnostic.with_severity(Severity::Warning).report(sources);
        fetcher.emit(Event::Warning(mask_names(report, secrets)));
    }
}
