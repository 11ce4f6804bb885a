//! Shares the parsing of many texts among spare cores.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::Budget;

/// Less text than this is not worth a thread.
const BYTES_PER_HELPER: usize = 32 << 10;
const MOST_HELPERS: usize = 3;
const HELPER_STACK_BYTES: usize = 16 << 20;

/// Applies `parse` to each piece, while this thread first runs `meanwhile`. `bytes` is the size of all the pieces.
/// The results are in the pieces' order, and do not depend on the number of cores.
pub fn parse_in_parallel<P: Sync, T: Send + Sync>(
    pieces: &[P],
    bytes: usize,
    parse: impl Fn(&P) -> T + Sync,
    meanwhile: impl FnOnce(),
) -> Vec<T> {
    let results: Vec<OnceLock<T>> = pieces.iter().map(|_| OnceLock::new()).collect();
    let budget = Budget::current();
    let next = AtomicUsize::new(0);
    let drain = || {
        while let at = next.fetch_add(1, Ordering::Relaxed)
            && let Some(piece) = pieces.get(at)
        {
            results[at].get_or_init(|| budget.enter(|| parse(piece)));
        }
    };
    let wanted = (bytes / BYTES_PER_HELPER).min(MOST_HELPERS);
    let helpers = if wanted == 0 { 0 } else { wanted.min(thread::available_parallelism().map_or(1, usize::from) - 1) };
    thread::scope(|scope| {
        for _ in 0..helpers {
            // If no thread starts, this one does the work.
            _ = thread::Builder::new().stack_size(HELPER_STACK_BYTES).spawn_scoped(scope, drain);
        }
        meanwhile();
        drain();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
