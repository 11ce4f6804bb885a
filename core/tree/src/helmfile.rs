//! A helmfile's releases, read from a snapshot.

use std::path::Path;
use std::sync::Arc;

use pkg_document::{Diagnostic, Node};
use pkg_helmfile::{Chart, Content, Release, add_dependency};
use pkg_render::{Layer, Package};
use pkg_stack::{helmfile_options, locate_chart};
use serde_json::json;

use crate::files::Place;
use crate::job::{Job, Output};
use crate::packages::{Confined, fetch_package, package_at};
use crate::{Result, kustomize};

/// The selected releases, each with a document that says all of it, by which it is compared.
pub(crate) fn read_helmfile(job: &Job, place: &Place) -> Result<Vec<(Node, Arc<Release>)>> {
    let options = helmfile_options(&job.repository.options.helmfile, "template");
    let names = ["helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"];
    let inner = names.iter().map(|name| place.join(name)).find(|it| place.is_directory() && it.kind().is_some());
    let host = Confined { top: job.root.clone(), keys: job.repository.settings().keys().with_program(None) };
    let helmfile =
        pkg_helmfile::read(Path::new(&inner.as_ref().unwrap_or(place).path), &options, &host, job.sources())?;
    job.used.findings.borrow_mut().extend(helmfile.warnings);
    let describe = |release: Release| {
        let Content { chart, dependencies, values, settings, patches, .. } = release.content.as_ref()?;
        let texts: Vec<&str> = values.iter().map(|file| &*file.text).collect();
        let (id, source) = (&release.id, format!("{chart:?} {dependencies:?} {:?}", release.options));
        let metadata = json!({"name": id.name, "namespace": id.namespace, "context": id.kube_context});
        let document = json!({"kind": "release", "metadata": metadata, "spec": [source, texts, settings, patches]});
        Some((Node { origin: release.origin, ..document.into() }, Arc::new(release)))
    };
    Ok(helmfile.releases.into_iter().filter_map(describe).collect())
}

pub(crate) fn helmfile_release(job: &Job, release: &Release) -> Result<Output> {
    let content = release.content.as_ref().ok_or_else(|| Diagnostic::error("it is not installed"))?;
    let mut inputs = job.inputs(&release.id.name, job.namespace);
    (inputs.chart.include_crds, inputs.chart.skip_schema_validation) =
        (!release.options.skip_crds, release.options.skip_schema_validation);
    inputs.target.api_versions.extend(release.options.api_versions.iter().cloned());
    for secret in content.secrets.iter().chain(content.values.iter().flat_map(|file| &file.secrets)) {
        job.sources().secrets().discover(secret);
    }
    let objects = match &content.chart {
        Chart::Kustomization(directory) => kustomize::build(job, &place_of(job, directory)?, None)?,
        chart => {
            let mut package = chart_of(job, chart)?;
            for dependency in &content.dependencies {
                let (mut files, subchart) = (package.files().clone(), chart_of(job, &dependency.chart)?);
                add_dependency(job.sources(), &mut files, subchart.files(), dependency.alias.as_deref())?;
                package = Package::open(job.sources(), files)?;
            }
            for file in content.patches.base_values(package.files()).iter().chain(&content.values) {
                inputs.values.push(job.values_file(file.name.clone(), &file.text)?);
            }
            inputs.values.extend(content.settings.iter().cloned().map(Layer::Set));
            job.render(&package, &inputs)?
        }
    };
    let objects = content.patches.apply(job.sources(), objects, &mut job.used.findings.borrow_mut())?;
    Ok(Output { objects, namespace: job.namespace.to_owned(), home: None })
}

fn place_of(job: &Job, path: &Path) -> Result<Place> {
    match path.is_absolute() {
        true => Err(Diagnostic::error(format!("`{}` is outside the repository", path.display()))),
        false => Ok(job.root.join(&path.to_string_lossy())),
    }
}

fn chart_of(job: &Job, chart: &Chart) -> Result<Package> {
    if let Chart::Repository { repository, name, .. } = chart
        && let Some(directory) = job.repository.given_directory(&job.root, &repository.url)
    {
        return package_at(job, &directory.join(name));
    }
    match chart {
        Chart::Directory(path) | Chart::Archive(path) | Chart::Kustomization(path) => {
            package_at(job, &place_of(job, path)?)
        }
        Chart::Manifests(files) => Package::open(job.sources(), files.clone()),
        // The helmfile's own logins are not used, because its variables do not have their real values.
        _ => fetch_package(job, &locate_chart(job.repository.settings(), chart)?.1.to_string()),
    }
}
