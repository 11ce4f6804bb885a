//! Renders a request as the next revision of a release.

use std::sync::Arc;

use pkg_deploy::{Content, SourceMap};
use pkg_document::{Diagnostic, Severity, Sources};
use pkg_fetch::{Fetched, Fetcher};
use pkg_pipeline::{mask_names, render_inputs, secret_values};
use pkg_plan::{Manifest, Operation, Peers};
use pkg_render::Target;
use pkg_report::Event;
use pkg_resource::ObjectId;
use pkg_spec::{CONFIG_MAP, Inputs, Request, Reuse};

use crate::crds::{expected_crds, patched_crds};
use crate::current::{CurrentRelease, Details};
use crate::expected::note_secrets_in;
use crate::intent::{Intent, IntentKind};
use crate::lookup::cluster_host;
use crate::revision::DesiredRevision;
use crate::session::Session;
use crate::stable_render::{RenderedRevision, StableRender};
use crate::{blame, remarks, surprises};

pub(crate) async fn render_revision(
    session: &Session,
    sources: &Arc<Sources>,
    current: &CurrentRelease,
    mut fetched: Fetched,
    mut request: Request,
    intent: &Intent,
    given: &Inputs,
) -> Result<DesiredRevision, Diagnostic> {
    let (cluster, release) = (&session.cluster, &current.record.release);
    let peers = &intent.in_stack.peers;
    let catalog = peers.with_expected_kinds(cluster.catalog());
    let is_upgrade = current.is_installed();
    let target = Target {
        name: release.name.clone(),
        namespace: release.namespace.clone(),
        kube_version: session.version().await?,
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
    let first_peers = &intent.in_stack.first_peers;
    for name in
        request.values_secrets.iter().chain(&request.overlay_secrets).filter_map(|it| it.strip_prefix(CONFIG_MAP))
    {
        let id = ObjectId::new("", "ConfigMap", &release.namespace, name);
        first_peers
            .expected_object(&id)
            .into_iter()
            .for_each(|object| note_secrets_in(first_peers, sources, &id, object));
    }
    let mut inputs = render_inputs(&session.fetcher, sources, &fetched, &request, target).await?;
    inputs.old_defaults = old_defaults;
    inputs.are_layers_declared = matches!(intent.kind, IntentKind::Apply(_));
    inputs.chart.host = Some(cluster_host(cluster, sources, &intent.in_stack));
    inputs.crds = patched_crds(&session.cluster, &fetched.package, &inputs).await?;
    inputs.crds.extend(expected_crds(peers, &fetched.package, &inputs));
    let texts = inputs.texts();
    let stable = StableRender {
        sources,
        session,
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
    warn_of_relations(&session.fetcher, sources, &manifest, first_peers, &secrets);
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
        is_declared: false,
        probe: None,
    })
}

/// Warns of what the server will not notice, or will word less clearly. The server's word is final.
fn warn_of_relations(fetcher: &Fetcher, sources: &Sources, manifest: &Manifest, peers: &Peers, secrets: &[String]) {
    let objects: Vec<_> = manifest.objects.iter().chain(&manifest.hooks).collect();
    for finding in pkg_lint::lint_relations(sources, &objects, &|id| peers.expected_object(id).is_some()) {
        let report = finding.diagnostic.with_severity(Severity::Warning).report(sources);
        fetcher.emit(Event::Warning(mask_names(report, secrets)));
    }
}
