//! Kubernetes' quantities, such as `500m` and `128Mi`.

/// What is said of a field whose text is not one.
pub const MUST_BE_QUANTITY: &str = "must be a quantity, such as 500m, 2 or 128Mi";

pub fn is_quantity(text: &str) -> bool {
    const SUFFIXES: [&str; 16] = ["", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let text = text.trim();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_digit = |character: char| character.is_ascii_digit();
    let rest = unsigned.trim_start_matches(is_digit);
    let suffix = rest.strip_prefix('.').unwrap_or(rest).trim_start_matches(is_digit);
    let is_exponent = || suffix.strip_prefix(['e', 'E']).is_some_and(|power| power.parse::<i64>().is_ok());
    !text.is_empty() && (SUFFIXES.contains(&suffix) || is_exponent())
}
