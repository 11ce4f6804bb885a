//! Values: their layers, the flags that set them, their schema, and the warnings about them.

mod chart_schema;
mod ciphertext;
mod describe;
mod exempt;
mod layers;
mod lossy;
mod schema;
mod schema_limits;
mod scope;
mod set;
mod tree;
mod unread;

pub(crate) use chart_schema::check_chart_values;
pub(crate) use ciphertext::check_ciphertext;
pub(crate) use describe::declared_keys;
pub use describe::{ValueInfo, describe_values};
pub(crate) use exempt::Exemptions;
pub use layers::merge_layers;
pub(crate) use layers::{Layered, Step};
pub(crate) use lossy::spelling;
pub(crate) use schema::ValuesSchema;
pub use set::{Setting, SettingKind};
pub use tree::changed_paths;
pub(crate) use tree::{child_path, fill, merge, merge_all, path_within, without};
pub(crate) use unread::{Usage, unmentioned};
