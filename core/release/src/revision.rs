//! The revision that a run is to arrive at.

use std::sync::Arc;

use pkg_deploy::{Content, Remarks};
use pkg_plan::Operation;
use pkg_report::PackageVersion;
use serde::{Deserialize, Serialize};

use crate::probe::SourceProbe;

/// It is stored in saved plans.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DesiredRevision {
    pub(crate) operation: Operation,
    pub(crate) content: Content,
    pub(crate) package: PackageVersion,
    #[serde(default)]
    pub(crate) remarks: Remarks,
    /// The archive of a package that came from disk.
    #[serde(with = "base64_bytes")]
    pub(crate) bundle: Option<Arc<[u8]>>,
    pub(crate) restores: Option<u32>,
    /// The texts of the values and overlays that it was rendered from. They may be secret, and are not stored.
    #[serde(skip)]
    pub(crate) inputs: Vec<Vec<u8>>,
    /// Whether a document or a helmfile says all of it. Then it does not count where its files lie.
    #[serde(skip)]
    pub(crate) is_declared: bool,
    /// For the controller, the way to tell whether the package is still the one that this was rendered from.
    #[serde(skip)]
    pub(crate) probe: Option<SourceProbe>,
}

mod base64_bytes {
    use std::sync::Arc;

    use base64::Engine;
    use base64::engine::general_purpose::STANDARD as BASE64;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(bytes: &Option<Arc<[u8]>>, serializer: S) -> Result<S::Ok, S::Error> {
        bytes.as_ref().map(|bytes| BASE64.encode(bytes)).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Arc<[u8]>>, D::Error> {
        Option::<String>::deserialize(deserializer)?
            .map(|text| BASE64.decode(text).map(Arc::from).map_err(serde::de::Error::custom))
            .transpose()
    }
}
