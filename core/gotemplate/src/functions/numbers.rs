//! Sprig's arithmetic, which takes anything for a number and makes zero of what is not one.

use super::{ANY, Function, derives, ok};
use crate::{Data, Engine, Result, Value, check_items, fail, scan};

pub(super) const FUNCTIONS: &[Function] = &[
    derives("int", 1, 1, |_, a| ok(Value::int(to_integer(&a[0])))),
    derives("int64", 1, 1, |_, a| ok(to_integer(&a[0]))),
    derives("float64", 1, 1, |_, a| ok(to_float(&a[0]))),
    derives("atoi", 1, 1, |_, a| ok(Value::int(a[0].str()?.parse().unwrap_or(0)))),
    derives("toDecimal", 1, 1, |_, a| ok(i64::from_str_radix(&a[0].to_text(), 8).unwrap_or(0))),
    derives("add1", 1, 1, |_, a| ok(to_integer(&a[0]).wrapping_add(1))),
    derives("add", 0, ANY, |_, a| integers(a, i64::wrapping_add)),
    derives("sub", 2, 2, |_, a| integers(a, i64::wrapping_sub)),
    derives("mul", 1, ANY, |_, a| integers(a, i64::wrapping_mul)),
    derives("div", 2, 2, |_, a| divide(a, i64::wrapping_div)),
    derives("mod", 2, 2, |_, a| divide(a, i64::wrapping_rem)),
    derives("max", 1, ANY, |_, a| integers(a, i64::max)),
    derives("min", 1, ANY, |_, a| integers(a, i64::min)),
    derives("add1f", 1, 1, |_, a| floats(&[a[0].clone(), Value::int(1)], add)),
    derives("addf", 0, ANY, |_, a| floats(a, add)),
    derives("subf", 1, ANY, |_, a| floats(a, |a, b| add(a, -b))),
    derives("mulf", 1, ANY, |_, a| floats(a, |a, b| to_places(a * b, places(a) + places(b)))),
    derives("divf", 1, ANY, |_, a| {
        if a[1..].iter().any(|value| to_float(value) == 0.0) { fail("division by 0") } else { floats(a, quotient) }
    }),
    derives("maxf", 1, ANY, |_, a| floats(a, f64::max)),
    derives("minf", 1, ANY, |_, a| floats(a, f64::min)),
    derives("ceil", 1, 1, |_, a| ok(to_float(&a[0]).ceil())),
    derives("floor", 1, 1, |_, a| ok(to_float(&a[0]).floor())),
    derives("round", 2, ANY, |_, a| {
        let scale = 10f64.powf(a[1].as_int()? as f64);
        let scaled = to_float(&a[0]) * scale;
        ok(if scaled.fract() >= a.get(2).map_or(0.5, to_float) { scaled.ceil() } else { scaled.floor() } / scale)
    }),
    derives("until", 1, 1, |_, a| {
        let stop = a[0].as_int()?;
        int_list(steps(0, stop, if stop < 0 { -1 } else { 1 })?)
    }),
    derives("untilStep", 3, 3, |_, a| int_list(steps(a[0].as_int()?, a[1].as_int()?, a[2].as_int()?)?)),
    derives("seq", 0, ANY, sequence),
];

pub(super) fn to_integer(value: &Value) -> i64 {
    match &value.data {
        Data::Int(value) | Data::Int64(value) => *value,
        Data::Float(value) => *value as i64,
        Data::Bool(value) => i64::from(*value),
        Data::Str(text) => {
            let whole = text.split_once('.').filter(|(_, zeros)| !zeros.is_empty() && zeros.bytes().all(|b| b == b'0'));
            scan::integer(whole.map_or(&**text, |(whole, _)| whole)).unwrap_or(0)
        }
        _ => 0,
    }
}

fn to_float(value: &Value) -> f64 {
    match &value.data {
        Data::Float(value) => *value,
        Data::Str(text) => text.parse().unwrap_or(0.0),
        _ => to_integer(value) as f64,
    }
}

fn integers(values: &[Value], combine: fn(i64, i64) -> i64) -> Result<Value> {
    ok(values.iter().map(to_integer).reduce(combine).unwrap_or(0))
}

fn divide(values: &[Value], combine: fn(i64, i64) -> i64) -> Result<Value> {
    if to_integer(&values[1]) == 0 { fail("integer divide by zero") } else { integers(values, combine) }
}

fn floats(values: &[Value], combine: fn(f64, f64) -> f64) -> Result<Value> {
    ok(values.iter().map(to_float).reduce(combine).unwrap_or(0.0))
}

// Sprig computes in decimal, so that 0.1 + 0.2 is 0.3. Rounding to the places that the exact result has does the same.
fn places(value: f64) -> usize {
    value.to_string().split_once('.').map_or(0, |(_, fraction)| fraction.len())
}

fn to_places(value: f64, places: usize) -> f64 {
    format!("{value:.places$}").parse().unwrap_or(value)
}

fn add(a: f64, b: f64) -> f64 {
    to_places(a + b, places(a).max(places(b)))
}

fn quotient(a: f64, b: f64) -> f64 {
    let scale = 10f64.powi(places(a).max(places(b)).min(15) as i32);
    to_places(to_places(a * scale, 4) / to_places(b * scale, 4), 16)
}

fn steps(start: i64, stop: i64, step: i64) -> Result<Vec<i64>> {
    let distance = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
    let count = if distance > 0 { (distance as u128).div_ceil(step.unsigned_abs().into()) as usize } else { 0 };
    check_items(count)?;
    Ok((0..count as i64).map(|index| start.wrapping_add(index.wrapping_mul(step))).collect())
}

fn int_list(numbers: Vec<i64>) -> Result<Value> {
    Ok(Value::list("[]int", numbers.into_iter().map(Value::int).collect()))
}

fn sequence(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let (start, step, end) = match a.iter().map(Value::as_int).collect::<Result<Vec<_>>>()?[..] {
        [end] => (1, None, end),
        [start, end] => (start, None, end),
        [start, step, end] => (start, Some(step), end),
        _ => return ok(""),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(start, end.saturating_add(direction), step.unwrap_or(direction))?;
    ok(numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(" "))
}
