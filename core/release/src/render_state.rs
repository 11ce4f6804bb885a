//! What a revision's charts saw besides their values, so that a render can see the same again.

use std::sync::Arc;

use pkg_plan::Manifest;
use pkg_render::{Generated, Inputs};
use pkg_resource::ObjectId;
use serde::{Deserialize, Serialize};

use crate::lookup_recorder::{Answer, LookupRecorder};
use crate::passwords;
use crate::passwords::Pin;

/// It is stored in release records.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RenderState {
    pub(crate) revision: u32,
    pub(crate) is_upgrade: bool,
    pub(crate) generated: Generated,
    pub(crate) lookups: Vec<Answer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) pins: Vec<Pin>,
}

impl RenderState {
    /// What is known of the passwords that the render generated.
    pub(crate) fn passwords(&self) -> (&Generated, &[Pin], Vec<&ObjectId>) {
        (&self.generated, &self.pins, self.lookups.iter().map(|answer| &answer.id).collect())
    }

    /// Gives a manifest that was rendered in this state the values that are pinned.
    pub(crate) fn pin(&self, manifest: &mut Manifest) {
        passwords::apply_pins(manifest, &mut self.pins.clone());
    }

    /// Makes a render see the same again. `manifest` is what it gave then.
    pub(crate) fn restore(self, inputs: &mut Inputs, manifest: &Manifest) -> Option<Arc<LookupRecorder>> {
        (inputs.target.revision, inputs.target.is_upgrade) = (self.revision, self.is_upgrade);
        inputs.chart.generated = self.generated;
        let recorder = LookupRecorder::new(inputs.chart.host.take()?, self.lookups, manifest);
        inputs.chart.host = Some(recorder.clone());
        Some(recorder)
    }
}
