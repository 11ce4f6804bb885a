//! Renders what is to be explained: a package, or a release as it was recorded.

use std::sync::Arc;

use pkg_bundle::{Digest, Reference, Selector};
use pkg_deploy::{PackageInfo, Revision};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Manifest, Operation, Redactor};
use pkg_render::{Rendered, Target};

use crate::chart::Host;
use crate::fetch::Fetched;
use crate::render::{Job, run};
use crate::request::{Amendment, Request};
use crate::secrets::secret_values;
use crate::standing::Standing;
use crate::{ExplainOptions, Inputs, Pkg, RenderOptions};

pub(super) struct Subject {
    pub(super) namespace: String,
    pub(super) package: PackageInfo,
    pub(super) rendered: Rendered,
    pub(super) manifest: Manifest,
    pub(super) redactor: Redactor,
    pub(super) release: Option<Standing>,
}

impl Pkg {
    /// A bare name is a release's if there is such a release, and a package's otherwise.
    pub(super) async fn subject(
        &self,
        sources: &Arc<Sources>,
        name: &str,
        inputs: &Inputs,
        options: &ExplainOptions,
    ) -> Result<Subject, Diagnostic> {
        let amendment = inputs.read()?;
        if !matches!(self.reference(name), Ok(Reference::Name { selector: Selector::Stable, .. })) {
            return self.package_subject(sources, name, &amendment, options).await;
        }
        let why_not = match self.standing_of(name).await {
            Ok(standing) => match standing.latest().map(drop) {
                Ok(()) => return self.release_subject(sources, standing, &amendment).await,
                Err(absent) => absent,
            },
            Err(error) => error,
        };
        let note = format!("`{name}` is taken for a package: {}", why_not.message());
        let subject = self.package_subject(sources, name, &amendment, options).await;
        let subject = subject.map_err(|error| error.note(note.as_str()))?;
        self.warn(&[Diagnostic::warning(note)], sources);
        Ok(subject)
    }

    async fn package_subject(
        &self,
        sources: &Arc<Sources>,
        package: &str,
        amendment: &Amendment,
        options: &ExplainOptions,
    ) -> Result<Subject, Diagnostic> {
        let mut request = Request::default();
        request.amend(amendment, sources)?;
        let (name, kube_version) = (options.name.clone(), options.kube_version.clone());
        let settings = RenderOptions { name, kube_version, ..RenderOptions::default() };
        let offline = self.render_offline(sources, package, &request, &settings, None).await?;
        let manifest = self.offline_manifest(sources, &offline)?;
        Ok(Subject {
            redactor: Redactor::of_manifests(&[&manifest], &secret_values(sources, &offline.rendered))?,
            namespace: offline.namespace,
            package: offline.info,
            rendered: offline.rendered,
            manifest,
            release: None,
        })
    }

    async fn release_subject(
        &self,
        sources: &Arc<Sources>,
        standing: Standing,
        amendment: &Amendment,
    ) -> Result<Subject, Diagnostic> {
        let (cluster, release, latest) = (self.cluster().await?, &standing.record.release, standing.latest()?);
        let catalog = cluster.discover().await?;
        let fetched = self.fetch_recorded(sources, &standing, latest, &amendment.inputs).await?;
        let mut request = standing.details.request.clone();
        self.warn(&request.amend(amendment, sources)?, sources);
        let target = Target {
            name: release.name.clone(),
            namespace: release.namespace.clone(),
            kube_version: cluster.version().await?,
            api_versions: catalog.api_versions(),
            revision: latest.number,
            is_upgrade: latest.operation != Operation::Install,
        };
        let job = Job { target, raw: false, old_defaults: None, kcl: self.kcl_for(&fetched) };
        let mut inputs = self.render_inputs(&request, job).await?;
        inputs.chart.host = Some(Host::new(Some(cluster)));
        if let Some(then) = standing.details.circumstances.clone() {
            then.restore(&mut inputs, &standing.content.manifest);
        }
        let rendered = run(sources, fetched.package, inputs).await?;
        self.warn(&rendered.warnings, sources);
        let mut manifest = self.manifest(sources, &rendered, release, Some(&catalog))?;
        standing.details.circumstances.iter().for_each(|then| then.pin(&mut manifest));
        let secrets = [secret_values(sources, &rendered), standing.secrets.clone()].concat();
        let redactor = Redactor::of_manifests(&[&manifest, &standing.content.manifest], &secrets)?;
        let (namespace, package) = (release.namespace.clone(), latest.package.clone());
        Ok(Subject { namespace, package, rendered, manifest, redactor, release: Some(standing) })
    }

    /// The very package that a revision rendered, wherever its tag or branch has moved since.
    async fn fetch_recorded(
        &self,
        sources: &Arc<Sources>,
        standing: &Standing,
        revision: &Revision,
        inputs: &Inputs,
    ) -> Result<Fetched, Diagnostic> {
        let (details, package) = (&standing.details, &revision.package);
        let remembered = details.request.package.as_str();
        if let Some(archive) = standing.record.bundle(self.cluster().await?, revision).await? {
            return Fetched::of_stored(sources, &archive, &details.label, package.clone(), remembered);
        }
        if let Some(mut carvel) = details.request.carvel.clone() {
            // An App has no version.
            let version = Some(package.version.as_str()).filter(|version| !version.is_empty());
            let fetched = self.fetch_carvel_again(sources, &mut carvel, standing, (None, version, inputs)).await?;
            return unchanged(fetched, package, remembered);
        }
        let mut reference = self.recorded_reference(remembered)?;
        if matches!(reference, Reference::Git(_)) {
            let place = remembered.split_once('?').map_or(remembered, |(place, _)| place);
            reference = self.reference(&format!("{place}?ref={}", package.digest))?;
        } else if let Reference::Oci { selector, .. } = &mut reference {
            *selector = Selector::Digest(Digest::parse(&package.digest)?);
        } else if let Some(selector) = reference.selector_mut() {
            *selector = Selector::parse(&package.version)?;
        }
        let fetcher = if details.request.managed_by.is_some() { self.confined() } else { self.clone() };
        let fetcher = fetcher.with_credentials(&details.request, &standing.record.release, inputs).await?;
        let fetched = fetcher.fetch(sources, &reference).await?;
        unchanged(fetched, package, &reference.to_string())
            .map_err(|error| error.hint("to explain it as it is now, name the package in place of the release"))
    }
}

fn unchanged(fetched: Fetched, installed: &PackageInfo, reference: &str) -> Result<Fetched, Diagnostic> {
    if fetched.info.digest != installed.digest {
        return Err(Diagnostic::error(format!("`{reference}` is no longer what the release installed"))
            .note(format!("its digest was {}, and is now {}", installed.digest, fetched.info.digest)));
    }
    Ok(fetched)
}
