//! Renders the next revision of a chart so that it differs from the last only if something was changed.
//!
//! A chart may call `randAlphaNum` or `now`, or print `.Release.Revision`. So it is first rendered as it was last time.
//! Only if that gives other objects is it rendered as the next revision, with just the generated values that must last.

use std::sync::Arc;

use futures::{FutureExt, TryFutureExt};
use pkg_deploy::{Cluster, PackageInfo, ReadError};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Catalog, Manifest};
use pkg_render::{Generated, GeneratedKind, Inputs, Notes, Package, Rendered};
use pkg_resource::ObjectId;
use serde::{Deserialize, Serialize};

use crate::passwords::{self, Before, Draw, Pin};
use crate::render::{manifest_of, run};
use crate::standing::{Details, Standing};
use crate::witness::{Answer, Witness};

/// What a revision's charts saw besides their values. It is stored in release records.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Circumstances {
    revision: u32,
    is_upgrade: bool,
    generated: Generated,
    lookups: Vec<Answer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pins: Vec<Pin>,
}

impl Circumstances {
    /// What is known of the passwords that the render generated.
    pub(crate) fn passwords(&self) -> (&Generated, &[Pin], Vec<&ObjectId>) {
        (&self.generated, &self.pins, self.lookups.iter().map(|answer| &answer.id).collect())
    }

    /// Gives a manifest that was rendered in these circumstances the values that are pinned.
    pub(crate) fn pin(&self, manifest: &mut Manifest) {
        passwords::apply_pins(manifest, &mut self.pins.clone());
    }

    /// Makes a render see the same again. `manifest` is what it gave then.
    pub(crate) fn restore(self, inputs: &mut Inputs, manifest: &Manifest) -> Option<Arc<Witness>> {
        (inputs.target.revision, inputs.target.is_upgrade) = (self.revision, self.is_upgrade);
        inputs.chart.generated = self.generated;
        let witness = Witness::new(inputs.chart.host.take()?, self.lookups, manifest);
        inputs.chart.host = Some(witness.clone());
        Some(witness)
    }
}

pub(crate) struct Settled {
    /// Its warnings include those about the manifest.
    pub(crate) rendered: Rendered,
    pub(crate) manifest: Manifest,
    /// `None` if no source is a chart.
    pub(crate) circumstances: Option<Circumstances>,
}

impl Settled {
    fn draw(&self) -> Draw {
        let Circumstances { generated, pins, .. } = self.circumstances.clone().unwrap_or_default();
        Draw { manifest: self.manifest.clone(), generated, pins }
    }
}

pub(crate) struct Settler<'a> {
    pub(crate) sources: &'a Arc<Sources>,
    pub(crate) cluster: &'a Cluster,
    pub(crate) standing: &'a Standing,
    pub(crate) catalog: &'a Catalog,
    pub(crate) package: &'a Package,
    pub(crate) info: &'a PackageInfo,
    /// For the next revision.
    pub(crate) inputs: Inputs,
}

impl Settler<'_> {
    pub(crate) async fn settle(&self, regenerate: bool) -> Result<Settled, Diagnostic> {
        let last = self.standing.details.circumstances.as_ref().filter(|_| !regenerate);
        let Standing { record, content, .. } = self.standing;
        let (cluster, release, manifest) = (self.cluster, &record.release, &content.manifest);
        let (generated, pins) = last.map(|last| (last.generated.lasting(), last.pins.clone())).unwrap_or_default();
        let has_rotated = passwords::has_rotated(cluster, manifest, &generated).await?;
        if let Some(last) = last.filter(|_| !has_rotated)
            && let Some(unchanged) = self.unchanged(last).await
        {
            return Ok(unchanged);
        }
        let mut settled = self.render_next(generated.clone(), pins.clone()).await?;
        let Some(now) = settled.circumstances.as_ref().filter(|_| !regenerate) else { return Ok(settled) };
        if let Some(recalled) = self.recall(&now.generated, &generated).await? {
            settled = self.render_next(recalled, pins.clone()).await?;
        }
        let before = Before { cluster, release, manifest, generated: &generated, pins: &pins, has_rotated };
        let render = |generated, pins| self.render_next(generated, pins).map_ok(|settled| settled.draw()).boxed();
        if let Some((generated, pins)) = passwords::keep(&before, &settled.draw(), &render).await? {
            settled = self.render_next(generated, pins).await?;
        }
        if last.is_none() {
            let draw = settled.draw();
            let looks_up = settled.circumstances.as_ref().is_some_and(|it| !it.lookups.is_empty());
            let checksums = passwords::pin_checksums(manifest, &draw, looks_up, &render).await?;
            if !checksums.is_empty() {
                settled = self.render_next(draw.generated, [draw.pins, checksums].concat()).await?;
            }
        }
        Ok(settled)
    }

    /// `now`, with the passwords that the `last` revision lacks taken from the newest one that has them: a feature was
    /// switched off, or rolled back, and its data may still be there. `None` if no revision has any.
    async fn recall(&self, now: &Generated, last: &Generated) -> Result<Option<Generated>, Diagnostic> {
        let calls = now.of_kind(GeneratedKind::Password).map(|it| it.call);
        let mut new: Vec<&str> = calls.filter(|call| last.parts(call).is_none()).collect();
        let (record, mut recalled) = (&self.standing.record, now.clone());
        for revision in record.revisions.iter().rev() {
            if new.is_empty() {
                break;
            }
            let then = match record.content(self.cluster, revision).await {
                Err(ReadError::Damaged(_)) => continue,
                content => Details::of(&content?)?.circumstances.unwrap_or_default(),
            };
            new.retain(|call| !recalled.take_from(&then.generated, call));
        }
        Ok((recalled != *now).then_some(recalled))
    }

    async fn render_next(&self, generated: Generated, pins: Vec<Pin>) -> Result<Settled, Diagnostic> {
        let pkg_render::Target { revision, is_upgrade, .. } = self.inputs.target;
        self.render(Circumstances { revision, is_upgrade, generated, lookups: Vec::new(), pins }).await
    }

    async fn unchanged(&self, last: &Circumstances) -> Option<Settled> {
        let Standing { record, content, details, .. } = self.standing;
        // An error here may be due to the old circumstances. If it is not, it comes again.
        let repeat = async |then| self.render(then).await.ok().filter(|settled| settled.manifest == content.manifest);
        let mut settled = repeat(last.clone()).await?;
        let is_upgrade = self.inputs.target.is_upgrade;
        if record.latest()?.package == *self.info
            && settled.rendered.values == details.values
            && (is_upgrade || !last.is_upgrade)
        {
            // Notes may print what a lookup finds.
            let masked = |text: &String| details.masked_notes.as_ref().unwrap_or(text).clone();
            settled.rendered.notes = details.notes.as_ref().map(|it| Notes { text: it.clone(), masked: masked(it) });
            settled.circumstances = Some(last.clone());
        } else if is_upgrade != last.is_upgrade || !last.lookups.is_empty() {
            // What was changed may show only under `if .Release.IsUpgrade`, or once a lookup finds something.
            settled = repeat(Circumstances { is_upgrade, lookups: Vec::new(), ..last.clone() }).await?;
        }
        // A template may now look up what it once generated.
        settled.circumstances.as_mut()?.generated = last.generated.clone();
        Some(settled)
    }

    async fn render(&self, then: Circumstances) -> Result<Settled, Diagnostic> {
        let mut inputs = self.inputs.clone();
        let (revision, is_upgrade, mut pins) = (then.revision, then.is_upgrade, then.pins.clone());
        let witness = then.restore(&mut inputs, &self.standing.content.manifest);
        let mut rendered = run(self.sources, self.package.clone(), inputs).await?;
        let mut warnings = std::mem::take(&mut rendered.warnings);
        let mut manifest = manifest_of(&rendered, &self.standing.record.release, Some(self.catalog), &mut warnings)?;
        rendered.warnings = warnings;
        passwords::apply_pins(&mut manifest, &mut pins);
        let lookups = witness.map(|witness| witness.answers_about(&manifest)).unwrap_or_default();
        let circumstances = rendered.generated.clone().map(|generated| Circumstances {
            revision,
            is_upgrade,
            generated,
            lookups,
            pins,
        });
        Ok(Settled { rendered, manifest, circumstances })
    }
}
