//! What tells one release from another.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ReleaseId {
    /// `None` for the current context.
    pub kube_context: Option<String>,
    /// `None` for the context's namespace.
    pub namespace: Option<String>,
    pub name: String,
}

/// `NAMESPACE/NAME`, or the name alone.
impl fmt::Display for ReleaseId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.namespace.iter().try_for_each(|namespace| write!(formatter, "{namespace}/"))?;
        formatter.write_str(&self.name)
    }
}
