//! Renders the next revision of a chart so that it differs from the last only if something was changed.
//!
//! A chart may call `randAlphaNum` or `now`, or print `.Release.Revision`. So it is first rendered as it was last time.
//! Only if that gives other objects is it rendered as the next revision, with just the generated values that must last.

use std::sync::Arc;

use futures::{FutureExt, TryFutureExt};
use pkg_document::{Diagnostic, Sources};
use pkg_pipeline::manifest_of;
use pkg_plan::{Discovery, Manifest};
use pkg_render::{Generated, GeneratedKind, Inputs, Notes, Package, Rendered};
use pkg_report::PackageVersion;

use crate::current::{CurrentRelease, Details, intact_content};
use crate::passwords::{self, Before, Draw, Pin};
use crate::render_state::RenderState;
use crate::session::Session;

pub(crate) struct RenderedRevision {
    /// Its warnings include those about the manifest.
    pub(crate) rendered: Rendered,
    pub(crate) manifest: Manifest,
    /// `None` if no source is a chart.
    pub(crate) render_state: Option<RenderState>,
}

impl RenderedRevision {
    fn draw(&self) -> Draw {
        let RenderState { generated, pins, .. } = self.render_state.clone().unwrap_or_default();
        Draw { manifest: self.manifest.clone(), generated, pins }
    }
}

pub(crate) struct StableRender<'a> {
    pub(crate) sources: &'a Arc<Sources>,
    pub(crate) session: &'a Session,
    pub(crate) current: &'a CurrentRelease,
    pub(crate) catalog: &'a Discovery,
    pub(crate) package: &'a Package,
    pub(crate) info: &'a PackageVersion,
    /// For the next revision.
    pub(crate) inputs: Inputs,
}

impl StableRender<'_> {
    pub(crate) async fn settle(&self, regenerate: bool) -> Result<RenderedRevision, Diagnostic> {
        let last = self.current.details.render_state.as_ref().filter(|_| !regenerate);
        let CurrentRelease { record, content, .. } = self.current;
        let (cluster, release, manifest) = (&self.session.cluster, &record.release, &content.manifest);
        let (generated, pins) = last.map(|last| (last.generated.lasting(), last.pins.clone())).unwrap_or_default();
        let has_rotated = passwords::has_rotated(cluster, manifest, &generated).await?;
        if let Some(last) = last.filter(|_| !has_rotated)
            && let Some(unchanged) = self.unchanged(last).await
        {
            return Ok(unchanged);
        }
        let mut settled = self.render_next(generated.clone(), pins.clone()).await?;
        let Some(now) = settled.render_state.as_ref().filter(|_| !regenerate) else { return Ok(settled) };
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
            let looks_up = settled.render_state.as_ref().is_some_and(|it| !it.lookups.is_empty());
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
        let (record, mut recalled) = (&self.current.record, now.clone());
        for revision in record.revisions.iter().rev() {
            if new.is_empty() {
                break;
            }
            let Some(content) = intact_content(&self.session.cluster, record, revision).await? else { continue };
            let then = Details::of(&content)?.render_state.unwrap_or_default();
            new.retain(|call| !recalled.take_from(&then.generated, call));
        }
        Ok((recalled != *now).then_some(recalled))
    }

    async fn render_next(&self, generated: Generated, pins: Vec<Pin>) -> Result<RenderedRevision, Diagnostic> {
        let pkg_render::Target { revision, is_upgrade, .. } = self.inputs.target;
        self.render(RenderState { revision, is_upgrade, generated, lookups: Vec::new(), pins }).await
    }

    async fn unchanged(&self, last: &RenderState) -> Option<RenderedRevision> {
        let CurrentRelease { record, content, details, .. } = self.current;
        // An error here may be due to the old state, so it is ignored. Any other comes up again in the next render.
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
            settled.render_state = Some(last.clone());
        } else if is_upgrade != last.is_upgrade || !last.lookups.is_empty() {
            // What was changed may show only under `if .Release.IsUpgrade`, or once a lookup finds something.
            settled = repeat(RenderState { is_upgrade, lookups: Vec::new(), ..last.clone() }).await?;
        }
        // A template may now look up what it once generated.
        settled.render_state.as_mut()?.generated = last.generated.clone();
        Some(settled)
    }

    async fn render(&self, then: RenderState) -> Result<RenderedRevision, Diagnostic> {
        let mut inputs = self.inputs.clone();
        let (revision, is_upgrade, mut pins) = (then.revision, then.is_upgrade, then.pins.clone());
        let recorder = then.restore(&mut inputs, &self.current.content.manifest);
        let slot = self.session.render_slots.acquire().await;
        let mut rendered = self.session.fetcher.renderer.render(self.sources, self.package.clone(), inputs).await?;
        drop(slot);
        let mut warnings = std::mem::take(&mut rendered.warnings);
        let mut manifest = manifest_of(&rendered, &self.current.record.release, Some(self.catalog), &mut warnings)?;
        rendered.warnings = warnings;
        passwords::apply_pins(&mut manifest, &mut pins);
        let lookups = recorder.map(|recorder| recorder.answers_about(&manifest)).unwrap_or_default();
        let render_state =
            rendered.generated.clone().map(|generated| RenderState { revision, is_upgrade, generated, lookups, pins });
        Ok(RenderedRevision { rendered, manifest, render_state })
    }
}
