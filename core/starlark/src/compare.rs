//! Equality and order.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::{Dict, Kind, Result, Thread, Value, fail};

impl Value {
    pub fn equals(&self, thread: &Thread, other: &Value) -> Result<bool> {
        equal(thread, self, other, 0)
    }

    /// The order of two values, or none if one is NaN. `operator` is named in the error for types without one.
    pub fn compare(&self, thread: &Thread, other: &Value, operator: &str) -> Result<Option<Ordering>> {
        order(thread, self, other, operator, 0)
    }
}

fn order_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    match (&left.kind, &right.kind) {
        (Kind::Int(left), Kind::Int(right)) => Some(left.cmp(right)),
        (Kind::Float(left), Kind::Float(right)) => left.partial_cmp(right),
        (Kind::Float(_), _) => order_numbers(right, left).map(Ordering::reverse),
        (_, Kind::Float(float)) if !float.is_finite() => 0.0.partial_cmp(float),
        (_, Kind::Float(float)) => {
            Some(left.as_big()?.cmp(&right.truncated().ok()?.as_big()?).then(0.0.partial_cmp(&float.fract())?))
        }
        _ => Some(left.as_big()?.cmp(&right.as_big()?)),
    }
}

/// Equality of values that hold no others.
pub(crate) fn same_leaf(left: &Value, right: &Value) -> bool {
    match (&left.kind, &right.kind) {
        (Kind::None, Kind::None) => true,
        (Kind::Bool(left), Kind::Bool(right)) => left == right,
        (Kind::Str(left), Kind::Str(right)) => left == right,
        (Kind::Bytes(left), Kind::Bytes(right)) => left == right,
        (Kind::Range(left), Kind::Range(right)) => {
            left.size() == right.size() && (0..left.size().min(2)).all(|index| left.nth(index) == right.nth(index))
        }
        (Kind::Function(left), Kind::Function(right)) => Rc::ptr_eq(left, right),
        (Kind::Builtin(left), Kind::Builtin(right)) => Rc::ptr_eq(left, right),
        (Kind::Object(left), Kind::Object(right)) => Rc::ptr_eq(left, right),
        _ => left.is_number() && right.is_number() && order_numbers(left, right) == Some(Ordering::Equal),
    }
}

fn equal(thread: &Thread, left: &Value, right: &Value, depth: usize) -> Result<bool> {
    match (&left.kind, &right.kind) {
        (Kind::List(left), Kind::List(right)) | (Kind::Tuple(left), Kind::Tuple(right)) => {
            let (left, right) = (left.items(), right.items());
            Ok(left.len() == right.len() && first_difference(thread, &left, &right, depth)?.is_none())
        }
        (Kind::Dict(left), Kind::Dict(right)) | (Kind::Set(left), Kind::Set(right)) => {
            equal_dicts(thread, left, right, depth)
        }
        (Kind::Object(object), Kind::Object(other)) if !object.has_identity() && !other.has_identity() => {
            fail(format!("two values of type {} cannot be compared", object.type_name()))
        }
        _ => thread.scan(left).map(|()| same_leaf(left, right)),
    }
}

fn first_difference(thread: &Thread, left: &[Value], right: &[Value], depth: usize) -> Result<Option<usize>> {
    for (index, (left, right)) in left.iter().zip(right).enumerate() {
        thread.visit(depth)?;
        if !equal(thread, left, right, depth + 1)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn equal_dicts(thread: &Thread, left: &Dict, right: &Dict, depth: usize) -> Result<bool> {
    if left.size() != right.size() {
        return Ok(false);
    }
    thread.spend(left.size() / 8)?;
    for (key, value) in left.entries() {
        thread.visit(depth)?;
        match right.get(thread, &key)? {
            Some(other) if equal(thread, &value, &other, depth + 1)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn order(thread: &Thread, left: &Value, right: &Value, operator: &str, depth: usize) -> Result<Option<Ordering>> {
    match (&left.kind, &right.kind) {
        _ if left.is_number() && right.is_number() => Ok(order_numbers(left, right)),
        (Kind::None, Kind::None) => Ok(Some(Ordering::Equal)),
        (Kind::Bool(left), Kind::Bool(right)) => Ok(Some(left.cmp(right))),
        (Kind::Str(_) | Kind::Bytes(_), Kind::Str(_) | Kind::Bytes(_)) => {
            thread.scan(left)?;
            Ok(Some(left.as_bytes()?.cmp(right.as_bytes()?)))
        }
        (Kind::List(left), Kind::List(right)) | (Kind::Tuple(left), Kind::Tuple(right)) => {
            let (left, right) = (left.items(), right.items());
            match first_difference(thread, &left, &right, depth)? {
                Some(index) => order(thread, &left[index], &right[index], operator, depth + 1),
                None => Ok(Some(left.len().cmp(&right.len()))),
            }
        }
        _ => fail(format!("{} {operator} {} not implemented", left.type_name(), right.type_name())),
    }
}

/// Where `wanted` first occurs in `items`.
pub(crate) fn position(thread: &Thread, items: &[Value], wanted: &Value) -> Result<Option<usize>> {
    for (index, item) in items.iter().enumerate() {
        thread.spend(usize::from(index % 8 == 7))?;
        if item.equals(thread, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
