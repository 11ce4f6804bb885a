//! Why an object is not ready, as it is shown to the user.

use std::fmt;

use serde::Serialize;

/// Whether waiting can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Transient,
    /// Waiting helps only if someone fixes the cause elsewhere, as by pushing the missing image.
    LikelyPermanent,
    Permanent,
}

/// One reason why an object is not ready. It displays as a few lines.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The object that shows it, such as a Pod.
    pub subject: String,
    /// The container at fault, if it is one.
    pub container: Option<String>,
    /// Kubernetes' own word, such as `ImagePullBackOff`.
    pub reason: String,
    /// What goes with the reason, in full.
    pub message: String,
    /// The field that is likeliest at fault, and the file and line that set it.
    pub field: Option<String>,
    /// Where `field` was set, if that is known.
    pub place: Option<String>,
    /// The Events that bear on it.
    pub events: Vec<String>,
    /// The last lines of the container's log.
    pub log: Vec<String>,
    /// How many more Pods show the same.
    #[serde(skip)]
    pub others: usize,
    #[serde(skip)]
    #[doc(hidden)]
    pub kind: FailureKind,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.subject)?;
        if self.others > 0 {
            write!(f, " (and {} more)", self.others)?;
        }
        if let Some(container) = &self.container {
            write!(f, ", container {container}")?;
        }
        write!(f, ": {}: {}", self.reason, self.message)?;
        match (&self.field, &self.place) {
            (Some(field), Some(place)) => write!(f, "\n  {field} is set at {place}")?,
            (None, Some(place)) => write!(f, "\n  it is defined at {place}")?,
            _ => {}
        }
        self.events.iter().try_for_each(|event| write!(f, "\n  event: {event}"))?;
        self.log.iter().try_for_each(|line| write!(f, "\n  log: {line}"))
    }
}
