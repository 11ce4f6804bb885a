//! What templates compute with. As in Go, maps are shared and change in place, and `int` is not `int64`.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use pkg_document::{Node, Origin, Str, Value as Yaml};

use crate::{Buffer, Result, Taint, Text, fail, format};

#[derive(Clone, Default)]
pub struct Value {
    pub data: Data,
    pub origin: Origin,
    pub(crate) taint: Taint,
}

#[derive(Clone, Default)]
pub enum Data {
    /// No value at all, which a pipeline makes of nil. Its fields are missing too.
    #[default]
    Missing,
    /// A null or absent entry. Asking for its field is an error.
    Nil,
    Bool(bool),
    Int(i64),
    Int64(i64),
    Float(f64),
    Str(Text),
    Bytes(Arc<[u8]>),
    List(Rc<List>),
    Map(Rc<Dict>),
    Object(Rc<dyn Object>),
}

pub struct List {
    pub items: Vec<Value>,
    /// Go's name for the type.
    pub type_name: &'static str,
}

/// A Go slice that was never allocated: an empty list, except that it is encoded as null. The trailing space marks it,
/// and [`Value::type_name`] trims that.
pub(crate) const NIL_LIST: &str = "[]interface {} ";
pub(crate) const NIL_STRINGS: &str = "[]string ";

impl List {
    pub(crate) fn is_nil(&self) -> bool {
        matches!(self.type_name, NIL_LIST | NIL_STRINGS)
    }
}

pub struct Dict {
    pub entries: Entries,
    pub shape: Shape,
}

pub enum Entries {
    Own(RefCell<BTreeMap<Str, Value>>),
    /// Go can give one map two types.
    Of(Rc<Dict>),
}

impl Entries {
    /// `None` if they are another map's.
    pub(crate) fn own(&mut self) -> Option<&mut BTreeMap<Str, Value>> {
        match self {
            Self::Own(entries) => Some(entries.get_mut()),
            Self::Of(_) => None,
        }
    }

    fn drain(&mut self) -> impl Iterator<Item = Value> + use<> {
        self.own().map(std::mem::take).unwrap_or_default().into_values()
    }
}

impl std::ops::Deref for Entries {
    type Target = RefCell<BTreeMap<Str, Value>>;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Own(entries) => entries,
            Self::Of(map) => &map.entries,
        }
    }
}

impl Drop for List {
    fn drop(&mut self) {
        if self.items.iter().any(Value::is_container) {
            release(std::mem::take(&mut self.items));
        }
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        release(self.entries.drain().filter(Value::is_container).collect());
    }
}

/// Drops values without recursion, because a loop can nest them deeper than any stack.
fn release(mut pending: Vec<Value>) {
    while let Some(value) = pending.pop() {
        match value.data {
            Data::List(list) => {
                pending.extend(Rc::into_inner(list).into_iter().flat_map(|mut it| std::mem::take(&mut it.items)))
            }
            Data::Map(map) => pending.extend(Rc::into_inner(map).into_iter().flat_map(|mut it| it.entries.drain())),
            _ => {}
        }
    }
}

impl Value {
    pub(crate) fn is_container(&self) -> bool {
        matches!(self.data, Data::List(_) | Data::Map(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Any,
    /// `map[string]string`, where an absent key gives `""`.
    Strings,
    /// Helm's type for `.Values`, which has methods.
    Values(&'static str),
}

/// A Go value with methods.
pub trait Object: Any {
    fn type_name(&self) -> &'static str;
    /// Reads a field or calls a method; `None` if there is none of that name.
    fn member(&self, name: &str, arguments: &[Value]) -> Option<Result<Value>>;
    /// The plain data that it is encoded as, and, unless it is a struct, ranged over and indexed as.
    fn plain(&self) -> Value;
    fn kind(&self) -> &'static str {
        "struct"
    }
    fn display(&self) -> String {
        format::display(&self.plain())
    }
}

/// A struct with fixed fields, each as its name in templates, its name in JSON, and its value.
pub struct Record {
    pub type_name: &'static str,
    pub fields: Vec<(&'static str, &'static str, Value)>,
    /// What its `String` method gives, if it has one.
    pub text: Option<String>,
}

impl Object for Record {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn member(&self, name: &str, _: &[Value]) -> Option<Result<Value>> {
        let field = self.fields.iter().find(|field| field.0 == name).map(|field| field.2.clone());
        field.or_else(|| self.text.as_deref().filter(|_| name == "String").map(Value::from)).map(Ok)
    }

    fn plain(&self) -> Value {
        Value::map(self.fields.iter().filter(|field| !field.1.is_empty()).map(|field| (field.1, field.2.clone())))
    }

    fn display(&self) -> String {
        let fields = || self.fields.iter().map(|field| format::display(&field.2)).collect::<Vec<_>>().join(" ");
        self.text.clone().unwrap_or_else(|| format!("{{{}}}", fields()))
    }
}

impl Dict {
    pub fn get(&self, key: &str) -> Option<Value> {
        self.entries.borrow().get(key).cloned()
    }

    pub fn insert(&self, key: impl Into<Str>, value: Value) {
        self.entries.borrow_mut().insert(key.into(), value);
    }

    /// Helm never makes an empty map of strings: it leaves that nil.
    pub(crate) fn is_nil(&self) -> bool {
        self.shape == Shape::Strings && self.entries.borrow().is_empty()
    }

    /// The entry, or what Go gives for an absent one.
    pub(crate) fn get_or_zero(&self, key: &str) -> Value {
        match self.get(key) {
            Some(value) => value.stored(),
            None if self.shape == Shape::Strings => "".into(),
            None => Data::Nil.into(),
        }
    }

    /// A copy of the entries, sorted by key, which stays valid while the map changes.
    pub fn pairs(&self) -> Vec<(Str, Value)> {
        self.entries.borrow().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

/// The maps that may have come to hold themselves. Dropping this empties them, or they would never be freed.
#[derive(Default)]
pub(crate) struct Changed(Vec<Weak<Dict>>);

impl Changed {
    pub(crate) fn insert(&mut self, map: &Rc<Dict>, key: Str, value: Value) {
        if matches!(value.data, Data::List(_) | Data::Map(_) | Data::Object(_)) && Rc::weak_count(map) == 0 {
            self.0.push(Rc::downgrade(map));
        }
        map.insert(key, value);
    }
}

impl Drop for Changed {
    fn drop(&mut self) {
        self.0.iter().filter_map(Weak::upgrade).for_each(|map| drop(map.entries.take()));
    }
}

impl Value {
    pub fn map<K: Into<Str>>(pairs: impl IntoIterator<Item = (K, Value)>) -> Value {
        Value::shaped(Shape::Any, pairs)
    }

    pub fn shaped<K: Into<Str>>(shape: Shape, pairs: impl IntoIterator<Item = (K, Value)>) -> Value {
        let entries = RefCell::new(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect());
        Data::Map(Rc::new(Dict { entries: Entries::Own(entries), shape })).into()
    }

    /// The same map under another type: a change to either is a change to both.
    pub fn retyped(&self, shape: Shape) -> Result<Value> {
        Ok(Data::Map(Rc::new(Dict { entries: Entries::Of(self.dict()?), shape })).into())
    }

    pub fn empty_map() -> Value {
        Value::map(Vec::<(Str, Value)>::new())
    }

    pub fn list(type_name: &'static str, items: Vec<Value>) -> Value {
        Data::List(Rc::new(List { items, type_name })).into()
    }

    pub fn strings<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        Value::list("[]string", items.into_iter().map(Into::into).collect())
    }

    pub fn object(object: impl Object) -> Value {
        Data::Object(Rc::new(object)).into()
    }

    pub fn int(value: i64) -> Value {
        Data::Int(value).into()
    }

    /// Converts a tree. An integer becomes a float, as it does when Helm reads a file, unless `stays_integer`.
    pub fn from_node(node: &Node, stays_integer: &dyn Fn(Origin) -> bool) -> Value {
        let convert = |node: &Node| Value::from_node(node, stays_integer);
        let value: Value = match &node.value {
            Yaml::Null => Data::Nil.into(),
            Yaml::Bool(value) => (*value).into(),
            Yaml::Int(value) if stays_integer(node.origin) => (*value).into(),
            Yaml::Int(value) => (*value as f64).into(),
            Yaml::BigInt(digits) => digits.parse::<f64>().unwrap_or_default().into(),
            Yaml::Float(value) => (*value).into(),
            Yaml::Str(text) => text.clone().into(),
            Yaml::Seq(items) => items.iter().map(convert).collect::<Vec<_>>().into(),
            Yaml::Map(map) => Value::map(map.entries().iter().map(|entry| (entry.key.clone(), convert(&entry.node)))),
        };
        Value { origin: node.origin, ..value }
    }

    /// Other data from the same source.
    pub(crate) fn with(&self, data: impl Into<Value>) -> Value {
        Value { data: data.into().data, origin: self.origin, taint: self.taint }
    }

    /// The value as a list or map holds it.
    pub(crate) fn stored(mut self) -> Value {
        if matches!(self.data, Data::Missing) {
            self.data = Data::Nil;
        }
        self
    }

    pub(crate) fn is_nil(&self) -> bool {
        matches!(self.data, Data::Nil | Data::Missing)
    }

    /// Whether `if` takes it as true.
    pub fn is_true(&self) -> bool {
        match &self.data {
            Data::Missing | Data::Nil => false,
            Data::Bool(value) => *value,
            Data::Int(value) | Data::Int64(value) => *value != 0,
            Data::Float(value) => *value != 0.0,
            Data::Str(text) => !text.is_empty(),
            Data::Bytes(bytes) => !bytes.is_empty(),
            Data::List(list) => !list.items.is_empty(),
            Data::Map(map) => !map.entries.borrow().is_empty(),
            Data::Object(object) => matches!(object.kind(), "struct" | "ptr") || object.plain().is_true(),
        }
    }

    pub fn kind(&self) -> &'static str {
        match &self.data {
            Data::Missing | Data::Nil => "invalid",
            Data::Bool(_) => "bool",
            Data::Int(_) => "int",
            Data::Int64(_) => "int64",
            Data::Float(_) => "float64",
            Data::Str(_) => "string",
            Data::Bytes(_) | Data::List(_) => "slice",
            Data::Map(_) => "map",
            Data::Object(object) => object.kind(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match &self.data {
            Data::Missing | Data::Nil => "<nil>",
            Data::Bytes(_) => "[]uint8",
            Data::List(list) => list.type_name.trim_end(),
            Data::Map(map) => match map.shape {
                Shape::Any => "map[string]interface {}",
                Shape::Strings => "map[string]string",
                Shape::Values(name) => name,
            },
            Data::Object(object) => object.type_name(),
            _ => self.kind(),
        }
    }

    /// The list or map behind an object of such a kind; any other value as it is.
    pub(crate) fn unwrapped(&self) -> Value {
        match &self.data {
            Data::Object(object) if !matches!(object.kind(), "struct" | "ptr") => object.plain(),
            _ => self.clone(),
        }
    }

    pub(crate) fn downcast<T: Object>(&self) -> Option<&T> {
        let Data::Object(object) = &self.data else { return None };
        let any: &dyn Any = &**object;
        any.downcast_ref()
    }

    pub(crate) fn mismatch<T>(&self, expected: &str) -> Result<T> {
        let error = pkg_document::Diagnostic::error(format!(
            "wrong type for value; expected {expected}; got {}",
            if self.is_nil() { "nil" } else { self.type_name() }
        ));
        Err(if self.origin.is_none() { error } else { error.label(self.origin, "the value is set here") })
    }

    pub fn text(&self) -> Result<&Text> {
        if let Data::Str(text) = &self.data { Ok(text) } else { self.mismatch("string") }
    }

    pub fn str(&self) -> Result<&str> {
        self.text().map(|text| &**text)
    }

    /// The value for a parameter of type `int`, which Go fills from nothing else.
    pub(crate) fn as_int(&self) -> Result<i64> {
        if let Data::Int(value) = self.data { Ok(value) } else { self.mismatch("int") }
    }

    pub(crate) fn as_bool(&self) -> Result<bool> {
        if let Data::Bool(value) = self.data { Ok(value) } else { self.mismatch("bool") }
    }

    /// The value for a parameter that is a map, where a missing value counts as an empty one.
    pub fn dict(&self) -> Result<Rc<Dict>> {
        match &self.data {
            Data::Map(map) if map.shape != Shape::Strings => Ok(map.clone()),
            Data::Missing => Value::empty_map().dict(),
            _ => self.mismatch("map[string]interface {}"),
        }
    }

    pub(crate) fn as_list(&self) -> Result<Rc<List>> {
        match self.unwrapped().data {
            Data::List(list) => Ok(list),
            _ => self.mismatch("a list"),
        }
    }

    /// The text that Sprig's `toString` gives.
    pub(crate) fn to_text(&self) -> Text {
        match &self.data {
            Data::Str(text) => text.clone(),
            Data::Bytes(bytes) => Text::from_bytes(bytes),
            _ => format::display(self).into(),
        }
    }

    /// Go's `reflect.DeepEqual`, for values whose size has been checked.
    pub(crate) fn deep_equal(&self, other: &Value) -> bool {
        match (&self.data, &other.data) {
            (Data::Missing | Data::Nil, Data::Missing | Data::Nil) => true,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Int(a), Data::Int(b)) | (Data::Int64(a), Data::Int64(b)) => a == b,
            (Data::Float(a), Data::Float(b)) => a == b,
            (Data::Str(a), Data::Str(b)) => **a == **b,
            (Data::Bytes(a), Data::Bytes(b)) => a == b,
            _ if self.type_name() != other.type_name() => false,
            (Data::List(a), Data::List(b)) => {
                a.items.len() == b.items.len() && a.items.iter().zip(&b.items).all(|(a, b)| a.deep_equal(b))
            }
            (Data::Map(a), Data::Map(b)) => {
                let (a, b) = (a.entries.borrow(), b.entries.borrow());
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && a.1.deep_equal(b.1))
            }
            (Data::Object(a), Data::Object(b)) => a.plain().deep_equal(&b.plain()),
            _ => false,
        }
    }

    /// Reads `.name`, or calls the method of that name.
    pub(crate) fn member(&self, name: &str, arguments: &[Value]) -> Result<Value> {
        let found = match &self.data {
            Data::Missing => return Ok(Value::default()),
            Data::Nil => return fail(format!("nil pointer evaluating interface {{}}.{name}")),
            Data::Map(map) => match (map.shape, name) {
                (Shape::Values(_), "AsMap") => Some(Ok(Value::map(map.pairs()))),
                (Shape::Values(_), "YAML") => Some(crate::to_yaml(self).map(|yaml| (yaml + "\n").into())),
                (Shape::Values(_), "Table" | "PathValue") => Some(self.at_path(arguments, name == "Table")),
                _ if arguments.is_empty() => return Ok(map.get_or_zero(name)),
                _ => return fail(format!("{name} is not a method but has arguments")),
            },
            Data::Object(object) => object.member(name, arguments),
            _ => None,
        };
        let value =
            found.unwrap_or_else(|| fail(format!("can't evaluate field {name} in type {}", self.type_name())))?;
        Ok(if self.taint == Taint::NONE { value } else { Value { taint: self.taint, ..value } })
    }

    fn at_path(&self, arguments: &[Value], table: bool) -> Result<Value> {
        let [path] = arguments else { return fail("the method takes one path") };
        let path = path.str()?;
        match path.split('.').try_fold(self.clone(), |value, key| value.dict().ok()?.get(key)) {
            Some(value) if matches!(value.data, Data::Map(_)) == table => Ok(value),
            _ => fail(format!("{path:?} is not a {}", if table { "table" } else { "value" })),
        }
    }
}

macro_rules! convert {
    ($($from:ty => $make:expr),* $(,)?) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Value { data: $make(value), origin: Origin::NONE, taint: Taint::NONE }
            }
        }
    )*};
}

convert! {
    Data => std::convert::identity,
    bool => Data::Bool,
    i64 => Data::Int64,
    f64 => Data::Float,
    Text => Data::Str,
    Str => |text: Str| Data::Str(Text::Plain(text)),
    &str => |text: &str| Data::Str(text.into()),
    String => |text: String| Data::Str(text.into()),
    Buffer => |buffer: Buffer| Data::Str(buffer.into()),
    Vec<Value> => |items| Data::List(Rc::new(List { items, type_name: "[]interface {}" })),
}
