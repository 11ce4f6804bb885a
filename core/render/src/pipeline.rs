//! The stages of a render, in order.

use std::collections::HashSet;

use pkg_document::{Budget, Diagnostic, ErrorKind, Node, Origin, Sources};
use pkg_resource::{Resource, flatten_lists};
use serde::{Deserialize, Serialize};

use crate::overlay::Overlayer;
use crate::source::{self, Job};
use crate::values::{Exemptions, Layered, Usage, ValuesSchema, check_ciphertext, unmentioned};
use crate::{Generated, Inputs, Kind, Notes, OverlayEffect, Package, stale, validate};

#[derive(Default, Serialize, Deserialize)]
pub struct Rendered {
    /// After overlays. Unless the render was raw, lists are flattened and each is a Kubernetes object.
    pub documents: Vec<Node>,
    /// kapp's `Config` documents, which are no objects. A raw render leaves them among the documents.
    pub kapp_config: Vec<Node>,
    /// What the templates saw.
    pub values: Node,
    /// The given layers merged, without the package's defaults and profile.
    pub user_values: Node,
    /// Where the values that templates and overlays read were written.
    pub read: HashSet<Origin>,
    /// One for each overlay, in the order in which they ran.
    pub effects: Vec<OverlayEffect>,
    /// Which of a chart's templates made each of its documents.
    pub made: Vec<pkg_helm::Made>,
    pub notes: Option<Notes>,
    /// What the charts' random and clock functions gave. `None` if no source is a chart.
    pub generated: Option<Generated>,
    pub warnings: Vec<Diagnostic>,
}

impl Rendered {
    /// The documents as objects, no two but hooks with one identity. An absent namespace counts as `namespace`, but stays absent.
    pub fn resources(&self, namespace: &str) -> Result<Vec<Resource>, Diagnostic> {
        validate::resources(&self.documents, namespace)
    }
}

pub fn render(sources: &Sources, package: &Package, inputs: &Inputs) -> Result<Rendered, Diagnostic> {
    let again = |first: Rendered| {
        if inputs.shows_secrets || !crate::secrecy::discover(sources, &first) {
            return Ok(first);
        }
        let mut inputs = inputs.clone();
        inputs.chart.generated = first.generated.clone().unwrap_or_default();
        drop(first);
        run(sources, package, &inputs)
    };
    run(sources, package, inputs)
        .and_then(again)
        .map_err(|error| stale::with_overlays(error, sources, package, inputs))
        .map_err(|error| crate::misplaced::with_misplaced_values(error, package))
}

pub(crate) fn run(sources: &Sources, package: &Package, inputs: &Inputs) -> Result<Rendered, Diagnostic> {
    Budget::new().enter(|| run_stages(sources, package, inputs))
}

fn run_stages(sources: &Sources, package: &Package, inputs: &Inputs) -> Result<Rendered, Diagnostic> {
    if let Some(manifest) = package.manifest() {
        manifest.check_kube_version(&inputs.target.kube_version)?;
    }
    crate::misplaced::check_overlays(package, &inputs.overlays)?;
    let profile = inputs.profile.as_deref().map(|name| package.profile(name)).transpose()?;
    let layered = Layered::new(sources, package, profile.as_ref(), inputs)?;
    let is_ours = package.kind() == Kind::Package;
    let schema = if is_ours { ValuesSchema::read(sources, package.files())? } else { None };

    // A wrong value is best reported before a template trips over it, but computed values are known only after.
    let exempt = &Exemptions::default();
    let check = |values: &Node| schema.as_ref().map_or(Ok(()), |schema| schema.check(sources, package, values, exempt));
    if !layered.is_computed() {
        check(&layered.merged)?;
    }
    let job =
        Job { sources, values: &layered, inputs, target: &inputs.target, strict: is_ours, is_nested: false, exempt };
    let (mut output, attached) = crate::carvel::run(&job, package)?;
    if layered.is_computed() {
        check(&output.values)?;
    }
    if !inputs.raw {
        check_ciphertext(&output.values)?;
    }

    if let Some(change) = &inputs.post_render {
        output.documents = change(sources, output.documents, &mut output.warnings)?;
    }

    let mut overlayer = Overlayer::new(sources, output.documents, &output.values, &inputs.target, &inputs.crds);
    for files in is_ours.then(|| package.files()).into_iter().chain(profile.as_ref()) {
        overlayer.apply_directory(&files.subdirectory("overlays"))?;
    }
    let applied = stale::apply_all(&mut overlayer, &inputs.overlays);
    let read = sources.take_read();
    let usage = || Usage::new(sources, package, &output.switched_off, &read, &inputs.values);
    let mut unread = usage().warnings(&layered.user, &output.values);
    // Reused values take the place of the package's own, which then are all unread.
    if inputs.old_defaults.is_none() {
        unread.extend(usage().warnings_for_own(package, profile.as_ref(), &layered, &output.values));
    }
    unread.extend(unmentioned(package, &layered.own));
    if let Err(error) = applied {
        let idle = overlayer.warnings.into_iter().filter(|warning| warning.kind() == ErrorKind::NoEffect);
        return Err(idle.chain(unread).fold(error, Diagnostic::and));
    }
    let (mut documents, effects, overlay_warnings) = overlayer.finish();
    if is_ours {
        // The package's overlays and profiles may bring in images that its lock knows.
        documents = crate::carvel::pin_images(sources, package.files(), documents, &mut Vec::new())?;
    }
    let mut kapp_config = Vec::new();
    if !inputs.raw {
        let is_config =
            |it: &Node| it["apiVersion"].text().starts_with("kapp.k14s.io/") && it["kind"].text() == "Config";
        (kapp_config, documents) = flatten_lists(documents).into_iter().partition(is_config);
        if output.generated.is_some() {
            documents.iter_mut().for_each(|it| source::helm::name_hook(it, inputs.target.revision));
        }
        validate::resources(&documents, &inputs.target.namespace)?;
    }
    let (effects, user_values) =
        attached.join(sources, output.effects.into_iter().chain(effects).collect(), layered.user);
    let ignored = crate::misplaced::ignored(package);
    let warnings = ignored
        .into_iter()
        .chain(layered.warnings)
        .chain(output.warnings)
        .chain(overlay_warnings)
        .chain(unread)
        .collect();
    Ok(Rendered {
        documents,
        kapp_config,
        values: output.values,
        user_values,
        read,
        effects,
        made: output.made,
        notes: output.notes,
        generated: output.generated,
        warnings,
    })
}
