//! Keys, the user's trust rules, and Helm's provenance files. Nothing here uses the network.

mod identity;
pub(crate) mod key;
mod openpgp;
pub(crate) mod provenance;
pub(crate) mod rules;

pub(crate) use self::identity::check_identity;
pub use self::key::PrivateKey;
pub use self::provenance::verify_provenance;
pub(crate) use self::rules::Place;
pub use self::rules::{Signer, Trust};
