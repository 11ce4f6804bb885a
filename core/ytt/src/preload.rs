//! Parses plain YAML on spare cores while the templates compile. In most packages, CRDs are most of the bytes.

use std::ops::Range;

use memchr::memmem;
use pkg_document::yaml::{self, Dialect, Parsed};
use pkg_document::{Source, parse_in_parallel};
use pkg_starlark::Result;

/// A file is cut at the first document that starts after this many bytes.
const PIECE_BYTES: usize = 32 << 10;

/// Parses each source, and runs `meanwhile` on this thread.
pub(crate) fn parse_all(sources: &[Source], meanwhile: impl FnOnce()) -> Vec<Result<Parsed>> {
    let pieces_of =
        |(index, source): (usize, &Source)| pieces(source.text()).into_iter().map(move |range| (index, range));
    let work: Vec<_> = sources.iter().enumerate().flat_map(pieces_of).collect();
    let parse = |(index, range): &(usize, Range<usize>)| {
        let source = &sources[*index];
        yaml::parse_with(&source.text()[range.clone()], Dialect::Kubernetes, |offset| source.at(range.start + offset))
    };
    let parsed = parse_in_parallel(&work, work.iter().map(|(_, range)| range.len()).sum(), parse, meanwhile);
    let mut results: Vec<Result<Parsed>> = sources.iter().map(|_| Ok(Parsed::default())).collect();
    for ((index, _), piece) in work.into_iter().zip(parsed) {
        match (&mut results[index], piece) {
            (Ok(whole), Ok(piece)) => {
                whole.documents.extend(piece.documents);
                whole.warnings.extend(piece.warnings);
            }
            (whole @ Ok(_), error) => *whole = error,
            _ => {}
        }
    }
    results
}

/// Runs of whole documents. A file with directives or anchors stays whole: the former reach across `---`, and the
/// limit on the latter is for a file.
fn pieces(text: &str) -> Vec<Range<usize>> {
    let is_anchor = |at: usize| {
        (at == 0 || text[..at].ends_with([' ', '\t', '\n', '\r', '[', '{', ',', ':']))
            && !text[at + 1..].starts_with([' ', '\n'])
            && !text[at..].starts_with("&& ")
    };
    let may_cut = text.len() > PIECE_BYTES
        && !text.starts_with('%')
        && memmem::find(text.as_bytes(), b"\n%").is_none()
        && !memchr::memchr_iter(b'&', text.as_bytes()).any(is_anchor);
    let mut pieces = Vec::new();
    let mut start = 0;
    while may_cut
        && let Some(found) = text.as_bytes().get(start + PIECE_BYTES..).and_then(|rest| memmem::find(rest, b"\n---\n"))
    {
        let end = start + PIECE_BYTES + found + 1;
        pieces.push(start..end);
        start = end;
    }
    pieces.push(start..text.len());
    pieces
}
