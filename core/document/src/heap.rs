//! Puts off freeing large trees until a render has handed on its result.

use std::any::Any;
use std::cell::RefCell;

/// How many values may wait to be freed. This bounds their memory when one render runs many charts.
const MOST_DISCARDED: usize = 4;

thread_local! {
    static DISCARDED: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// Runs `work`, and only then frees what it has discarded. If `work` sends its result to another thread, that thread
/// does not wait for the freeing.
pub fn free_after(work: impl FnOnce()) {
    let outer = DISCARDED.replace(Some(Vec::new()));
    work();
    drop(DISCARDED.replace(outer));
}

/// Drops a value: at the end of [`free_after`] if that is running on this thread, and else at once.
pub fn discard(value: impl Any) {
    let mut value: Option<Box<dyn Any>> = Some(Box::new(value));
    DISCARDED.with_borrow_mut(|discarded| {
        if let Some(discarded) = discarded.as_mut().filter(|discarded| discarded.len() < MOST_DISCARDED) {
            discarded.extend(value.take());
        }
    });
}

/// Frees what was discarded so far. An engine calls it as it starts, so that two engines' memory never adds up.
pub fn free_discarded() {
    drop(DISCARDED.with_borrow_mut(|discarded| discarded.as_mut().map(std::mem::take)));
}
