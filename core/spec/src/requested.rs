//! What a `Release` document, or one of Carvel's resources, asks for.

use pkg_document::{Node, Origin};

use crate::{Request, SyncPolicy};

#[derive(Clone)]
pub struct Requested {
    pub name: String,
    pub namespace: Option<String>,
    /// Where the document begins, among the sources that it was read with.
    pub origin: Origin,
    /// The document's own `metadata.labels`.
    pub labels: Node,
    pub request: Request,
    pub policy: SyncPolicy,
}
