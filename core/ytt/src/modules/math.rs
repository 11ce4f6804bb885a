//! `@ytt:math`. The functions are computed in software, so they give the same bits on every machine.

use std::f64::consts::{E, PI};

use pkg_starlark::{Kind, Result, Value};

use super::{Member, function};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const UNARY: [(&str, Unary); 19] = [
    ("math.acos", libm::acos),
    ("math.acosh", libm::acosh),
    ("math.asin", libm::asin),
    ("math.asinh", libm::asinh),
    ("math.atan", libm::atan),
    ("math.atanh", libm::atanh),
    ("math.cos", libm::cos),
    ("math.cosh", libm::cosh),
    ("math.degrees", |x| 360.0 * x / (2.0 * PI)),
    ("math.exp", libm::exp),
    ("math.fabs", libm::fabs),
    ("math.gamma", libm::tgamma),
    ("math.radians", |x| 2.0 * PI * x / 360.0),
    ("math.round", libm::round),
    ("math.sin", libm::sin),
    ("math.sinh", libm::sinh),
    ("math.sqrt", libm::sqrt),
    ("math.tan", libm::tan),
    ("math.tanh", libm::tanh),
];

const BINARY: [(&str, Binary); 6] = [
    ("math.atan2", libm::atan2),
    ("math.copysign", libm::copysign),
    ("math.hypot", libm::hypot),
    ("math.mod", libm::fmod),
    ("math.pow", libm::pow),
    ("math.remainder", libm::remainder),
];

pub(super) fn members() -> Vec<Member> {
    let mut members = vec![
        ("e", E.into()),
        ("pi", PI.into()),
        function("math.ceil", |_, args| whole(&args.exactly::<1>()?[0], libm::ceil)),
        function("math.floor", |_, args| whole(&args.exactly::<1>()?[0], libm::floor)),
        function("math.log", |_, args| {
            let ([x], [base]) = args.optional()?;
            Ok((libm::log(x.as_float()?) / libm::log(base.map_or(Ok(E), Value::as_float)?)).into())
        }),
    ];
    members.extend(
        UNARY.map(|(name, run)| function(name, move |_, args| Ok(run(args.exactly::<1>()?[0].as_float()?).into()))),
    );
    members.extend(BINARY.map(|(name, run)| {
        function(name, move |_, args| {
            let [x, y] = args.exactly()?;
            Ok(run(x.as_float()?, y.as_float()?).into())
        })
    }));
    members
}

fn whole(number: &Value, round: Unary) -> Result<Value> {
    if let Kind::Float(value) = number.kind { Value::from(round(value)).truncated() } else { number.truncated() }
}
