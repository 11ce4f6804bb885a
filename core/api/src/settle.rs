//! Renders the next revision of a chart so that it differs from the last only if something was changed.
//!
//! A chart may call `randAlphaNum` or `now`, or print `.Release.Revision`. So it is first rendered as it was last time.
//! Only if that gives other objects is it rendered as the next revision, with just the generated values that must last.

use std::sync::Arc;

use pkg_deploy::PackageInfo;
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Catalog, Manifest};
use pkg_render::{Generated, Inputs, Package, Rendered};
use serde::{Deserialize, Serialize};

use crate::goal::Standing;
use crate::render::{manifest_of, run};
use crate::witness::{Answer, Witness};

/// What a revision's charts saw besides their values. It is stored in release records.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Circumstances {
    revision: u32,
    is_upgrade: bool,
    generated: Generated,
    lookups: Vec<Answer>,
}

impl Circumstances {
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

pub(crate) struct Settler<'a> {
    pub(crate) sources: &'a Arc<Sources>,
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
        if let Some(last) = last
            && let Some(unchanged) = self.unchanged(last).await
        {
            return Ok(unchanged);
        }
        let generated = last.map(|last| last.generated.lasting()).unwrap_or_default();
        let target = &self.inputs.target;
        self.render(Circumstances {
            revision: target.revision,
            is_upgrade: target.is_upgrade,
            generated,
            lookups: Vec::new(),
        })
        .await
    }

    async fn unchanged(&self, last: &Circumstances) -> Option<Settled> {
        let Standing { record, content, details } = self.standing;
        // An error here may be due to the old circumstances. If it is not, it comes again.
        let repeat = async |then| self.render(then).await.ok().filter(|settled| settled.manifest == content.manifest);
        let mut settled = repeat(last.clone()).await?;
        let is_upgrade = self.inputs.target.is_upgrade;
        if record.latest()?.package == *self.info
            && settled.rendered.values == details.values
            && (is_upgrade || !last.is_upgrade)
        {
            // Notes may print what a lookup finds.
            settled.rendered.notes = details.notes.clone();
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
        let (revision, is_upgrade) = (then.revision, then.is_upgrade);
        let witness = then.restore(&mut inputs, &self.standing.content.manifest);
        let mut rendered = run(self.sources, self.package.clone(), inputs).await?;
        let mut warnings = std::mem::take(&mut rendered.warnings);
        let manifest = manifest_of(&rendered, &self.standing.record.release, Some(self.catalog), &mut warnings)?;
        rendered.warnings = warnings;
        let lookups = witness.map(|witness| witness.answers_about(&manifest)).unwrap_or_default();
        let circumstances =
            rendered.generated.clone().map(|generated| Circumstances { revision, is_upgrade, generated, lookups });
        Ok(Settled { rendered, manifest, circumstances })
    }
}
