//! The limits that all parts of one render share.
//!
//! Each parser and engine has limits of its own, but a package can run many of them: one for each document, source,
//! chart and overlay. They therefore also report what they use to the [`Budget`] of the render.
//!
//! The budget belongs to the thread, so that no parser can be called without one. A render that starts another thread
//! must [enter](Budget::enter) its budget there.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Diagnostic, Node, Value};

/// What a node takes in the list or map that holds it.
pub const NODE_BYTES: usize = 32;
/// What a list or map takes besides its items, with the allocator's overhead.
pub const COLLECTION_BYTES: usize = 80;

/// How many bytes a [`Reservation`] gathers before it updates the counter that threads share.
const BATCH_BYTES: usize = 64 << 10;

thread_local! {
    static CURRENT: RefCell<Option<Budget>> = const { RefCell::new(None) };
}

/// What one render has used so far. Clones share the counters.
#[derive(Clone, Default)]
pub struct Budget(Arc<Used>);

#[derive(Default)]
struct Used {
    bytes: AtomicUsize,
    steps: AtomicUsize,
    slow_calls: AtomicUsize,
}

impl Budget {
    /// How much memory the parsed files, the values and the objects of one render may take.
    pub const MAX_BYTES: usize = 160 << 20;
    /// How many steps all engines of one render may take together. That is several times the limit of one engine,
    /// because a kustomization may hold dozens of large charts.
    pub const MAX_STEPS: usize = 24_000_000;
    /// How many keys, certificates and password hashes all charts of one render may make. They are slow on purpose.
    pub const MAX_SLOW_CALLS: usize = 256;

    /// A budget of which nothing is used.
    pub fn new() -> Self {
        Self::default()
    }

    /// The budget that this thread has entered. Outside a render, each call gives a new one.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// Runs `work` with this budget as the thread's current one.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Budget>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    /// Counts memory that is held until the render ends.
    pub fn allocate(&self, bytes: usize) -> Result<(), Diagnostic> {
        add(&self.0.bytes, bytes);
        self.check_room(0)
    }

    /// Checks that there is room for memory that an engine counts itself, and frees when it ends.
    pub fn check_room(&self, bytes: usize) -> Result<(), Diagnostic> {
        if self.allocated().saturating_add(bytes) <= Self::MAX_BYTES {
            return Ok(());
        }
        let limit = Self::MAX_BYTES >> 20;
        Err(Diagnostic::error(format!("the render is past the limit of {limit} MiB of memory"))
            .note("the limit is for all of a package's files, and all that its templates print, together")
            .hint("look for a loop that prints too much, or split the package")
            .without_excerpt())
    }

    /// How much memory is counted.
    pub fn allocated(&self) -> usize {
        self.0.bytes.load(Ordering::Relaxed)
    }

    /// Takes back all memory that was counted since [`Budget::allocated`] gave `bytes`. The caller has freed it.
    pub fn free_to(&self, bytes: usize) {
        self.0.bytes.store(bytes, Ordering::Relaxed);
    }

    /// Counts a copy of `node` in which nothing is shared.
    pub fn allocate_copy(&self, node: &Node) -> Result<(), Diagnostic> {
        fn visit(node: &Node, reservation: &mut Reservation) -> Result<(), Diagnostic> {
            reservation.grow(node.own_bytes())?;
            node.items().iter().try_for_each(|item| visit(item, reservation))?;
            node.fields().try_for_each(|(_, value)| visit(value, reservation))
        }
        let mut reservation = self.reserve();
        visit(node, &mut reservation).and_then(|()| reservation.keep()).map_err(|error| error.at(node.origin))
    }

    /// Starts to count the memory of something that is built piece by piece.
    fn reserve(&self) -> Reservation {
        Reservation { budget: self.clone(), counted: 0, pending: 0 }
    }

    /// Counts the steps that one run of an engine took.
    pub fn take_steps(&self, steps: usize) -> Result<(), Diagnostic> {
        if add(&self.0.steps, steps) <= Self::MAX_STEPS {
            return Ok(());
        }
        Err(Diagnostic::error(format!("the render is past the limit of {} steps", Self::MAX_STEPS))
            .note("the limit is for all of a package's sources, charts and overlays together")
            .hint("split the package"))
    }

    /// Counts a key, a certificate or a password hash that is about to be made.
    pub fn count_slow_call(&self) -> Result<(), Diagnostic> {
        if add(&self.0.slow_calls, 1) <= Self::MAX_SLOW_CALLS {
            return Ok(());
        }
        let limit = Self::MAX_SLOW_CALLS;
        Err(Diagnostic::error(format!("rendering is past the limit of {limit} keys, certificates and password hashes")))
    }
}

fn add(counter: &AtomicUsize, more: usize) -> usize {
    counter.fetch_add(more, Ordering::Relaxed).saturating_add(more)
}

/// Memory that a parser is using. It goes back to the budget when the reservation is dropped without being kept,
/// because a parser that fails frees what it has built.
pub struct Reservation {
    budget: Budget,
    counted: usize,
    pending: usize,
}

impl Default for Reservation {
    fn default() -> Self {
        Budget::current().reserve()
    }
}

impl Reservation {
    #[inline]
    pub fn grow(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.pending += bytes;
        if self.pending < BATCH_BYTES { Ok(()) } else { self.count_pending() }
    }

    /// Leaves the memory counted until the render ends.
    pub fn keep(mut self) -> Result<(), Diagnostic> {
        self.count_pending()?;
        self.counted = 0;
        Ok(())
    }

    fn count_pending(&mut self) -> Result<(), Diagnostic> {
        let bytes = std::mem::take(&mut self.pending);
        self.counted += bytes;
        self.budget.allocate(bytes)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.bytes.fetch_sub(self.counted, Ordering::Relaxed);
    }
}

impl Node {
    /// About how much memory the node takes, with its keys but without its children.
    pub fn own_bytes(&self) -> usize {
        NODE_BYTES
            + match &self.value {
                Value::Seq(_) => COLLECTION_BYTES,
                Value::Map(map) => COLLECTION_BYTES + map.keys().map(|key| NODE_BYTES + key.len()).sum::<usize>(),
                _ => self.text().len(),
            }
    }
}
