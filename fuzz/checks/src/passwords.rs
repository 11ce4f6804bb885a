//! The search for a generated password in the older text of a Secret's field.

#[path = "../../../core/release/src/passwords/align.rs"]
mod align;
#[allow(dead_code, reason = "only its search is checked")]
#[path = "../../../core/release/src/passwords/fields.rs"]
mod fields;

use self::fields::{Spot, encode};
use crate::parts_of;

/// Two generated values, the field in two renders, and the field as it was.
pub(crate) fn password(text: &str) -> bool {
    let [password, other, rendered, again, older] = parts_of(text);
    let [field, second_field, older_field] = [rendered, again, older].map(encode);
    _ = align::with_older_parts(&field, &second_field, &older_field);
    // A lone carriage return ends a value in the new text, and not in the older one.
    if !rendered.contains('\r') {
        let merged = align::with_older_parts(&field, &second_field, &field);
        assert!(merged.is_none_or(|merged| merged == field), "a text changes by taking parts of itself");
    }
    let Some(spot) = fields::find(password, &field) else { return false };
    let Some(found) = align::older_value(&field, &spot, &[other], &older_field) else { return false };
    assert!(!matches!(spot, Spot::Plain(_)) || older.contains(&found), "{found:?} is not in the older text");
    true
}
