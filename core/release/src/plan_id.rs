//! Tells whether two plans are the same, by the controller's rule.

use crate::{CheckedPlan, Plan};

impl Plan {
    /// Within one process, two plans have the same id if they make the same changes from the same package and values.
    /// What a chart's clock and random functions give does not count.
    pub fn into_id(self) -> String {
        CheckedPlan { plan: self }.id()
    }
}
