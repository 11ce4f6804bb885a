//! One run of templates, and the limits on it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use pkg_document::yaml::MAX_DEPTH;
use pkg_document::{Budget, Diagnostic, Op, Origin, Sources, Step};

use crate::collections::ENTRY_BYTES;
use crate::eval::Scope;
use crate::{Dict, Kind, List, Result, Value};

/// How many steps a run may take. A step is a statement, a turn of a loop, a call, or as much work in a builtin.
pub const MAX_STEPS: usize = 8_000_000;
/// How many bytes a run may hold. Values under [`LARGE`] bytes count until the run ends.
pub const MAX_MEMORY: usize = 128 << 20;
/// How many bytes one string, list or dict may take.
pub const MAX_VALUE_BYTES: usize = 32 << 20;
/// How deep calls and loads may nest.
pub const MAX_CALL_DEPTH: usize = 1000;

/// How many levels of syntax the calls in progress may have between them.
const MAX_STACK_LEVELS: usize = 10_000;
/// How many calls an error lists, from the outermost.
const CALLS_SHOWN: usize = 12;
const LARGE: usize = 256;
const BYTES_PER_STEP: usize = 256;

/// What all the files of one run share. The run's values are of no use once it is dropped.
pub struct Thread<'a> {
    sources: &'a Sources,
    steps: Cell<usize>,
    memory: Cell<usize>,
    calls: Cell<usize>,
    levels: Cell<usize>,
    stopped: Cell<bool>,
    /// Large values with their sizes, which are given back once nothing else holds them.
    large: RefCell<Vec<(Kind, usize)>>,
    next_sweep: Cell<usize>,
    /// Scopes that a function has captured. They form cycles, which the end of the run breaks.
    captured: RefCell<Vec<Weak<Scope>>>,
    /// Lists and dicts that were changed, and so may hold themselves. The end of the run empties them.
    changed_lists: RefCell<Vec<Weak<List>>>,
    changed_dicts: RefCell<Vec<Weak<Dict>>>,
    printed: RefCell<Vec<String>>,
}

/// How many holders a value has, and its size without what its items hold.
fn measure(kind: &Kind) -> (usize, usize) {
    match kind {
        Kind::Str(text) if text.is_heap_allocated() => {
            (Arc::strong_count(&Arc::<str>::from(text.clone())) - 1, text.len())
        }
        Kind::Bytes(bytes) => (Rc::strong_count(bytes), bytes.len()),
        Kind::BigInt(value) => (Rc::strong_count(value), 48 + value.bits() as usize / 8),
        Kind::List(list) | Kind::Tuple(list) => (Rc::strong_count(list), 64 + list.items().len() * size_of::<Value>()),
        Kind::Dict(dict) | Kind::Set(dict) => (Rc::strong_count(dict), 112 + dict.size() * ENTRY_BYTES),
        Kind::Builtin(builtin) => (Rc::strong_count(builtin), 128),
        Kind::Object(object) => (Rc::strong_count(object), 64),
        _ => (0, 0),
    }
}

impl<'a> Thread<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self {
            sources,
            steps: Cell::default(),
            memory: Cell::default(),
            calls: Cell::default(),
            levels: Cell::default(),
            stopped: Cell::default(),
            large: RefCell::default(),
            next_sweep: Cell::default(),
            captured: RefCell::default(),
            changed_lists: RefCell::default(),
            changed_dicts: RefCell::default(),
            printed: RefCell::default(),
        }
    }

    pub fn sources(&self) -> &'a Sources {
        self.sources
    }

    /// Whether a limit was hit. Such an error must not be caught.
    pub fn is_stopped(&self) -> bool {
        self.stopped.get()
    }

    /// Takes the lines that `print` wrote.
    pub fn take_printed(&self) -> Vec<String> {
        self.printed.take()
    }

    pub(crate) fn print(&self, line: String) -> Result<()> {
        self.allocate(line.len() + LARGE)?;
        self.printed.borrow_mut().push(line);
        Ok(())
    }

    /// Fails because of a limit.
    #[cold]
    pub fn stop<T>(&self, message: String) -> Result<T> {
        self.stopped.set(true);
        Err(Diagnostic::error(message))
    }

    #[inline]
    pub fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > MAX_STEPS {
            return self.stop(format!("the templates run past the limit of {MAX_STEPS} steps; does this loop end?"));
        }
        Ok(())
    }

    /// Counts the steps of this run towards the limit of the whole render. Call it once, at the end of the run.
    pub fn report_steps(&self) -> Result<()> {
        Budget::current().take_steps(self.steps.get())
    }

    /// Spends the steps for reading a string.
    pub(crate) fn scan(&self, value: &Value) -> Result<()> {
        match &value.kind {
            Kind::Str(text) => self.spend(text.len() / BYTES_PER_STEP),
            Kind::Bytes(bytes) => self.spend(bytes.len() / BYTES_PER_STEP),
            _ => Ok(()),
        }
    }

    /// Spends a step on a value that lies `depth` levels inside another.
    pub fn visit(&self, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return self.stop(format!("a value nests past the limit of {MAX_DEPTH} levels, or holds itself"));
        }
        self.spend(1)
    }

    /// Checks the size of a value that is about to be made.
    pub fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > MAX_VALUE_BYTES {
            return self.stop(format!("a value grows past the limit of {} MiB", MAX_VALUE_BYTES >> 20));
        }
        Ok(())
    }

    pub(crate) fn check_items(&self, items: usize) -> Result<()> {
        self.check_size(items.saturating_mul(size_of::<Value>()))
    }

    /// Counts memory that is held until the run ends.
    pub fn allocate(&self, bytes: usize) -> Result<()> {
        self.memory.set(self.memory.get().saturating_add(bytes));
        if self.memory.get() > self.next_sweep.get() {
            self.sweep()?;
        }
        self.spend(bytes / BYTES_PER_STEP)
    }

    fn sweep(&self) -> Result<()> {
        let mut large = self.large.borrow_mut();
        large.retain(|(kind, bytes)| {
            let held = measure(kind).0 > 1;
            self.memory.set(self.memory.get() - if held { 0 } else { *bytes });
            held
        });
        self.next_sweep.set(self.memory.get() + (self.memory.get() / 8).max(4 << 20));
        if self.memory.get() > MAX_MEMORY {
            return self.stop(format!("the templates use more than the limit of {} MiB of memory", MAX_MEMORY >> 20));
        }
        Budget::current().check_room(self.memory.get()).inspect_err(|_| self.stopped.set(true))
    }

    /// Counts a value's memory if it is new.
    pub fn account(&self, value: Value) -> Result<Value> {
        let (holders, bytes) = measure(&value.kind);
        if holders == 1 {
            self.check_size(bytes)?;
            if bytes >= LARGE {
                self.large.borrow_mut().push((value.kind.clone(), bytes));
            }
            self.allocate(bytes)?;
        }
        Ok(value)
    }

    /// Runs `run` one call deeper. An error from it gets the call's position `at`, with the text that `label` makes.
    pub fn nest<T>(&self, at: Origin, label: impl FnOnce() -> String, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.calls.get();
        if depth >= MAX_CALL_DEPTH || self.levels.get() > MAX_STACK_LEVELS {
            let message = format!("calls nest past the limit of {depth} levels; does this recursion end?");
            return self.stop(message).map_err(|error| error.at(at));
        }
        self.calls.set(depth + 1);
        let result = self.spend(1).and_then(|()| run());
        self.calls.set(depth);
        result.map_err(|error| match depth {
            _ if error.origin().is_none() => error.at(at),
            CALLS_SHOWN => error.note("deeper calls are not shown"),
            _ if depth > CALLS_SHOWN || at.is_none() => error,
            _ => error.label(at, label()),
        })
    }

    /// Runs the body of a function whose syntax is `levels` deep.
    pub(crate) fn with_levels<T>(&self, levels: usize, run: impl FnOnce() -> T) -> T {
        let before = self.levels.replace(self.levels.get() + levels);
        let result = run();
        self.levels.set(before);
        result
    }

    pub(crate) fn capture(&self, scope: &Rc<Scope>) -> Result<()> {
        if Rc::weak_count(scope) == 0 {
            self.captured.borrow_mut().push(Rc::downgrade(scope));
            self.allocate(64 + scope.slots.borrow().len() * size_of::<Value>())?;
        }
        Ok(())
    }

    /// Notes that something is about to be put in a list or dict.
    pub(crate) fn will_fill(&self, collection: &Value) {
        match &collection.kind {
            Kind::List(list) if Rc::weak_count(list) == 0 => self.changed_lists.borrow_mut().push(Rc::downgrade(list)),
            Kind::Dict(dict) if Rc::weak_count(dict) == 0 => self.changed_dicts.borrow_mut().push(Rc::downgrade(dict)),
            _ => {}
        }
    }

    /// The origin of a value that was computed from two others.
    pub fn combine(&self, first: Origin, second: Origin) -> Origin {
        if first.is_none() || second.is_none() || first == second {
            return first.or(second).with_secrecy_of(second);
        }
        self.sources.derive(Step { at: Origin::NONE, op: Op::Combine, from: first, previous: second })
    }

    /// Adds the origins of an operand, and of the first few items in it, to `origin`.
    pub(crate) fn combine_with(&self, origin: Origin, operand: &Value) -> Origin {
        match &operand.kind {
            Kind::List(list) | Kind::Tuple(list) if operand.origin.is_none() => {
                list.items().iter().take(8).fold(origin, |origin, item| self.combine(origin, item.origin))
            }
            _ => self.combine(origin, operand.origin),
        }
    }
}

impl Drop for Thread<'_> {
    fn drop(&mut self) {
        for scope in self.captured.take().iter().filter_map(Weak::upgrade) {
            scope.slots.take();
        }
        self.changed_lists.take().iter().filter_map(Weak::upgrade).for_each(|list| list.release());
        self.changed_dicts.take().iter().filter_map(Weak::upgrade).for_each(|dict| dict.release());
    }
}
