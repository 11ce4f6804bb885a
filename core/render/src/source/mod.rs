//! Runs each source of a package with the renderer for its kind. Each renderer has one module here.

mod composition;
pub(crate) mod helm;
pub(crate) mod kcl;
pub(crate) mod kustomize;
mod nested;
mod overlap;
pub(crate) mod ytt;

use pkg_document::{Budget, Diagnostic, FileSet, Node, Sources};

use crate::validate::Size;
use crate::values::{Exemptions, Layered, fill, merge};
use crate::{Generated, Inputs, Kind, Notes, OverlayEffect, Package, Target};
use composition::Composition;

/// What every source of one render is given.
pub(crate) struct Job<'a> {
    pub(crate) sources: &'a Sources,
    pub(crate) values: &'a Layered,
    pub(crate) inputs: &'a Inputs,
    pub(crate) target: &'a Target,
    /// Whether the package is in our own format, where renderers refuse the mistakes that their own tools accept.
    pub(crate) strict: bool,
    /// Whether the package is a source of another.
    pub(crate) is_nested: bool,
    pub(crate) exempt: &'a Exemptions,
}

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) documents: Vec<Node>,
    /// The values as the renderer settled them.
    pub(crate) values: Node,
    pub(crate) made: Vec<pkg_helm::Made>,
    pub(crate) notes: Option<Notes>,
    pub(crate) generated: Option<Generated>,
    /// Those of the overlays of nested packages.
    pub(crate) effects: Vec<OverlayEffect>,
    /// The paths of the values of the named sources that were not rendered.
    pub(crate) switched_off: Vec<String>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Output {
    /// Adds all of another source's output but its values.
    fn append(&mut self, other: Output) {
        self.documents.extend(other.documents);
        self.warnings.extend(other.warnings);
        self.made.extend(other.made);
        self.effects.extend(other.effects);
        self.switched_off.extend(other.switched_off);
        self.notes = self.notes.take().into_iter().chain(other.notes).reduce(|first, next| Notes {
            text: format!("{}\n{}", first.text, next.text),
            masked: format!("{}\n{}", first.masked, next.masked),
        });
        if let Some(generated) = other.generated {
            self.generated.get_or_insert_default().extend(generated);
        }
    }
}

pub(crate) fn run(job: &Job<'_>, package: &Package) -> Result<Output, Diagnostic> {
    let mut all = Output { values: kustomize::values_for_overlays(job, package)?, ..Output::default() };
    let (parts, composition) = (package.parts(), Composition::new(job, package)?);
    let name_of = |index: usize| package.sources().get(index).and_then(|source| source.listed.name.as_deref());
    let mut outputs: Vec<Output> = parts.iter().map(|_| Output::default()).collect();
    let (mut size, budget) = (Size::default(), Budget::current());
    let mut run_part = |index: usize, values: &Layered| {
        let output = composition.run(index, &parts, values)?;
        size.add(&output.documents)?;
        // Objects that a template computed were never parsed, but they stay in memory while the next source runs.
        budget.allocate(size.bytes().saturating_sub(budget.allocated()))?;
        Ok::<_, Diagnostic>(output)
    };

    // Named sources run first, so that the others can read the values that those settle on.
    let mut named = Node::empty_map();
    for (index, name) in (0..parts.len()).filter_map(|index| Some((index, name_of(index)?))) {
        outputs[index] = run_part(index, job.values)?;
        if !outputs[index].values.is_null() {
            named.set(&[name], std::mem::take(&mut outputs[index].values));
        }
    }
    let values = composition.with_defaults_of(&named);
    for index in (0..parts.len()).filter(|index| name_of(*index).is_none()) {
        outputs[index] = run_part(index, values.as_ref().unwrap_or(job.values))?;
    }

    let is_composite = package.manifest().is_some_and(|manifest| manifest.is_composite());
    if is_composite && !job.inputs.raw {
        overlap::resolve(job, package.sources(), &mut outputs)?;
    }
    for output in outputs {
        if !output.values.is_null() {
            merge(job.sources, &mut all.values, &output.values);
        }
        all.append(output);
    }
    if is_composite {
        fill(&mut all.values, &job.values.merged);
        for (name, settled) in named.fields() {
            let mut settled = settled.clone();
            fill(&mut settled, &all.values[name]);
            all.values.set(&[name], settled);
        }
    }
    Ok(all)
}

/// Runs a source that is not a package of its own.
fn run_one(job: &Job<'_>, package: &Package, files: &FileSet) -> Result<Output, Diagnostic> {
    match Kind::of(files) {
        Kind::Ytt => ytt::render(job, files),
        Kind::Helm => helm::render(job, files, package.parsed_chart(job.sources, files)),
        Kind::Kustomize => kustomize::render(job, files, package.surroundings.as_deref()),
        Kind::Kcl => kcl::render(job, files),
        Kind::Package => {
            let message = format!("{} holds a package.yaml, and no package.yaml lists it as a source", files.label());
            Err(Diagnostic::error(message))
        }
    }
}
