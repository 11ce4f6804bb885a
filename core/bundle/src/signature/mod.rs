//! Signatures: cosign's, with keys and no transparency log, and Helm's provenance files.
//!
//! Every pull passes through [`policy`], which refuses what the user's rules do not trust. The cache keeps
//! signatures, never verdicts, so a change of key takes effect at once.

mod cosign;
mod identity;
mod key;
mod policy;
mod provenance;
mod rules;

pub use self::cosign::{SignatureFormat, Signed};
pub(crate) use self::identity::check_identity;
pub use self::key::PrivateKey;
pub use self::provenance::verify_provenance;
pub(crate) use self::rules::Place;
pub use self::rules::{Signer, Trust};
