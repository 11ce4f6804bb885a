//! Unary and binary operators.

use std::cmp::Ordering;
use std::rc::Rc;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};

use crate::compare::position;
use crate::library::format::interpolate;
use crate::syntax::ast::{Binary, Unary};
use crate::value::MAX_INTEGER_BITS;
use crate::{Dict, Kind, Result, Thread, Value, fail};

/// Starlark refuses longer shifts.
const MAX_SHIFT: u16 = 511;

pub(crate) fn unary(operator: Unary, operand: &Value) -> Result<Value> {
    let value: Value = match (operator, &operand.kind) {
        (Unary::Not, _) => (!operand.is_true()).into(),
        (Unary::Plus, _) if operand.is_number() => operand.clone(),
        (Unary::Minus, Kind::Float(value)) => (-value).into(),
        (Unary::Minus, Kind::Int(value)) if *value != i64::MIN => (-value).into(),
        _ => match operand.as_big() {
            Some(value) => if operator == Unary::Minus { -value } else { !value }.into(),
            None => return operand.mismatch("a number after the sign"),
        },
    };
    Ok(value.with_origin(operand.origin))
}

pub(crate) fn binary(thread: &Thread, operator: Binary, left: &Value, right: &Value) -> Result<Value> {
    let ordered =
        |test: fn(Ordering) -> bool| left.compare(thread, right, operator.symbol()).map(|o| o.is_some_and(test));
    let truth = match operator {
        Binary::Equal => left.equals(thread, right)?,
        Binary::NotEqual => !left.equals(thread, right)?,
        Binary::Less => ordered(Ordering::is_lt)?,
        Binary::Greater => ordered(Ordering::is_gt)?,
        Binary::LessEqual => ordered(Ordering::is_le)?,
        Binary::GreaterEqual => ordered(Ordering::is_ge)?,
        Binary::In => contains(thread, right, left)?,
        Binary::NotIn => !contains(thread, right, left)?,
        _ => {
            let value = thread.account(arithmetic(thread, operator, left, right)?)?;
            let origin = if value.lock().is_none() { thread.combine_with(left.origin, right) } else { left.origin };
            let is_scalar = value.lock().is_none() && !matches!(value.kind, Kind::Tuple(_));
            return crate::secrecy::carry(thread, "", &[left, right], value.with_origin(origin), is_scalar);
        }
    };
    Ok(Value::from(truth).with_origin(left.origin.or(right.origin)))
}

fn unknown<T>(operator: Binary, left: &Value, right: &Value) -> Result<T> {
    fail(format!("unknown binary op: {} {} {}", left.type_name(), operator.symbol(), right.type_name()))
}

fn contains(thread: &Thread, collection: &Value, item: &Value) -> Result<bool> {
    match &collection.kind {
        Kind::List(list) | Kind::Tuple(list) => Ok(position(thread, &list.items(), item)?.is_some()),
        // What cannot be a key is not in a mapping.
        Kind::Dict(dict) => Ok(matches!(dict.get(thread, item), Ok(Some(_)))),
        Kind::Object(object) if object.size().is_some() => Ok(matches!(object.get(thread, item), Ok(Some(_)))),
        Kind::Set(set) => Ok(set.get(thread, item)?.is_some()),
        Kind::Str(text) => thread.scan(collection).and_then(|()| Ok(text.contains(item.as_str()?))),
        Kind::Range(range) => Ok(item.truncated()?.as_int().is_ok_and(|value| range.contains(value))),
        _ => unknown(Binary::In, item, collection),
    }
}

fn arithmetic(thread: &Thread, operator: Binary, left: &Value, right: &Value) -> Result<Value> {
    use Kind::{BigInt, Bytes, Int, List, Set, Str, Tuple};
    if let (Int(left), Int(right)) = (&left.kind, &right.kind)
        && let Some(result) = small_integers(operator, *left, *right)
    {
        return Ok(result.into());
    }
    match (operator, &left.kind, &right.kind) {
        (Binary::Add, Str(left), Str(right)) => Ok([left.as_str(), right].concat().into()),
        (Binary::Add, Str(_) | Bytes(_), Str(_) | Bytes(_)) => {
            Ok(Value::from_bytes([left.as_bytes()?, right.as_bytes()?].concat()))
        }
        (Binary::Add, List(first), List(second)) | (Binary::Add, Tuple(first), Tuple(second)) => {
            Ok(like(left, [&first.items()[..], &second.items()].concat()))
        }
        (Binary::Multiply, Str(_) | List(_) | Tuple(_), Int(_) | BigInt(_)) => repeat(thread, left, right.as_int()?),
        (Binary::Multiply, Int(_) | BigInt(_), Str(_) | List(_) | Tuple(_)) => repeat(thread, right, left.as_int()?),
        (Binary::Remainder, Str(format), _) => Ok(interpolate(thread, format, right)?.into()),
        (Binary::BitOr | Binary::BitAnd | Binary::BitXor, Set(left), Set(right)) => sets(thread, operator, left, right),
        _ => match (left.as_big(), right.as_big()) {
            (Some(left), Some(right)) if operator != Binary::Divide => integers(thread, operator, left, right),
            _ if left.is_number() && right.is_number() => floats(operator, left, right),
            _ => unknown(operator, left, right),
        },
    }
}

/// A tuple if `model` is one, else a list.
pub(crate) fn like(model: &Value, items: Vec<Value>) -> Value {
    if matches!(model.kind, Kind::Tuple(_)) { Value::tuple(items) } else { items.into() }
}

fn repeat(thread: &Thread, sequence: &Value, times: i64) -> Result<Value> {
    let times = times.max(0) as usize;
    if let Kind::Str(text) = &sequence.kind {
        thread.check_size(text.len().saturating_mul(times))?;
        return Ok(text.repeat(times).into());
    }
    let items = sequence.elements(thread)?;
    let total = items.len().saturating_mul(times);
    thread.check_items(total)?;
    Ok(like(sequence, items.iter().cycle().take(total).cloned().collect()))
}

/// The common cases, where nothing overflows.
fn small_integers(operator: Binary, left: i64, right: i64) -> Option<i64> {
    match operator {
        Binary::Add => left.checked_add(right),
        Binary::Subtract => left.checked_sub(right),
        Binary::Multiply => left.checked_mul(right),
        Binary::FloorDivide if right > 0 => Some(left.div_euclid(right)),
        Binary::Remainder if right > 0 => Some(left.rem_euclid(right)),
        _ => None,
    }
}

fn integers(thread: &Thread, operator: Binary, left: BigInt, right: BigInt) -> Result<Value> {
    thread.spend((left.bits() + right.bits()) as usize / 128)?;
    let result = match operator {
        Binary::FloorDivide | Binary::Remainder if right.is_zero() => return fail("division by zero"),
        Binary::FloorDivide => left.div_floor(&right),
        Binary::Remainder => left.mod_floor(&right),
        Binary::Add => left + right,
        Binary::Subtract => left - right,
        Binary::Multiply => left * right,
        Binary::BitOr => left | right,
        Binary::BitXor => left ^ right,
        Binary::BitAnd => left & right,
        _ => match (operator, right.to_u32()) {
            (Binary::ShiftRight, Some(count)) => left >> count,
            (_, Some(count)) if count <= MAX_SHIFT.into() => left << count,
            _ => return fail(format!("the shift count is negative or past the limit of {MAX_SHIFT}")),
        },
    };
    if result.bits() > MAX_INTEGER_BITS {
        return thread.stop(format!("an int grows past the limit of {MAX_INTEGER_BITS} bits"));
    }
    Ok(result.into())
}

fn floats(operator: Binary, left: &Value, right: &Value) -> Result<Value> {
    let (x, y) = (left.as_float()?, right.as_float()?);
    Ok(Value::from(match operator {
        Binary::Divide | Binary::FloorDivide | Binary::Remainder if y == 0.0 => return fail("division by zero"),
        Binary::Add => x + y,
        Binary::Subtract => x - y,
        Binary::Multiply => x * y,
        Binary::Divide => x / y,
        Binary::FloorDivide => (x / y).floor(),
        Binary::Remainder => x % y,
        _ => return unknown(operator, left, right),
    }))
}

fn sets(thread: &Thread, operator: Binary, left: &Dict, right: &Dict) -> Result<Value> {
    let mut kept = Vec::new();
    for (set, other) in [(left, right), (right, left)] {
        for key in set.keys() {
            if operator == Binary::BitOr || other.get(thread, &key)?.is_some() == (operator == Binary::BitAnd) {
                kept.push(key);
            }
        }
    }
    set_of(thread, kept)
}

pub(crate) fn set_of(thread: &Thread, items: Vec<Value>) -> Result<Value> {
    thread.spend(items.len())?;
    let set = Dict::default();
    items.into_iter().try_for_each(|item| set.insert(thread, item, Value::NONE).map(drop))?;
    Ok(Kind::Set(Rc::new(set)).into())
}
