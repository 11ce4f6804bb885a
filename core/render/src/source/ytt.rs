//! Runs ytt templates and overlays. Nothing else in this crate calls the ytt renderer.

use pkg_document::{Diagnostic, FileSet, Node, Source, Sources};
pub(crate) use pkg_ytt::check_syntax;
use pkg_ytt::{Input, OverlayFile, Release, Values};

use super::{Job, Output};
use crate::values::Step;
use crate::{Target, ValueInfo};

fn layer(step: &Step) -> Values {
    match step {
        Step::Plain(node) => Values::Plain(node.clone()),
        Step::Computed { name, text } => Values::Overlay { name: name.clone(), text: text.clone() },
    }
}

pub(super) fn render(job: &Job<'_>, files: &FileSet) -> Result<Output, Diagnostic> {
    let values: Vec<Values> = job.values.steps.iter().map(layer).collect();
    let release = release(job.target);
    let defaults = job.values.defaults.clone();
    let input = Input { files, extra: &[], defaults, values: &values, release: &release, strict: job.strict };
    let output = pkg_ytt::render(job.sources, &input)?;
    Ok(Output { documents: output.documents, values: output.values, warnings: output.warnings, ..Output::default() })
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

pub(crate) struct Overlaid {
    pub(crate) documents: Vec<Node>,
    /// The file's documents that have no overlay annotation, evaluated.
    pub(crate) patches: Vec<Node>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// Applies the file at `path`, which may load the others in `files`.
pub(crate) fn overlay(
    sources: &Sources,
    files: &FileSet,
    path: &str,
    documents: Vec<Node>,
    values: &Node,
    target: &Target,
) -> Result<Overlaid, Diagnostic> {
    let name = files.display(path);
    let text = Source::decode(&name, files.get(path).map_or(&[][..], |bytes| &bytes[..]))?;
    let file = OverlayFile { name: &name, text, siblings: Some(files) };
    let overlaid = pkg_ytt::overlay(sources, &file, documents, values, &release(target))?;
    Ok(Overlaid { documents: overlaid.documents, patches: overlaid.plain, warnings: overlaid.warnings })
}

pub(crate) fn describe(
    sources: &Sources,
    files: &FileSet,
    defaults: Option<Node>,
    strict: bool,
) -> Result<Vec<ValueInfo>, Diagnostic> {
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
