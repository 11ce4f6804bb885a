//! Lists, dicts and ranges, and the rules for when they may change.

use std::any::Any;
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::{Equivalent, IndexMap};
use pkg_document::yaml::MAX_DEPTH;

use crate::compare::same_leaf;
use crate::{Kind, Result, Thread, Value, fail};

/// A collection cannot change while a loop goes through it, nor once its file has finished loading.
#[derive(Default)]
pub(crate) struct Lock {
    frozen: Cell<bool>,
    pub(crate) loops: Cell<u32>,
}

impl Lock {
    fn check(&self, what: &str) -> Result<()> {
        if self.frozen.get() {
            return fail(format!("cannot change a frozen {what}: a file's globals are fixed once it has loaded"));
        }
        if self.loops.get() > 0 { fail(format!("cannot change a {what} during iteration")) } else { Ok(()) }
    }
}

impl Value {
    pub(crate) fn lock(&self) -> Option<&Lock> {
        match &self.kind {
            Kind::List(list) | Kind::Tuple(list) => Some(&list.lock),
            Kind::Dict(dict) | Kind::Set(dict) => Some(&dict.lock),
            _ => None,
        }
    }
}

/// Freezes values and all that they hold. As in ytt, what a struct holds stays mutable.
pub(crate) fn freeze(mut pending: Vec<Value>) {
    while let Some(value) = pending.pop() {
        if value.lock().is_none_or(|lock| lock.frozen.replace(true)) {
            continue;
        }
        match &value.kind {
            Kind::List(list) | Kind::Tuple(list) => pending.extend(list.items().iter().cloned()),
            Kind::Dict(dict) => pending.extend(dict.table.borrow().values().cloned()),
            _ => {}
        }
    }
}

/// The items of a list or tuple.
pub struct List {
    items: RefCell<Vec<Value>>,
    lock: Lock,
}

impl List {
    pub(crate) fn new(items: Vec<Value>) -> Self {
        Self { items: RefCell::new(items), lock: Lock::default() }
    }

    pub fn items(&self) -> Ref<'_, Vec<Value>> {
        self.items.borrow()
    }

    pub(crate) fn change(&self) -> Result<RefMut<'_, Vec<Value>>> {
        self.lock.check("list")?;
        Ok(self.items.borrow_mut())
    }

    /// Lets go of the items, even if the list is frozen.
    pub(crate) fn release(&self) {
        dispose(self.items.take());
    }

    pub(crate) fn extend(&self, thread: &Thread, more: Vec<Value>) -> Result<()> {
        thread.check_items(self.items().len() + more.len())?;
        thread.allocate(more.len() * size_of::<Value>())?;
        self.change()?.extend(more);
        Ok(())
    }
}

type Table = IndexMap<Key, Value, foldhash::fast::RandomState>;

/// The bytes that one entry of a dict takes, roughly.
pub(crate) const ENTRY_BYTES: usize = 96;

/// The entries of a dict or set, in the order of insertion.
#[derive(Default)]
pub struct Dict {
    table: RefCell<Table>,
    lock: Lock,
}

impl Dict {
    pub fn size(&self) -> usize {
        self.table.borrow().len()
    }

    pub fn keys(&self) -> Vec<Value> {
        self.table.borrow().keys().map(|key| key.0.clone()).collect()
    }

    pub fn entries(&self) -> Vec<(Value, Value)> {
        self.table.borrow().iter().map(|(key, value)| (key.0.clone(), value.clone())).collect()
    }

    /// The value of a string key.
    pub fn field(&self, name: &str) -> Option<Value> {
        self.table.borrow().get(&Field(name)).cloned()
    }

    pub(crate) fn get(&self, thread: &Thread, key: &Value) -> Result<Option<Value>> {
        Ok(self.table.borrow().get(&Key::new(thread, key.clone())?).cloned())
    }

    /// Returns whether the key is new.
    pub(crate) fn insert(&self, thread: &Thread, key: Value, value: Value) -> Result<bool> {
        let key = Key::new(thread, key)?;
        self.lock.check("dict")?;
        thread.check_size((self.size() + 1) * ENTRY_BYTES)?;
        Ok(self.table.borrow_mut().insert(key, value).is_none())
    }

    /// Inserts into a dict that the thread has already accounted for.
    pub(crate) fn grow(&self, thread: &Thread, key: Value, value: Value) -> Result<()> {
        if self.insert(thread, key, value)? { thread.allocate(ENTRY_BYTES) } else { Ok(()) }
    }

    pub(crate) fn remove(&self, thread: &Thread, key: &Value) -> Result<Option<Value>> {
        let key = Key::new(thread, key.clone())?;
        self.lock.check("dict")?;
        thread.spend(self.size() / 64)?;
        Ok(self.table.borrow_mut().shift_remove(&key))
    }

    pub(crate) fn first_key(&self) -> Option<Value> {
        self.table.borrow().first().map(|(key, _)| key.0.clone())
    }

    /// Lets go of the entries, even if the dict is frozen.
    pub(crate) fn release(&self) {
        dispose(self.table.take());
    }

    pub(crate) fn clear(&self) -> Result<()> {
        self.lock.check("dict")?;
        self.table.take();
        Ok(())
    }
}

/// Collects entries whose keys are scalars.
impl FromIterator<(Value, Value)> for Dict {
    fn from_iter<I: IntoIterator<Item = (Value, Value)>>(entries: I) -> Self {
        let table = entries.into_iter().map(|(key, value)| (Key(key), value)).collect();
        Self { table: RefCell::new(table), lock: Lock::default() }
    }
}

/// A value that is known to be hashable.
struct Key(Value);

impl Key {
    fn new(thread: &Thread, value: Value) -> Result<Self> {
        check_hashable(thread, &value, 0)?;
        Ok(Self(value))
    }
}

fn check_hashable(thread: &Thread, value: &Value, depth: usize) -> Result<()> {
    match &value.kind {
        Kind::Tuple(tuple) => {
            thread.visit(depth)?;
            tuple.items().iter().try_for_each(|item| check_hashable(thread, item, depth + 1))
        }
        Kind::List(_) | Kind::Dict(_) | Kind::Set(_) | Kind::Range(_) | Kind::Object(_) => {
            fail(format!("unhashable type: {}", value.type_name()))
        }
        _ => thread.scan(value),
    }
}

fn hash_value<H: Hasher>(value: &Value, state: &mut H) {
    match &value.kind {
        Kind::Str(text) => text.as_str().hash(state),
        Kind::Bytes(bytes) => bytes.hash(state),
        Kind::Bool(value) => value.hash(state),
        Kind::Int(value) => value.hash(state),
        Kind::BigInt(value) => value.hash(state),
        Kind::Float(number) if number.fract() == 0.0 => hash_value(&value.truncated().unwrap_or_default(), state),
        Kind::Float(number) => number.to_bits().hash(state),
        Kind::Tuple(tuple) => tuple.items().iter().for_each(|item| hash_value(item, state)),
        Kind::Function(function) => Rc::as_ptr(function).hash(state),
        _ => {}
    }
}

fn same_key(left: &Value, right: &Value) -> bool {
    let (Kind::Tuple(left), Kind::Tuple(right)) = (&left.kind, &right.kind) else { return same_leaf(left, right) };
    let (left, right) = (left.items(), right.items());
    left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| same_key(left, right))
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_value(&self.0, state);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        same_key(&self.0, &other.0)
    }
}

impl Eq for Key {}

#[derive(Hash)]
struct Field<'a>(&'a str);

impl Equivalent<Key> for Field<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        matches!(&key.0.kind, Kind::Str(text) if text == self.0)
    }
}

/// The integers from `start` by `step`, up to `stop`.
#[derive(Clone, Copy)]
pub struct Range {
    pub(crate) start: i64,
    pub(crate) stop: i64,
    pub(crate) step: i64,
}

impl Range {
    pub(crate) fn size(&self) -> usize {
        let span = (i128::from(self.stop) - i128::from(self.start)) * i128::from(self.step.signum());
        (span.max(0) as u128).div_ceil(self.step.unsigned_abs().into()).min(i64::MAX as u128) as usize
    }

    pub(crate) fn nth(&self, index: usize) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(index as i64))
    }

    pub(crate) fn contains(&self, value: i64) -> bool {
        let (offset, step) = (i128::from(value) - i128::from(self.start), i128::from(self.step));
        offset % step == 0 && (0..self.size() as i128).contains(&(offset / step))
    }

    pub(crate) fn values(self) -> impl Iterator<Item = Value> {
        (0..self.size()).map(move |index| self.nth(index).into())
    }
}

thread_local! {
    static DROP_DEPTH: Cell<usize> = const { Cell::new(0) };
    static DEFERRED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Drops what a value holds with bounded recursion, since a loop can nest values deeper than any stack.
pub(crate) fn dispose<T: 'static>(contents: T) {
    let depth = DROP_DEPTH.get();
    if depth > MAX_DEPTH {
        return DEFERRED.with_borrow_mut(|deferred| deferred.push(Box::new(contents)));
    }
    DROP_DEPTH.set(depth + 1);
    drop(contents);
    while depth == 0 && DEFERRED.with_borrow_mut(Vec::pop).is_some() {}
    DROP_DEPTH.set(depth);
}

impl Drop for List {
    fn drop(&mut self) {
        self.release();
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        self.release();
    }
}
