//! `@ytt:assert`, and the named rules that validations share with it.

use std::cmp::Ordering;

use pkg_starlark::{Args, Kind, Result, Thread, Value, fail};

use super::formats::encode_yaml;
use super::{Member, function};
use crate::convert::{Form, reshape, view};
use crate::objects::Struct;
use crate::tree::Tree;

pub(super) fn members() -> Vec<Member> {
    let with_argument = |name: &'static str| {
        function(name, move |thread, args| {
            Ok(Rule::new(thread, &name["assert.".len()..], &args.exactly::<1>()?[0])?.into_object())
        })
    };
    let mut members = Vec::from(["assert.min", "assert.max", "assert.min_len", "assert.max_len"].map(with_argument));
    members.extend([
        function("assert.equals", equals),
        function("assert.fail", |_, args| fail(format!("fail: {}", args.exactly::<1>()?[0].as_str()?))),
        function("assert.try_to", try_to),
        function("assert.not_null", |thread, args| match args.optional()? {
            ([], [Some(value)]) => Rule::NotNull.into_function().call(thread, vec![value.clone()]),
            ([], [None]) => Ok(Rule::NotNull.into_object()),
        }),
        function("assert.one_not_null", |thread, args| {
            let keys = if args.positional.is_empty() { &true.into() } else { &args.exactly::<1>()?[0] };
            Ok(Rule::new(thread, "one_not_null", keys)?.into_object())
        }),
        function("assert.one_of", |thread, args| match &args.positional[..] {
            [] => fail("got 0 arguments, want at least 1"),
            [options] => Ok(Rule::new(thread, "one_of", options)?.into_object()),
            options => Ok(Rule::new(thread, "one_of", &Value::tuple(options.to_vec()))?.into_object()),
        }),
    ]);
    members
}

fn equals(thread: &Thread, args: &Args) -> Result<Value> {
    let [expected, actual] = args.exactly()?;
    if expected.is_callable() || actual.is_callable() {
        return fail("expected argument not to be a function");
    }
    if encode_yaml(thread, expected)? == encode_yaml(thread, actual)? {
        return Ok(Value::NONE);
    }
    let side = |value: &Value| -> Result<String> {
        let text = if holds_data(&view(thread, value)?) { String::new() } else { encode_yaml(thread, value)? };
        Ok(format!("type: {})\n{text}", value.type_name()))
    };
    fail(format!("Not equal:\n(expected {}\n\n(was {}", side(expected)?, side(actual)?))
}

/// Whether any part of it came from data, which may be secret.
fn holds_data(tree: &Tree) -> bool {
    !tree.origin().is_none() || tree.items().iter().any(|item| holds_data(&item.value))
}

fn try_to(thread: &Thread, args: &Args) -> Result<Value> {
    let [attempt] = args.exactly()?;
    if !attempt.is_callable() {
        return attempt.mismatch("a function");
    }
    match attempt.call(thread, Vec::new()) {
        Ok(value) => Ok(Value::tuple(vec![value, Value::NONE])),
        Err(error) if thread.is_stopped() => Err(error),
        Err(error) => Ok(Value::tuple(vec![Value::NONE, thread.account(error.message().into())?])),
    }
}

/// A check with a name. Its messages never show the checked value.
pub(crate) enum Rule {
    NotNull,
    /// A bound, and the side of it on which a value is invalid.
    Length(i64, Ordering),
    Bound(Value, Ordering),
    /// The keys of which exactly one must be set; without any, all keys.
    OneNotNull(Option<Value>),
    OneOf(Value),
}

impl Rule {
    pub(crate) fn new(thread: &Thread, name: &str, argument: &Value) -> Result<Self> {
        let invalid_side = if name.starts_with("min") { Ordering::Less } else { Ordering::Greater };
        let sequence = |wanted: &str| match (&argument.kind, argument.elements(thread)) {
            (Kind::Tuple(_), _) => Ok(argument.clone()),
            (_, Ok(elements)) => reshape(thread, &elements.into(), Form::Dicts),
            _ => fail(format!("expected {wanted}, but was a '{}'", argument.type_name())),
        };
        Ok(match (name, &argument.kind) {
            ("min_len" | "max_len", _) => Self::Length(argument.truncated()?.as_int()?, invalid_side),
            ("min" | "max", _) => Self::Bound(reshape(thread, argument, Form::Dicts)?, invalid_side),
            ("one_of", _) => Self::OneOf(sequence("a sequence")?),
            (_, Kind::Bool(true)) => Self::OneNotNull(None),
            (_, Kind::Bool(false)) => return fail("cannot be False"),
            _ => Self::OneNotNull(Some(sequence("a sequence of keys")?)),
        })
    }

    /// What a valid value is.
    pub(crate) fn describe(&self, thread: &Thread) -> Result<String> {
        Ok(match self {
            Self::NotNull => "not null".to_owned(),
            Self::Length(bound, side) => format!("length {} {bound}", valid_operator(*side)),
            Self::Bound(bound, side) => format!("a value {} {}", valid_operator(*side), bound.repr(thread)?),
            Self::OneNotNull(None) => "exactly one of all children to be not null".to_owned(),
            Self::OneNotNull(Some(keys)) => format!("exactly one of {} to be not null", keys.repr(thread)?),
            Self::OneOf(options) => format!("one of {}", options.repr(thread)?),
        })
    }

    /// `assert.try_to` hands a template these errors as text, so they are worded as ytt's, whose rules are lambdas.
    pub(crate) fn into_function(self) -> Value {
        let parameter = match self {
            Self::OneNotNull(_) => {
                return Value::builtin("check", move |thread, args| self.check(thread, &args.exactly::<1>()?[0]));
            }
            Self::NotNull => "value",
            Self::Length(..) => "sequence",
            Self::Bound(..) | Self::OneOf(_) => "val",
        };
        Value::builtin("", move |thread, args| match &args.positional[..] {
            [] => fail(format!("function lambda missing 1 argument ({parameter})")),
            [value] => self.check(thread, value).map_err(|error| error.context("fail")),
            more => fail(format!("function lambda accepts 1 positional argument ({} given)", more.len())),
        })
    }

    fn into_object(self) -> Value {
        Struct::value("@ytt:assert.assertion", [("check", self.into_function())])
    }

    fn check(&self, thread: &Thread, value: &Value) -> Result<Value> {
        let plain = |value: &Value| reshape(thread, value, Form::Dicts);
        match self {
            Self::NotNull if value.is_none() => return fail("value is null"),
            Self::NotNull => {}
            Self::Length(bound, invalid_side) => match value.size() {
                Some(length) if (length as i64).cmp(bound) == *invalid_side => {
                    return fail(format!("length = {length}"));
                }
                Some(_) => {}
                None => return fail(format!("value of type {} has no len", value.type_name())),
            },
            Self::Bound(bound, side) => {
                if plain(value)?.compare(thread, bound, valid_operator(*side))?.is_none_or(|found| found == *side) {
                    return fail(format!("value {} {}", if side.is_lt() { "<" } else { ">" }, bound.repr(thread)?));
                }
            }
            Self::OneNotNull(keys) => one_not_null(thread, keys.as_ref(), &plain(value)?)?,
            Self::OneOf(options) => {
                if !is_among(thread, &plain(value)?, &plain(options)?)? {
                    return fail("not one of allowed values");
                }
            }
        }
        Ok(true.into())
    }
}

fn valid_operator(invalid_side: Ordering) -> &'static str {
    if invalid_side.is_lt() { ">=" } else { "<=" }
}

fn is_among(thread: &Thread, value: &Value, options: &Value) -> Result<bool> {
    options.elements(thread)?.iter().try_fold(false, |found, option| Ok(found || option.equals(thread, value)?))
}

fn one_not_null(thread: &Thread, keys: Option<&Value>, map: &Value) -> Result<()> {
    let Some(entries) = map.entries(thread)? else {
        return fail(format!("value must be a map or dict, but was '{}'", map.type_name()));
    };
    let mut set = Vec::new();
    for (key, _) in entries.iter().filter(|entry| !entry.1.is_none()) {
        if keys.map_or(Ok(true), |keys| is_among(thread, key, keys))? {
            set.push(key.clone());
        }
    }
    match set.len() {
        0 if entries.is_empty() => fail("value is empty"),
        0 => fail("all values are null"),
        1 => Ok(()),
        _ => fail(format!("{} are not null", Value::from(set).repr(thread)?)),
    }
}
