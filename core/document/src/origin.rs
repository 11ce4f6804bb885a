//! Where a node came from.

use serde::{Deserialize, Serialize};

/// A position in a source, or a [`Step`] that derives a node from others. Only the [`Sources`](crate::Sources) that
/// issued it can read it.
///
/// All sources of a run share one address space, so a plain position needs no table entry. One bit says whether
/// the node is [secret](crate::Secrets).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Origin(pub(crate) u32);

impl Origin {
    /// The origin of what has none, such as an object read from the cluster.
    pub const NONE: Origin = Origin(0);

    /// Origins from this number on index the table of steps.
    pub(crate) const FIRST_STEP: u32 = 1 << 31;

    /// Positions lie below this bit, and there are too few steps to reach it.
    pub(crate) const SECRET: u32 = 1 << 30;

    /// Whether it names no place. It may be secret all the same.
    pub fn is_none(self) -> bool {
        self.public() == Self::NONE
    }

    /// This origin if it is known, else `other`, which is then secret if either is.
    pub fn or(self, other: Origin) -> Origin {
        if self.is_none() { other.with_secrecy_of(self) } else { self }
    }

    pub fn is_secret(self) -> bool {
        self.0 & Self::SECRET != 0
    }

    pub const fn secret(self) -> Origin {
        Origin(self.0 | Self::SECRET)
    }

    pub fn public(self) -> Origin {
        Origin(self.0 & !Self::SECRET)
    }

    /// This origin, which is secret if either is.
    pub fn with_secrecy_of(self, other: Origin) -> Origin {
        Origin(self.0 | other.0 & Self::SECRET)
    }

    pub(crate) fn step_index(self) -> Option<usize> {
        self.public().0.checked_sub(Self::FIRST_STEP).map(|index| index as usize)
    }
}

/// One link in the history of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// Where it was written.
    pub at: Origin,
    pub op: Op,
    /// The value that supplied it, if any.
    pub from: Origin,
    /// What it replaced, if anything. For [`Op::Combine`], the second supplier.
    pub previous: Origin,
}

/// What a [`Step`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// A template used a value.
    Template,
    /// An expression joined two values, as in `repository:tag`.
    Combine,
    /// A layer of values overrode a lower one.
    Override,
    /// An overlay, patch or transformer changed a rendered field.
    Overlay,
}
