//! Parses plain YAML on spare cores while the templates compile. In most packages, CRDs are most of the bytes.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use memchr::memmem;
use pkg_document::Source;
use pkg_document::yaml::{self, Dialect, Parsed};
use pkg_starlark::Result;

/// A file is cut at the first document that starts after this many bytes. Less is not worth a thread.
const PIECE_BYTES: usize = 32 << 10;
const MOST_HELPERS: usize = 3;
const HELPER_STACK_BYTES: usize = 8 << 20;

/// Parses each source, and runs `meanwhile` on this thread. The results do not depend on the number of cores.
pub(crate) fn parse_all(sources: &[Source], meanwhile: impl FnOnce()) -> Vec<Result<Parsed>> {
    let pieces_of = |(index, source): (usize, &Source)| {
        pieces(source.text()).into_iter().map(move |range| (index, range, OnceLock::new()))
    };
    let work: Vec<_> = sources.iter().enumerate().flat_map(pieces_of).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        while let Some((index, range, result)) = work.get(next.fetch_add(1, Ordering::Relaxed)) {
            let (source, start) = (&sources[*index], range.start);
            let text = &source.text()[range.clone()];
            result.get_or_init(|| yaml::parse_with(text, Dialect::Kubernetes, |offset| source.at(start + offset)));
        }
    };
    let wanted = (sources.iter().map(|source| source.text().len()).sum::<usize>() / PIECE_BYTES).min(MOST_HELPERS);
    let helpers = if wanted == 0 { 0 } else { wanted.min(thread::available_parallelism().map_or(1, usize::from) - 1) };
    thread::scope(|scope| {
        for _ in 0..helpers {
            // If no thread starts, this one does the work.
            _ = thread::Builder::new().stack_size(HELPER_STACK_BYTES).spawn_scoped(scope, || {
                pkg_document::reserve_heap();
                drain();
            });
        }
        meanwhile();
        drain();
    });
    let mut results: Vec<Result<Parsed>> = sources.iter().map(|_| Ok(Parsed::default())).collect();
    for (index, _, piece) in work {
        match (&mut results[index], piece.into_inner()) {
            (Ok(whole), Some(Ok(piece))) => {
                whole.documents.extend(piece.documents);
                whole.warnings.extend(piece.warnings);
            }
            (whole @ Ok(_), Some(error)) => *whole = error,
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
