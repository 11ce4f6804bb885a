//! What a `Release` document, or a package with a request, renders.

use pkg_document::{FileSet, Node, Source};
use pkg_kustomize::FILE_NAMES;
use pkg_render::{Inputs, Layer, Overlay, Package};
use pkg_spec::{CONFIG_MAP, File, Manager, Request, read_resource};
use serde_json::json;

use crate::files::Place;
use crate::job::{Job, Output};
use crate::{Result, kustomize, packages};

/// `home` is any place in the files that the document was written in.
pub(crate) fn release(job: &Job, object: &Node, home: &Place) -> Result<Output> {
    let file = job.sources().locate(object["kind"].origin).map(|place| place.file).unwrap_or_default();
    let (beside, mut document) = (home.named(&file).join(".."), object.clone());
    for list in ["valuesFiles", "overlays"] {
        for entry in document.get_path_mut(&["spec", list]).and_then(Node::as_seq_mut).into_iter().flatten() {
            let Some(path) = entry.remove("path") else { continue };
            let file = beside.join(path.text());
            let content = file.read().map_err(|error| error.at(path.origin))?;
            entry.set(&["inline"], Source::decode(&file.name(), &content)?);
            entry.set(&["name"], file.name());
        }
    }
    let values = document.get_mut("spec").and_then(|spec| spec.remove("values"));
    let request = read_resource(Manager::Release, &document, &[])?.request;
    let mut inputs = inputs_of(job, &request, object["metadata"]["name"].text(), job.namespace)?;
    inputs.values.extend(values.filter(|values| values.as_map().is_some()).map(Layer::Values));

    let place = beside.join(&request.package);
    let is_path = request.package.starts_with('.')
        || request.package.contains('/') && !request.package.contains("://") && place.kind().is_some();
    let at = |error: pkg_document::Diagnostic| error.or_at(object["spec"]["package"].origin);
    let objects = match is_path {
        true => render_at(job, &place, &inputs).map_err(at)?,
        false => job.render(&packages::fetch_package(job, &request.package).map_err(at)?, &inputs)?,
    };
    Ok(Output { objects, namespace: job.namespace.to_owned(), home: is_path.then_some(place) })
}

/// Renders the package in a directory or a file.
pub(crate) fn render_at(job: &Job, place: &Place, inputs: &Inputs) -> Result<Vec<Node>> {
    if !place.has_any(&FILE_NAMES) || place.has_any(&["package.yaml", "Chart.yaml"]) {
        return job.render(&packages::package_at(job, place)?, inputs);
    }
    // A kustomization reads its bases as it is built. A package with no files then lays the overlays over its objects.
    let (objects, mut inputs) = (kustomize::build(job, place, None)?, inputs.clone());
    inputs.post_render = Some(std::sync::Arc::new(move |_, _, _| Ok(objects.clone())));
    let mut files = FileSet::new(place.name());
    files.insert("objects.yaml", []);
    job.render(&Package::open(job.sources(), files)?, &inputs)
}

pub(crate) fn inputs_of(job: &Job, request: &Request, name: &str, namespace: &str) -> Result<Inputs> {
    let mut inputs = job.inputs(name, namespace);
    (inputs.profile, inputs.merge_crds) = (request.profile.clone(), request.merge_crds);
    (inputs.chart.version, inputs.chart.include_crds) = (request.helm_version, !request.skip_crds);
    inputs.chart.skip_schema_validation = request.skip_schema_validation;
    let attached = |name: &str| {
        let (kind, name) = name.strip_prefix(CONFIG_MAP).map_or(("Secret", name), |name| ("ConfigMap", name));
        job.find(&json!({"kind": kind, "name": name}).into(), namespace).map(Option::unwrap_or_default)
    };
    for name in &request.values_secrets {
        for (_, text) in job.data_of(&attached(name)?).fields() {
            inputs.values.push(Layer::Values(job.values_in(text)?));
        }
    }
    for File { name, text, .. } in &request.values_files {
        inputs.values.push(job.values_file(name.clone(), text)?);
    }
    inputs.values.extend(request.settings.iter().cloned().map(Layer::Set));
    for name in &request.overlay_secrets {
        inputs.overlays.push(Overlay { name: name.clone(), files: pkg_fetch::files_of(&attached(name)?)? });
    }
    for File { name, text, .. } in &request.overlay_files {
        let Some(plain) = job.decrypted(name, text)? else { continue };
        let mut files = if plain == *text { FileSet::new("") } else { FileSet::secret("") };
        files.insert(name.as_str(), plain.into_bytes());
        inputs.overlays.push(Overlay { name: name.clone(), files });
    }
    Ok(inputs)
}
