//! Why an object is not ready, as it is shown to the user.

use std::fmt;

/// Whether waiting can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureKind {
    Transient,
    /// Waiting helps only if someone fixes the cause elsewhere, as by pushing the missing image.
    LikelyPermanent,
    Permanent,
}

/// One cause of a delay. Its texts hold no secret values.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The object that shows it, such as a Pod.
    pub subject: String,
    /// How many more Pods show the same.
    pub others: usize,
    pub container: Option<String>,
    pub reason: String,
    pub message: String,
    /// The field that is likeliest at fault, and the line that set it.
    pub field: Option<String>,
    pub place: Option<String>,
    pub events: Vec<String>,
    pub log: Vec<String>,
    pub(crate) kind: FailureKind,
}

impl Finding {
    /// A key that is equal for the same cause in another Pod, or at another time.
    pub(crate) fn key(&self) -> String {
        format!("{:?} {}", self.container, self.reason)
    }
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
