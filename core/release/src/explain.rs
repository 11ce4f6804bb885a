//! Renders what is to be explained: a package, or a release as it was recorded.

use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::{Digest, Reference, Selector};
use pkg_deploy::Revision;
use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{Fetched, fetch, fetch_carvel_again, locate, recorded_reference, with_credentials};
use pkg_pipeline::{
    ExplainOptions, Explanation, Subject, checked_manifest, explain_field, explain_path, package_subject,
    render_inputs, secret_values,
};
use pkg_plan::{Operation, Redactor};
use pkg_render::Target;
use pkg_report::{Located, PackageVersion, Result};
use pkg_spec::{Amendment, Inputs};

use crate::current::{CurrentRelease, load_by_name};
use crate::lookup::cluster_host;
use crate::session::{Connector, Session};

#[boxed]
pub async fn explain(
    connector: &Connector,
    subject: &str,
    object: &str,
    field: Option<&str>,
    inputs: &Inputs,
    options: &ExplainOptions,
) -> Result<Explanation> {
    let sources = Arc::new(Sources::new());
    let subject = render_subject(connector, &sources, subject, inputs, options).await.located(&sources)?;
    explain_field(&*connector.fetcher.cluster, &sources, &subject, (object, field), options).await.located(&sources)
}

#[boxed]
pub async fn explain_value(
    connector: &Connector,
    subject: &str,
    path: &str,
    inputs: &Inputs,
    options: &ExplainOptions,
) -> Result<Explanation> {
    let sources = Arc::new(Sources::new());
    let subject = render_subject(connector, &sources, subject, inputs, options).await.located(&sources)?;
    explain_path(&sources, &subject, path, options).located(&sources)
}

/// A bare name is a release's if there is such a release, and a package's otherwise.
async fn render_subject(
    connector: &Connector,
    sources: &Arc<Sources>,
    name: &str,
    inputs: &Inputs,
    options: &ExplainOptions,
) -> Result<Subject, Diagnostic> {
    let amendment = inputs.read()?;
    if !matches!(locate(&connector.fetcher, name), Ok(Reference::Name { selector: Selector::Stable, .. })) {
        return package_subject(&connector.fetcher, sources, name, &amendment, options).await;
    }
    let load = async {
        let session = connector.session().await?;
        let current = load_by_name(&session, name).await?;
        current.latest()?;
        Ok::<_, Diagnostic>((session, current))
    };
    let why_not = match load.await {
        Ok((session, current)) => return release_subject(&session, sources, current, &amendment).await,
        Err(error) => error,
    };
    let note = format!("`{name}` is taken for a package: {}", why_not.message());
    let subject = package_subject(&connector.fetcher, sources, name, &amendment, options).await;
    let subject = subject.map_err(|error| error.note(note.as_str()))?;
    connector.fetcher.warn(&[Diagnostic::warning(note)], sources);
    Ok(subject)
}

async fn release_subject(
    session: &Session,
    sources: &Arc<Sources>,
    current: CurrentRelease,
    amendment: &Amendment,
) -> Result<Subject, Diagnostic> {
    let (cluster, release, latest) = (&session.cluster, &current.record.release, current.latest()?);
    let catalog = cluster.discover().await?;
    let fetched = fetch_recorded(session, sources, &current, latest, &amendment.inputs).await?;
    let mut request = current.details.request.clone();
    session.warn(&request.amend(amendment, sources)?, sources);
    let target = Target {
        name: release.name.clone(),
        namespace: release.namespace.clone(),
        kube_version: cluster.version().await?,
        api_versions: catalog.api_versions(),
        revision: latest.number,
        is_upgrade: latest.operation != Operation::Install,
    };
    let mut inputs = render_inputs(&session.fetcher, sources, &fetched, &request, target).await?;
    inputs.chart.host = Some(cluster_host(cluster, sources, &Default::default()));
    if let Some(then) = current.details.render_state.clone() {
        then.restore(&mut inputs, &current.content.manifest);
    }
    let rendered = session.fetcher.renderer.render(sources, fetched.package, inputs).await?;
    session.warn(&rendered.warnings, sources);
    let mut manifest = checked_manifest(&session.fetcher, sources, &rendered, release, Some(&catalog))?;
    current.details.render_state.iter().for_each(|then| then.pin(&mut manifest));
    let secrets = [secret_values(sources, &rendered), current.secrets.clone()].concat();
    let redactor = Redactor::of_manifests(&[&manifest, &current.content.manifest], &secrets)?;
    let (namespace, package) = (release.namespace.clone(), latest.package.clone());
    Ok(Subject {
        namespace,
        package,
        rendered,
        manifest,
        redactor,
        recorded: Some((latest.number, current.content.manifest.clone())),
    })
}

/// The very package that a revision rendered, wherever its tag or branch has moved since.
async fn fetch_recorded(
    session: &Session,
    sources: &Arc<Sources>,
    current: &CurrentRelease,
    revision: &Revision,
    inputs: &Inputs,
) -> Result<Fetched, Diagnostic> {
    let (details, package) = (&current.details, &revision.package);
    let remembered = details.request.package.as_str();
    if let Some(archive) = current.record.bundle(&session.cluster, revision).await? {
        return Fetched::of_stored(sources, &archive, &details.label, package.clone(), remembered);
    }
    if let Some(mut carvel) = details.request.carvel.clone() {
        // An App has no version.
        let version = Some(package.version.as_str()).filter(|version| !version.is_empty());
        let fetched =
            fetch_carvel_again(&session.fetcher, sources, &mut carvel, &current.installed(), (None, version, inputs))
                .await?;
        return unchanged(fetched, package, remembered);
    }
    let mut reference = recorded_reference(&session.fetcher, remembered)?;
    if matches!(reference, Reference::Git(_)) {
        let place = remembered.split_once('?').map_or(remembered, |(place, _)| place);
        reference = locate(&session.fetcher, &format!("{place}?ref={}", package.digest))?;
    } else if let Reference::Oci { selector, .. } = &mut reference {
        *selector = Selector::Digest(Digest::parse(&package.digest)?);
    } else if let Some(selector) = reference.selector_mut() {
        *selector = Selector::parse(&package.version)?;
    }
    let fetcher =
        if details.request.managed_by.is_some() { session.fetcher.confined() } else { session.fetcher.clone() };
    let fetcher = with_credentials(&fetcher, &details.request, &current.record.release, inputs).await?;
    let fetched = fetch(&fetcher, sources, &reference).await?;
    unchanged(fetched, package, &reference.to_string())
        .map_err(|error| error.hint("to explain it as it is now, name the package in place of the release"))
}

fn unchanged(fetched: Fetched, installed: &PackageVersion, reference: &str) -> Result<Fetched, Diagnostic> {
    if fetched.info.digest != installed.digest {
        return Err(Diagnostic::error(format!("`{reference}` is no longer what the release installed"))
            .note(format!("its digest was {}, and is now {}", installed.digest, fetched.info.digest)));
    }
    Ok(fetched)
}
