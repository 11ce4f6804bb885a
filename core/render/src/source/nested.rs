//! Renders a source as a package of its own, with its own values, schema, overlays and generated passwords.

use pkg_document::{Diagnostic, Node};

use super::{Job, Output};
use crate::overlay::Overlayer;
use crate::values::ValuesSchema;
use crate::{Inputs, ListedSource, Package, carvel, misplaced};

/// `job` has the enclosing package's values, and `lowest` the defaults that lie below those.
pub(super) fn render(
    job: &Job<'_>,
    listed: &ListedSource,
    package: &Package,
    lowest: &Node,
) -> Result<Output, Diagnostic> {
    let scope = scope(listed, package);
    // A profile and the user's overlays are the outermost package's, and its values arrive as layers.
    let mut inputs =
        Inputs { profile: None, old_defaults: None, values: Vec::new(), overlays: Vec::new(), ..job.inputs.clone() };
    inputs.chart.generated = inputs.chart.generated.out_of(&scope);
    let values = match &listed.name {
        Some(name) => {
            inputs.target.name = format!("{}-{name}", job.target.name);
            job.values.for_named(job.sources, package, name, lowest)?
        }
        None => job.values.for_unnamed(job.sources, package)?,
    };
    let inner = Job { values: &values, inputs: &inputs, target: &inputs.target, is_nested: true, ..*job };
    let mut output = run_stages(&inner, package).map_err(|error| {
        let error = misplaced::with_misplaced_values(error, package);
        error.context(format_args!("source `{}`", listed.label())).or_at(listed.origin)
    })?;
    output.generated = output.generated.map(|generated| generated.into_scope(&scope));
    output.warnings.splice(..0, misplaced::ignored(package).into_iter().chain(values.warnings));
    Ok(output)
}

/// A named source that is switched off keeps its passwords, since its data may still be there when it comes back.
pub(super) fn switched_off(job: &Job<'_>, listed: &ListedSource, package: &Package) -> Output {
    let scope = scope(listed, package);
    let kept = job.inputs.chart.generated.out_of(&scope).lasting().into_scope(&scope);
    Output {
        generated: Some(kept).filter(|kept| !kept.is_empty()),
        switched_off: vec![job.exempt.values_path.clone()],
        ..Output::default()
    }
}

/// What sets a source's generated values apart. Records store it, and it does not depend on the order of the sources.
fn scope(listed: &ListedSource, package: &Package) -> String {
    match &listed.name {
        Some(name) => format!("source {name}: "),
        None => format!("package {}: ", package.metadata().name.as_deref().unwrap_or_default()),
    }
}

fn run_stages(job: &Job<'_>, package: &Package) -> Result<Output, Diagnostic> {
    let (sources, files) = (job.sources, package.files());
    let Some(manifest) = package.manifest() else {
        return Ok(carvel::run(job, package)?.0);
    };
    manifest.check_kube_version(&job.target.kube_version)?;
    let schema = ValuesSchema::read(sources, files)?;
    let check =
        |values: &Node| schema.as_ref().map_or(Ok(()), |schema| schema.check(sources, package, values, job.exempt));
    if !job.values.is_computed() {
        check(&job.values.merged)?;
    }
    let (mut output, _) = carvel::run(job, package)?;
    if job.values.is_computed() {
        check(&output.values)?;
    }
    let documents = std::mem::take(&mut output.documents);
    let mut overlayer = Overlayer::new(sources, documents, &output.values, job.target, &job.inputs.crds);
    overlayer.apply_directory(&files.subdirectory("overlays"))?;
    let (documents, effects, warnings) = overlayer.finish();
    output.documents = carvel::pin_images(sources, files, documents, &mut Vec::new())?;
    output.effects.extend(effects);
    output.warnings.extend(warnings);
    Ok(output)
}
