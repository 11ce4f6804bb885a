//! Writes a stored request as the documents that `pkg get request` prints.

use pkg_document::{Diagnostic, Node, Sources};
use pkg_plan::ReleaseId;
use pkg_render::HelmVersion;
use serde_json::json;

use crate::carvel::{kind, name};
use crate::document::API_VERSION;
use crate::spec::{Input, SopsKeys, Spec};
use crate::{CHART, CONFIG_MAP, File, Request};

/// The documents that `pkg apply` takes to make the release again.
pub fn request_documents(
    request: &Request,
    release: &ReleaseId,
    sources: &Sources,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>, Diagnostic> {
    let own = release_document(request.clone(), release, sources, warnings)?;
    let Some(carvel) = &request.carvel else { return Ok(vec![own]) };
    let (secrets, mut documents): (Vec<Node>, Vec<Node>) =
        carvel.companions.iter().cloned().partition(|document| kind(document) == "Secret");
    let left_out = |secret: &Node| {
        Diagnostic::warning(format!("the Secret `{}` came in the request's file, and is not printed", name(secret)))
            .hint("to apply this, add it to the file or create it in the cluster")
    };
    warnings.extend(secrets.iter().map(left_out));
    let mut document = carvel.document.clone();
    document.set(&["metadata", "namespace"], release.namespace.as_str());
    documents.push(document);
    // What the command line has added goes in a Release that names the request as its package.
    documents.extend(Some(own).filter(|own| own["spec"].fields().any(|(key, _)| key != "package")));
    Ok(documents)
}

fn release_document(
    mut request: Request,
    release: &ReleaseId,
    sources: &Sources,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Node, Diagnostic> {
    // What cannot be printed gives way to a path that names no file, so that the document is not applied without it.
    let mut left_out = |what: &str, is_left_out: bool| {
        let warning =
            Diagnostic::warning(format!("a Release cannot hold {what}, so this one cannot be applied as it is"));
        warnings.extend(is_left_out.then(|| warning.hint("apply the helmfile instead")));
        is_left_out.then(|| Input { path: Some(format!("({what})")), ..Input::default() })
    };
    let helmfile = request.helmfile.take().unwrap_or_default();
    let hidden = left_out("the values that the helmfile made of secrets", !helmfile.secrets.is_empty());
    let patches =
        left_out("the helmfile's changes to objects", !helmfile.patches.is_empty() || helmfile.post_renderer.is_some());
    if hidden.is_some() {
        request.values_files.retain(File::is_encrypted);
        request.settings.clear();
    }
    let values = request.take_plain_values(sources)?;
    let attached = |name: String| match name.strip_prefix(CONFIG_MAP) {
        Some(map) => Input { config_map: Some(map.to_owned()), ..Input::default() },
        None => Input { secret: Some(name), ..Input::default() },
    };
    let inline = |file: File| Input { name: Some(file.name), inline: Some(file.text), ..Input::default() };
    let overlays =
        request.overlay_secrets.into_iter().map(attached).chain(request.overlay_files.into_iter().map(inline));
    let package = pkg_bundle::without_secrets(&request.package);
    let chart = package.strip_prefix(CHART).and_then(|rest| rest.rsplit_once('/'));
    let mut spec = Node::from(json!(Spec {
        package: chart.map_or(package.as_str(), |(_, package)| package).to_owned(),
        repository: chart.map(|(url, _)| url.to_owned()),
        credentials_from: Some(request.credentials),
        sops_keys_from: Some(request.sops_key_secrets.into_iter().map(|secret| SopsKeys { secret }).collect()),
        profile: request.profile,
        helm_version: (request.helm_version == HelmVersion::Three).then_some(3),
        merge_crds: request.merge_crds,
        skip_crds: request.skip_crds.then_some(true),
        skip_schema_validation: request.skip_schema_validation.then_some(true),
        values_from: Some(request.values_secrets.into_iter().map(attached).collect()),
        values_files: Some(request.values_files.into_iter().map(inline).chain(hidden).collect()),
        values: values.fields().next().map(|_| json!({})),
        overlays: Some(patches.into_iter().chain(overlays).collect()),
        ..Spec::default()
    }));
    drop_absent(&mut spec);
    spec.get_mut("values").into_iter().for_each(|field| *field = values.clone());
    let mut document = Node::from(json!({"apiVersion": API_VERSION, "kind": "Release", "metadata": release}));
    document.set(&["spec"], spec);
    Ok(document)
}

/// Removes nulls and empty lists.
fn drop_absent(node: &mut Node) {
    node.as_seq_mut().into_iter().flatten().for_each(drop_absent);
    if let Some(map) = node.as_map_mut() {
        map.retain(|_, child| !child.is_null() && child.as_seq().is_none_or(|items| !items.is_empty()));
        map.iter_mut().for_each(|(_, child)| drop_absent(child));
    }
}
