//! Values, and what every kind of value can be asked.

use std::any::Any;
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;
use pkg_document::{Origin, Str};

use crate::call::{Builtin, Function};
use crate::collections::Range;
use crate::{Args, Dict, List, Result, Thread, fail};

/// The size of the largest integer, in bits.
pub(crate) const MAX_INTEGER_BITS: u64 = 16_384;

#[derive(Clone, Default)]
pub struct Value {
    pub kind: Kind,
    /// The data that supplied it, or none for what the code itself made. It takes no part in equality.
    pub origin: Origin,
}

#[derive(Clone, Default)]
pub enum Kind {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// Always outside the range of `Int`.
    BigInt(Rc<BigInt>),
    Float(f64),
    Str(Str),
    /// A string that is not UTF-8, such as a binary file's content.
    Bytes(Rc<[u8]>),
    List(Rc<List>),
    Tuple(Rc<List>),
    Dict(Rc<Dict>),
    Set(Rc<Dict>),
    Range(Rc<Range>),
    Function(Rc<Function>),
    Builtin(Rc<Builtin>),
    Object(Rc<dyn Object>),
}

/// A kind of value that the host defines. A method that returns `None` says that the operation does not apply.
pub trait Object: Any {
    fn type_name(&self) -> &'static str;

    fn repr(&self) -> String;

    fn size(&self) -> Option<usize> {
        None
    }

    fn attribute(&self, _name: &str) -> Option<Value> {
        None
    }

    fn attribute_names(&self) -> Vec<Str> {
        Vec::new()
    }

    /// The value of `self[key]`, if there is one.
    fn get(&self, _thread: &Thread, _key: &Value) -> Result<Option<Value>> {
        fail(format!("a {} cannot be indexed", self.type_name()))
    }

    /// What a `for` loop goes through.
    fn elements(&self, _thread: &Thread) -> Result<Option<Vec<Value>>> {
        Ok(None)
    }

    /// Keys with their values, as `dict()` and `**` read them.
    fn entries(&self, _thread: &Thread) -> Result<Option<Vec<(Value, Value)>>> {
        Ok(None)
    }

    /// Whether `==` with another of its type compares identity. If not, it is an error.
    fn has_identity(&self) -> bool {
        true
    }
}

impl Value {
    pub const NONE: Value = Value { kind: Kind::None, origin: Origin::NONE };

    pub fn tuple(items: Vec<Value>) -> Self {
        Kind::Tuple(Rc::new(List::new(items))).into()
    }

    pub fn object(object: impl Object) -> Self {
        Kind::Object(Rc::new(object)).into()
    }

    /// A function written in Rust. Its errors are prefixed with `name`, unless that is empty.
    pub fn builtin(name: &'static str, run: impl Fn(&Thread, &Args) -> Result<Value> + 'static) -> Self {
        Self::tagged_builtin(name, None, run)
    }

    /// As [`Value::builtin`], with something that its host knows about the function. Code cannot see the tag.
    pub fn tagged_builtin(
        name: &'static str,
        tag: Option<Str>,
        run: impl Fn(&Thread, &Args) -> Result<Value> + 'static,
    ) -> Self {
        Kind::Builtin(Rc::new(Builtin { name, run: Box::new(run), tag })).into()
    }

    pub fn tag(&self) -> Option<&Str> {
        if let Kind::Builtin(builtin) = &self.kind { builtin.tag.as_ref() } else { None }
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Kind::Bytes(error.into_bytes().into()).into(), Self::from)
    }

    /// Reads digits with an optional sign. Too many of them are refused.
    pub fn parse_integer(digits: &str, radix: u32) -> Option<BigInt> {
        let fits = digits.len() as u64 * u64::from(radix.ilog2()) <= MAX_INTEGER_BITS && !digits.contains('_');
        fits.then(|| BigInt::parse_bytes(digits.as_bytes(), radix)).flatten()
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { kind: self.kind, origin }
    }

    pub fn type_name(&self) -> &'static str {
        match &self.kind {
            Kind::None => "NoneType",
            Kind::Bool(_) => "bool",
            Kind::Int(_) | Kind::BigInt(_) => "int",
            Kind::Float(_) => "float",
            Kind::Str(_) | Kind::Bytes(_) => "string",
            Kind::List(_) => "list",
            Kind::Tuple(_) => "tuple",
            Kind::Dict(_) => "dict",
            Kind::Set(_) => "set",
            Kind::Range(_) => "range",
            Kind::Function(_) => "function",
            Kind::Builtin(_) => "builtin_function_or_method",
            Kind::Object(object) => object.type_name(),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self.kind, Kind::None)
    }

    pub fn is_callable(&self) -> bool {
        matches!(self.kind, Kind::Function(_) | Kind::Builtin(_))
    }

    pub fn is_true(&self) -> bool {
        match self.kind {
            Kind::None => false,
            Kind::Bool(value) => value,
            Kind::Int(value) => value != 0,
            Kind::Float(value) => value != 0.0,
            _ => self.size() != Some(0),
        }
    }

    /// What `len` gives. A string's length is in bytes.
    pub fn size(&self) -> Option<usize> {
        match &self.kind {
            Kind::Str(text) => Some(text.len()),
            Kind::Bytes(bytes) => Some(bytes.len()),
            Kind::List(list) | Kind::Tuple(list) => Some(list.items().len()),
            Kind::Dict(dict) | Kind::Set(dict) => Some(dict.size()),
            Kind::Range(range) => Some(range.size()),
            Kind::Object(object) => object.size(),
            _ => None,
        }
    }

    /// How many parameters a function written in Starlark declares.
    pub fn parameter_count(&self) -> Option<usize> {
        if let Kind::Function(function) = &self.kind { Some(function.parameter_count()) } else { None }
    }

    pub fn downcast<T: Object>(&self) -> Option<&T> {
        if let Kind::Object(object) = &self.kind { (&**object as &dyn Any).downcast_ref() } else { None }
    }

    /// The error for a value that is not what was `wanted`.
    pub fn mismatch<T>(&self, wanted: &str) -> Result<T> {
        fail(format!("expected {wanted}, but was {}", self.type_name()))
    }

    pub fn as_bool(&self) -> Result<bool> {
        if let Kind::Bool(value) = self.kind { Ok(value) } else { self.mismatch("a bool") }
    }

    pub fn as_int(&self) -> Result<i64> {
        match self.kind {
            Kind::Int(value) => Ok(value),
            Kind::BigInt(_) => fail("the int is past the limit of 64 bits"),
            _ => self.mismatch("an int"),
        }
    }

    pub(crate) fn as_big(&self) -> Option<BigInt> {
        match &self.kind {
            Kind::Int(value) => Some((*value).into()),
            Kind::BigInt(value) => Some((**value).clone()),
            _ => None,
        }
    }

    /// An int or a float, as a float.
    pub fn as_float(&self) -> Result<f64> {
        match &self.kind {
            Kind::Int(value) => Ok(*value as f64),
            Kind::BigInt(value) => Ok(value.to_f64().unwrap_or(f64::NAN)),
            Kind::Float(value) => Ok(*value),
            _ => self.mismatch("a number"),
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_))
    }

    /// An int, or a float without its fraction.
    pub fn truncated(&self) -> Result<Value> {
        match self.kind {
            Kind::Int(_) | Kind::BigInt(_) => Ok(self.clone()),
            Kind::Float(value) => match <BigInt as num_traits::FromPrimitive>::from_f64(value) {
                Some(whole) => Ok(whole.into()),
                None => fail("cannot convert infinity or NaN to an int"),
            },
            _ => self.mismatch("a number"),
        }
    }

    pub fn as_str(&self) -> Result<&str> {
        match &self.kind {
            Kind::Str(text) => Ok(text),
            Kind::Bytes(_) => fail("expected text, but the string is not UTF-8 (binary data needs base64.encode)"),
            _ => self.mismatch("a string"),
        }
    }

    pub fn as_bytes(&self) -> Result<&[u8]> {
        if let Kind::Bytes(bytes) = &self.kind { Ok(bytes) } else { self.as_str().map(str::as_bytes) }
    }

    /// A mapping's keys and values.
    pub fn entries(&self, thread: &Thread) -> Result<Option<Vec<(Value, Value)>>> {
        match &self.kind {
            Kind::Dict(dict) => Ok(Some(dict.entries())),
            Kind::Object(object) => object.entries(thread),
            _ => Ok(None),
        }
    }

    /// What a `for` loop would go through.
    pub fn elements(&self, thread: &Thread) -> Result<Vec<Value>> {
        let elements = match &self.kind {
            Kind::List(list) | Kind::Tuple(list) => Some(list.items().clone()),
            Kind::Dict(dict) | Kind::Set(dict) => Some(dict.keys()),
            Kind::Range(range) => {
                thread.check_items(range.size())?;
                Some(range.values().collect())
            }
            Kind::Object(object) => object.elements(thread)?,
            _ => None,
        };
        let Some(elements) = elements else { return fail(format!("{} value is not iterable", self.type_name())) };
        thread.spend(elements.len() / 8)?;
        Ok(elements)
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self { kind, origin: Origin::NONE }
    }
}

macro_rules! conversions {
    ($($name:ident: $from:ty => $kind:expr,)*) => {$(
        impl From<$from> for Value {
            fn from($name: $from) -> Self {
                $kind.into()
            }
        }
    )*};
}

conversions! {
    value: bool => Kind::Bool(value),
    value: i64 => Kind::Int(value),
    value: usize => Kind::Int(value as i64),
    value: BigInt => value.to_i64().map_or_else(|| Kind::BigInt(Rc::new(value)), Kind::Int),
    value: f64 => Kind::Float(value),
    value: Str => Kind::Str(value),
    value: &str => Kind::Str(value.into()),
    value: String => Kind::Str(value.into()),
    items: Vec<Value> => Kind::List(Rc::new(List::new(items))),
    dict: Dict => Kind::Dict(Rc::new(dict)),
}
