//! Finds the generated values in a template's output that must last from one revision to the next.
//!
//! Charts also use random text to make Pods restart and to name Jobs. That must change, so outside a Secret a value
//! lasts only where the words beside it say that it is a credential.

use std::ops::Range;

use pkg_gotemplate::{Buffer, Taint};

const CREDENTIALS: [&str; 10] =
    ["auth", "cookie", "credential", "key", "pass", "pwd", "salt", "secret", "token", "://"];

/// A block of lines that a key opens.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Metadata,
    CaBundle,
}

/// What must last of the document in `range`.
pub(crate) fn find(output: &Buffer, range: Range<usize>, is_secret: bool) -> Vec<Taint> {
    let mut lasting = Vec::new();
    if output.spans_in(range.clone()).iter().all(|span| span.taint == Taint::NONE) {
        return lasting;
    }
    let (mut start, mut block, mut above) = (range.start, None, "");
    for line in output.text[range].split_inclusive('\n') {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if !content.is_empty() && block.is_none_or(|(_, outer)| indent <= outer) {
            block = match is_secret {
                true => line.starts_with("metadata:").then_some((Block::Metadata, indent)),
                false if line.contains("caBundle") => Some((Block::CaBundle, indent)),
                false => content.starts_with("metadata:").then_some((Block::Metadata, indent)),
            };
        }
        for span in output.spans_in(start..start + line.len()).iter().filter(|span| span.taint != Taint::NONE) {
            let before = output.text.get(start..span.start as usize).unwrap_or_default();
            let lasts = match block {
                Some((block, _)) => block == Block::CaBundle,
                None => is_secret || names_credential(before, above),
            };
            lasting.extend(lasts.then_some(span.taint));
        }
        start += line.len();
        above = if content.is_empty() { above } else { line };
    }
    lasting
}

/// `before` is the line up to the value. An environment variable or an argument has its name on the line `above`.
fn names_credential(before: &str, above: &str) -> bool {
    let key = before.split(':').next().unwrap_or_default().trim_matches([' ', '-', '"']).to_ascii_lowercase();
    let words = if key.is_empty() || key == "value" { [above, before].concat() } else { before.to_owned() };
    !key.ends_with("name") && CREDENTIALS.iter().any(|word| words.to_ascii_lowercase().contains(word))
}
