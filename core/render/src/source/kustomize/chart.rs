//! Renders one entry of `helmCharts`, as `helm template` does with the flags that Kustomize gives it.

use pkg_document::{Budget, Diagnostic, FileSet, Node, Sources};
use pkg_helm::{Chart, Input, Release, builtin_api_versions};
use pkg_kustomize::HelmChart;

use crate::Inputs;
use crate::source::Output;
use crate::source::helm::is_hook;

/// Returns the objects, and adds all else to `all`.
pub(super) fn render(
    sources: &Sources,
    inputs: &Inputs,
    entry: &HelmChart,
    files: &FileSet,
    all: &mut Output,
) -> Result<Vec<Node>, Diagnostic> {
    let host = inputs.chart.host.as_deref().ok_or_else(|| Diagnostic::error("a chart needs a host to be rendered"))?;
    let name = entry.name_template.as_ref().or(entry.release_name.as_ref()).map_or("release-name", String::as_str);
    if name.contains("{{") {
        return Err(Diagnostic::error("a `nameTemplate` with actions is not supported").hint("give a `releaseName`"));
    }
    let namespace = entry.namespace.as_deref().unwrap_or("default");
    let known = &inputs.target.api_versions;
    let known = if known.is_empty() { builtin_api_versions() } else { known.clone() };
    // One chart may be listed twice, and each use has passwords of its own.
    let scope = format!("{namespace}/{name}: ");
    let input = Input {
        values: entry.values.clone(),
        defaults: None,
        check: &|files, values| match inputs.chart.skip_schema_validation {
            true => Ok(Default::default()),
            false => crate::values::check_chart_values(sources, files, values, &Default::default()),
        },
        from_set: &|_| false,
        release: Release { name: name.to_owned(), namespace: namespace.to_owned(), revision: 1, is_upgrade: false },
        kube_version: entry.kube_version.as_ref().unwrap_or(&inputs.target.kube_version),
        api_versions: &[known, entry.api_versions.clone()].concat(),
        version: inputs.chart.version,
        generated: &inputs.chart.generated.out_of(&scope),
        host,
        with_crds: entry.include_crds && !inputs.chart.skip_crds,
        sees_crds: false,
    };
    // `sources` keeps a copy of the chart's texts for each entry that uses the chart.
    let texts = files.iter().filter(|(path, _)| path.contains("templates/") || path.ends_with(".yaml"));
    Budget::current().allocate(texts.map(|(_, content)| content.len()).sum())?;
    let output = pkg_helm::render(sources, &Chart::load(sources, files)?, &input)?;
    all.warnings.extend(output.warnings);
    all.generated.get_or_insert_default().extend(output.generated.into_scope(&scope));

    let is_skipped = |object: &Node| entry.skip_hooks && is_hook(object) || entry.skip_tests && is_test(object);
    Ok(output.crds.into_iter().chain(output.documents).filter(|object| !is_skipped(object)).collect())
}

fn is_test(object: &Node) -> bool {
    let events = object["metadata"]["annotations"]["helm.sh/hook"].text().to_lowercase();
    events.split(',').any(|event| matches!(event.trim(), "test" | "test-success"))
}
