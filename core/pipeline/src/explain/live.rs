//! Tells whether a live field is what was sent, allowing for the server's ways of storing it.

use pkg_document::{Node, Value};
use pkg_resource::{Path, Segment};

/// Fields below these hold quantities.
const QUANTITIES: [&str; 7] = ["resources", "limits", "hard", "capacity", "sizeLimit", "overhead", "target"];

pub(super) fn is_same(path: &Path, sent: &Node, live: Option<&Node>) -> bool {
    let is_empty_collection = sent.as_map().is_some() || sent.as_seq().is_some();
    match live.filter(|live| !live.is_null()) {
        // The server drops what is empty.
        None => is_empty_collection || matches!(sent.to_json().as_str(), "null" | "false" | "0" | "\"\""),
        // It also fills in defaults, and an empty map claims none of them.
        Some(live) if sent.as_map().is_some() => live.as_map().is_some(),
        Some(live) => {
            let holds_quantities = |it: &Segment| matches!(it, Segment::Key(key) if QUANTITIES.contains(&key.as_str()));
            let amounts = quantity(sent).zip(quantity(live)).filter(|_| path.0.iter().any(holds_quantities));
            sent == live || amounts.is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-12)
        }
    }
}

fn quantity(node: &Node) -> Option<f64> {
    let text = match &node.value {
        Value::Int(number) => return Some(*number as f64),
        Value::Float(number) => return Some(*number),
        _ => node.as_str()?,
    };
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = |suffixes: &[&str]| suffixes.iter().position(|it| *it == &text[number.len()..]).map(|at| at as i32);
    let decimal = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|at| 1000_f64.powi(at - 3));
    let binary = power(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|at| 1024_f64.powi(at + 1));
    Some(number.parse::<f64>().ok()? * decimal.or(binary)?)
}
