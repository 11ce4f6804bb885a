//! Runs each source of a package with the renderer for its kind. Each renderer has one module here.

pub(crate) mod helm;
pub(crate) mod kcl;
pub(crate) mod kustomize;
pub(crate) mod ytt;

use pkg_document::{Budget, Diagnostic, FileSet, Node, Sources};

use crate::validate::Size;
use crate::values::{Layered, merge};
use crate::{Generated, Inputs, Kind, Notes, Package, Target};

/// What every source of one render is given.
pub(crate) struct Job<'a> {
    pub(crate) sources: &'a Sources,
    pub(crate) values: &'a Layered,
    pub(crate) inputs: &'a Inputs,
    pub(crate) target: &'a Target,
    /// Whether the package is in our own format, where a renderer lets no slip through.
    pub(crate) strict: bool,
}

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) documents: Vec<Node>,
    /// The values as the renderer settled them.
    pub(crate) values: Node,
    pub(crate) made: Vec<pkg_helm::Made>,
    pub(crate) notes: Option<Notes>,
    pub(crate) generated: Option<Generated>,
    pub(crate) warnings: Vec<Diagnostic>,
}

pub(crate) fn run(job: &Job<'_>, package: &Package) -> Result<Output, Diagnostic> {
    let mut all = Output { values: kustomize::values_for_overlays(job, package)?, ..Output::default() };
    let (mut size, budget) = (Size::default(), Budget::current());
    for files in package.parts() {
        let output = run_one(job, package, &files)?;
        size.add(&output.documents)?;
        // Objects that a template computed were never parsed, but they stay in memory while the next source runs.
        budget.allocate(size.bytes().saturating_sub(budget.allocated()))?;
        all.documents.extend(output.documents);
        all.warnings.extend(output.warnings);
        all.made.extend(output.made);
        all.notes = all.notes.take().into_iter().chain(output.notes).reduce(|first, next| Notes {
            text: format!("{}\n{}", first.text, next.text),
            masked: format!("{}\n{}", first.masked, next.masked),
        });
        if let Some(generated) = output.generated {
            all.generated.get_or_insert_default().extend(generated);
        }
        if !output.values.is_null() {
            merge(job.sources, &mut all.values, &output.values);
        }
    }
    Ok(all)
}

fn run_one(job: &Job<'_>, package: &Package, files: &FileSet) -> Result<Output, Diagnostic> {
    match Kind::of(files) {
        Kind::Ytt => ytt::render(job, files),
        Kind::Helm => helm::render(job, files, package.parsed_chart(job.sources, files)),
        Kind::Kustomize => kustomize::render(job, files, package.surroundings.as_deref()),
        Kind::Kcl => kcl::render(job, files),
        Kind::Package => {
            let message = format!("{} is a package within a package, which this pkg cannot render", files.label());
            Err(Diagnostic::error(message).note("it holds a package.yaml"))
        }
    }
}
