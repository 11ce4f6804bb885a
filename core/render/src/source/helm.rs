//! Runs Helm charts. Nothing else in this crate calls the Helm renderer.

use std::collections::HashSet;

use pkg_document::{Diagnostic, FileSet, Node, Origin};
pub(crate) use pkg_helm::check_syntax;
use pkg_helm::{Chart, Input, Release};
use pkg_resource::{ObjectId, flatten_lists};

use super::{Job, Output};
use crate::values::check_chart_values;
use crate::{SettingKind, Target};

/// The annotation of a CRD that comes from a chart's `crds/`.
pub(super) const SHARED: &str = "pkg/shared";

pub(super) fn render(job: &Job<'_>, files: &FileSet, parsed: Option<&Chart>) -> Result<Output, Diagnostic> {
    let Job { sources, inputs, values, exempt, .. } = job;
    let host = inputs.chart.host.as_deref().ok_or_else(|| Diagnostic::error("a chart needs a host to be rendered"))?;
    if let Some(name) = values.computed_file() {
        let error = Diagnostic::error(format!("{name} is a ytt data values file, which a chart cannot read"));
        return Err(error.hint("give the values as plain YAML"));
    }
    let mut loaded = None;
    let chart = match parsed {
        Some(chart) => chart,
        None => loaded.insert(Chart::load_packed(sources, files)?),
    };
    let flag = format!("{} ", SettingKind::Auto.flag());
    let from_set = |origin: Origin| sources.resolve(origin).is_some_and(|(source, _)| source.name().starts_with(&flag));
    let Target { name, namespace, kube_version, api_versions, revision, is_upgrade } = job.target;
    let input = Input {
        // A package's own values lie over its chart's, as a user's do.
        values: if job.strict { values.merged.clone() } else { values.user.clone() },
        defaults: inputs.old_defaults.clone().filter(|_| !job.strict),
        from_set: &from_set,
        check: &|checked, values| match inputs.chart.skip_schema_validation {
            true => Ok(Default::default()),
            false if checked.label() == files.label() => check_chart_values(sources, checked, values, exempt),
            false => check_chart_values(sources, checked, values, &Default::default()),
        },
        release: Release {
            name: name.clone(),
            namespace: namespace.clone(),
            revision: *revision,
            is_upgrade: *is_upgrade,
        },
        kube_version,
        api_versions,
        version: inputs.chart.version,
        generated: &inputs.chart.generated,
        host,
        with_crds: !(inputs.raw || inputs.chart.skip_crds) || inputs.chart.include_crds,
        sees_crds: !inputs.raw,
    };
    let output = pkg_helm::render(sources, chart, &input)?;

    let mut warnings: Vec<_> =
        values.new_lists.iter().filter_map(|it| it.warning(chart.default_at(&it.keys)?)).collect();
    warnings.extend(output.warnings);
    let mut documents = if inputs.raw { output.crds } else { shared(chart, output.crds, &output.documents) };
    documents.extend(output.documents);
    pkg_document::discard(loaded);
    Ok(Output {
        documents,
        made: output.made,
        values: output.values,
        notes: output.notes,
        generated: Some(output.generated),
        warnings,
        ..Output::default()
    })
}

/// The objects of `crds/`, each once, unless a template renders it too. The CRDs are marked as no release's own.
fn shared(chart: &Chart, crds: Vec<Node>, rendered: &[Node]) -> Vec<Node> {
    let mut seen: HashSet<ObjectId> = rendered.iter().map(ObjectId::of).collect();
    let mut objects = flatten_lists(crds);
    objects.retain(|object| seen.insert(ObjectId::of(object)));
    let mark = Node::new(format!("{}@{}", chart.name(), chart.version()), chart.metadata()["version"].origin);
    for crd in objects.iter_mut().filter(|object| ObjectId::of(object).is_crd()) {
        crd.set(&["metadata", "annotations", SHARED], mark.clone());
    }
    objects
}

pub(crate) fn is_hook(object: &Node) -> bool {
    object["metadata"]["annotations"].get("helm.sh/hook").is_some()
}

/// Names a hook that has only a `generateName`, so that the plan can say what it makes.
pub fn name_hook(object: &mut Node, revision: u32) {
    const LONGEST_NAME: usize = 63;
    let (metadata, suffix) = (&object["metadata"], format!("r{revision}"));
    if is_hook(object)
        && metadata["name"].text().is_empty()
        && let Some(prefix) = metadata["generateName"].as_str()
    {
        let prefix = &prefix[..prefix.floor_char_boundary(LONGEST_NAME - suffix.len())];
        let name = Node::new(format!("{prefix}{suffix}"), metadata["generateName"].origin);
        object.set(&["metadata", "name"], name);
    }
}
