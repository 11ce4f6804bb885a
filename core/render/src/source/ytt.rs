//! Runs ytt templates and overlays. Nothing else in this crate calls the ytt renderer.

use pkg_document::{Diagnostic, FileSet, Node, Sources};
use pkg_ytt::{Declared, Input, Release, Values};
pub(crate) use pkg_ytt::{Edit, Overlays, check_syntax};

use super::{Job, Output};
use crate::values::{Exemptions, Step};
use crate::{Target, ValueInfo};

fn layer(step: &Step) -> Values {
    match step {
        Step::Plain(node) => Values::Plain(node.clone()),
        Step::Computed { name, text } => Values::Overlay { name: name.clone(), text: text.clone() },
    }
}

pub(super) fn render(job: &Job<'_>, files: &FileSet) -> Result<Output, Diagnostic> {
    let schema = schema_defaults(job.sources, files, job.target, job.exempt);
    let accepted = |values: &Node| schema.as_ref().map_or_else(|| values.clone(), |it| job.exempt.prune(values, it));
    let accepted_layer =
        |step: &Step| if let Step::Plain(it) = step { Values::Plain(accepted(it)) } else { layer(step) };
    let values: Vec<Values> = job.values.steps.iter().map(accepted_layer).collect();
    let release = release(job.target);
    let defaults = job.values.defaults.as_ref().map(accepted);
    let input = Input { files, extra: &[], defaults, values: &values, release: &release, strict: job.strict };
    let output = pkg_ytt::render(job.sources, &input)?;
    Ok(Output { documents: output.documents, values: output.values, warnings: output.warnings, ..Output::default() })
}

/// What a source's schema and data values files give. `None` if it has neither, or a fault, which its render reports.
pub(super) fn declared(sources: &Sources, files: &FileSet, target: &Target) -> Option<Declared> {
    mentions(files, "@data/values").then(|| pkg_ytt::declared_values(sources, files, &release(target), true).ok())?
}

/// Whether a source may have a schema, as far as its text tells.
pub(super) fn may_have_schema(files: &FileSet) -> bool {
    mentions(files, "@data/values-schema")
}

fn mentions(files: &FileSet, annotation: &str) -> bool {
    files.iter().any(|(_, bytes)| str::from_utf8(bytes).is_ok_and(|text| text.contains(annotation)))
}

/// The defaults of a source's schema, if it has one and some values are exempt from it.
fn schema_defaults(sources: &Sources, files: &FileSet, target: &Target, exempt: &Exemptions) -> Option<Node> {
    let declared = (!exempt.is_empty() && may_have_schema(files)).then(|| declared(sources, files, target))??;
    declared.has_schema.then_some(declared.values)
}

/// A step of a Carvel App: `ytt` with each set as a `-f`. If `takes_values`, the job's values lie over its own.
pub(crate) fn render_step(
    job: &Job<'_>,
    sets: &[FileSet],
    own_values: &[Node],
    takes_values: bool,
    ignore_unknown_comments: bool,
) -> Result<Output, Diagnostic> {
    let (files, extra) = sets.split_first().ok_or_else(|| Diagnostic::error("the ytt step has no files"))?;
    let given = job.values.steps.iter().filter(|_| takes_values).map(layer);
    let values: Vec<Values> = own_values.iter().cloned().map(Values::Plain).chain(given).collect();
    let input = Input { files, extra, defaults: None, values: &values, release: &release(job.target), strict: false };
    let options = pkg_ytt::Options { ignore_unknown_comments, ..pkg_ytt::Options::default() };
    let output = pkg_ytt::render_with(job.sources, &input, options)?;
    Ok(Output { documents: output.documents, values: output.values, warnings: output.warnings, ..Output::default() })
}

/// For the overlays among `files`, which may load the others.
pub(crate) fn overlays<'a>(sources: &'a Sources, files: &FileSet, values: &'a Node, target: &Target) -> Overlays<'a> {
    Overlays::new(sources, files, values, &release(target))
}

pub(crate) fn describe(
    sources: &Sources,
    files: &FileSet,
    defaults: Option<Node>,
    strict: bool,
    exempt: &Exemptions,
) -> Result<Vec<ValueInfo>, Diagnostic> {
    let defaults = match schema_defaults(sources, files, &Target::default(), exempt) {
        Some(schema) => defaults.map(|values| exempt.prune(&values, &schema)),
        None => defaults,
    };
    let release = release(&Target::default());
    let input = Input { files, extra: &[], defaults, values: &[], release: &release, strict };
    let described = pkg_ytt::describe_values(sources, &input)?.into_iter().map(|info| ValueInfo {
        path: info.path,
        type_name: info.type_name,
        default: info.default.to_serde().unwrap_or_default(),
        description: info.description,
    });
    Ok(described.collect())
}

fn release(target: &Target) -> Release {
    Release {
        name: target.name.clone(),
        namespace: target.namespace.clone(),
        kube_version: target.kube_version.clone(),
        api_versions: target.api_versions.clone(),
    }
}
