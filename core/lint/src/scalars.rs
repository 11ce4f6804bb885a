//! Scalars, as the API server reads them.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use pkg_document::{Node, Value};

pub(crate) fn number(node: &Node) -> Option<f64> {
    match &node.value {
        Value::Int(value) => Some(*value as f64),
        Value::Float(value) => Some(*value),
        Value::BigInt(digits) => digits.parse().ok(),
        _ => None,
    }
}

/// `1.0` is one too: on its way to JSON it loses the fraction.
pub(crate) fn is_integer(node: &Node) -> bool {
    number(node).is_some_and(|value| value.fract() == 0.0 && value.abs() <= i64::MAX as f64)
}

pub(crate) fn is_base64(text: &str) -> bool {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));
    LENIENT.decode(text.replace(['\r', '\n'], "")).is_ok()
}
