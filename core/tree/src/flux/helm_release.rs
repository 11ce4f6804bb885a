//! What a Flux `HelmRelease` installs.

use pkg_bundle::Digest;
use pkg_document::{Diagnostic, Node, yaml};
use pkg_render::{Layer, Package, Setting, SettingKind};

use super::add_common_metadata;
use super::source::{files_of, find_source, oci_artifact};
use crate::fields::{given, is_on, merge};
use crate::job::{Job, Output};
use crate::{Result, kustomize, packages};

/// Helm's limit on a release's name.
const LONGEST_NAME: usize = 53;

pub(crate) fn helm_release(job: &Job, object: &Node) -> Result<Output> {
    let spec = &object["spec"];
    let namespace = given(&spec["targetNamespace"]).unwrap_or(job.namespace);
    let mut inputs = job.inputs(&release_name(object), namespace);
    inputs.values = values(job, spec)?;
    inputs.chart.skip_schema_validation = is_on(&spec["install"]["disableSchemaValidation"]);
    let package = match spec.get("chartRef") {
        None => chart(job, &spec["chart"]["spec"], job.namespace)?,
        Some(reference) => match find_source(job, reference, job.namespace)? {
            source if source["kind"].text() == "HelmChart" => {
                chart(job, &source["spec"], given(&reference["namespace"]).unwrap_or(job.namespace))?
            }
            source if source["kind"].text() == "OCIRepository" => oci_artifact(job, &source)?,
            source => packages::package_at(job, &files_of(job, &source, reference["name"].text())?)?,
        },
    };
    let mut objects = job.render(&package, &inputs)?;
    for renderer in spec["postRenderers"].items() {
        objects = kustomize::transform(job, objects, &renderer["kustomize"])?;
    }
    add_common_metadata(&mut objects, spec);
    Ok(Output { objects, namespace: namespace.to_owned(), home: None })
}

fn release_name(object: &Node) -> String {
    let (spec, own) = (&object["spec"], object["metadata"]["name"].text());
    let prefixed = || given(&spec["targetNamespace"]).map_or(own.to_owned(), |namespace| format!("{namespace}-{own}"));
    let name = given(&spec["releaseName"]).map_or_else(prefixed, str::to_owned);
    if name.len() <= LONGEST_NAME {
        return name;
    }
    let digest = Digest::of(name.as_bytes()).to_string();
    format!("{}-{}", name.chars().take(40).collect::<String>(), &digest.trim_start_matches("sha256:")[..12])
}

/// A reference with a `targetPath` wins over all others, and over the release's own `values`.
fn values(job: &Job, spec: &Node) -> Result<Vec<Layer>> {
    let (mut layers, mut settings) = (Vec::new(), Vec::new());
    for reference in spec["valuesFrom"].items() {
        let Some(object) = job.find(reference, job.namespace)? else { continue };
        let (data, key) = (job.data_of(&object), given(&reference["valuesKey"]).unwrap_or("values.yaml"));
        let Some(text) = data.get(key) else {
            let error = format!("the {} `{}` has no key `{key}`", object["kind"].text(), reference["name"].text());
            return Err(Diagnostic::error(error).at(reference["name"].origin).without_excerpt());
        };
        let Some(path) = given(&reference["targetPath"]) else {
            layers.push(Layer::Values(job.values_in(text)?));
            continue;
        };
        let quoted = ['"', '\''].into_iter().find_map(|quote| text.text().strip_prefix(quote)?.strip_suffix(quote));
        let (kind, value) = quoted.map_or((SettingKind::Auto, text.text()), |inner| (SettingKind::String, inner));
        let invalid = |_| {
            Diagnostic::error(format!("the value for `{path}` cannot be read as one of --set"))
                .at(reference["targetPath"].origin)
        };
        for setting in Setting::parse(kind, &format!("{path}={value}")).map_err(invalid)? {
            if text.origin.is_secret() {
                job.sources().secrets().discover(&setting.value.replace('\\', ""));
            }
            settings.push(Layer::Set(setting));
        }
    }
    layers.extend(spec["values"].as_map().map(|_| Layer::Values(spec["values"].clone())));
    Ok(layers.into_iter().chain(settings).collect())
}

/// The chart of a `HelmChart`, or of the same fields in a release.
fn chart(job: &Job, spec: &Node, namespace: &str) -> Result<Package> {
    let (source, name) = (find_source(job, &spec["sourceRef"], namespace)?, spec["chart"].text());
    let top = (source["kind"].text() != "HelmRepository")
        .then(|| files_of(job, &source, spec["sourceRef"]["name"].text()))
        .transpose()?;
    let package = match &top {
        Some(top) => packages::package_at(job, &top.join(name))?,
        None => packages::chart(job, source["spec"]["url"].text(), Some(name), given(&spec["version"]))?,
    };
    if spec["valuesFiles"].items().is_empty() {
        return Ok(package);
    }
    // These take the place of the chart's own values.
    let (mut files, mut values) = (package.files().clone(), Node::empty_map());
    for path in spec["valuesFiles"].items() {
        let documents = match top.as_ref().map(|top| top.join(path.text())) {
            Some(file) => file.kind().map(|_| job.parse(&file)).transpose()?,
            None => {
                let inner = pkg_kustomize::join("", path.text());
                files
                    .contains(&inner)
                    .then(|| Ok::<_, Diagnostic>(yaml::parse(&files.source(job.sources(), &inner)?)?.documents))
                    .transpose()?
            }
        };
        if documents.is_none() && !is_on(&spec["ignoreMissingValuesFiles"]) {
            return Err(Diagnostic::error(format!("there is no file of values `{}`", path.text())).at(path.origin));
        }
        documents.iter().flatten().filter(|it| !it.is_null()).for_each(|document| merge(&mut values, document));
    }
    files.insert("values.yaml", yaml::emit(&values).into_bytes());
    Package::open(job.sources(), files.with_label(format!("({name} with its valuesFiles)")))
}
