//! Between Starlark's values and YAML trees. Origins survive in both directions.

use std::rc::Rc;

use pkg_document::yaml::{Dialect, scalar};
use pkg_document::{Node, Op, Origin, Step, Value as Data};
use pkg_starlark::{Dict, Kind, Result, Thread, Value, fail};

use crate::objects::{Fragment, Struct};
use crate::tree::{Collection, Item, Key, Shape, Tree, written_size};

/// What the maps and lists of a tree become in code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Fragments, except for those that were made from dicts and lists.
    AsWritten,
    Fragments,
    Dicts,
    Structs,
}

pub(crate) fn to_value(tree: &Tree, form: Form) -> Value {
    if let Some(scalar) = tree.scalar() {
        return scalar_value(scalar).with_origin(tree.origin());
    }
    if form == Form::Fragments || (form == Form::AsWritten && !tree.is_computed()) {
        return Fragment::value(tree.clone(), form);
    }
    if form == Form::Structs && tree.shape() == Some(Shape::Map) {
        return Struct::of_map(tree.clone());
    }
    let items = tree.items();
    let values = items.iter().map(|item| to_value(&item.value, form));
    match tree.shape() {
        Some(Shape::Map) => items.iter().map(|item| key_value(&item.key)).zip(values).collect::<Dict>().into(),
        _ => values.collect::<Vec<_>>().into(),
    }
}

fn scalar_value(scalar: &Data) -> Value {
    match scalar {
        Data::Bool(value) => (*value).into(),
        Data::Int(value) => (*value).into(),
        Data::BigInt(digits) => Value::parse_integer(digits, 10).map_or_else(|| digits.clone().into(), Value::from),
        Data::Float(value) => (*value).into(),
        Data::Str(text) => text.clone().into(),
        Data::Null | Data::Seq(_) | Data::Map(_) => Value::NONE,
    }
}

pub(crate) fn key_value(key: &Key) -> Value {
    if key.bare { scalar_value(&scalar::resolve(&key.text, Dialect::Kubernetes)) } else { key.text.clone().into() }
}

pub(crate) fn key_of(value: &Value) -> Result<Key> {
    match scalar::key_text(&scalar_of(value)?) {
        Some(text) => Ok(Key { text, bare: !matches!(value.kind, Kind::Str(_)) }),
        None => value.mismatch("a scalar as a key"),
    }
}

fn scalar_of(value: &Value) -> Result<Data> {
    Ok(match &value.kind {
        Kind::None => Data::Null,
        Kind::Bool(value) => Data::Bool(*value),
        Kind::Int(value) => Data::Int(*value),
        Kind::BigInt(value) => Data::BigInt(value.to_string().into()),
        Kind::Float(value) => Data::Float(*value),
        Kind::Str(text) => Data::Str(text.clone()),
        Kind::Bytes(_) => value.as_str()?.into(),
        _ => {
            let hint = match value.type_name() {
                _ if value.is_callable() => " (hint: call it)",
                "range" => " (hint: use list())",
                "@ytt:assert.assertion" => " (hint: call .check())",
                name if name.starts_with("@ytt:") => " (hint: use .string())",
                _ => "",
            };
            return fail(format!("{} does not automatically encode as YAML{hint}", value.type_name()));
        }
    })
}

/// A value as a tree, to look at it.
pub(crate) fn view(thread: &Thread, value: &Value) -> Result<Tree> {
    match value.downcast::<Fragment>() {
        Some(fragment) => Ok(fragment.tree.borrow().clone()),
        None => place(thread, value, Origin::NONE, 0),
    }
}

/// A value as the tree that a template writes at `at`, `depth` levels down.
pub(crate) fn place(thread: &Thread, value: &Value, at: Origin, depth: usize) -> Result<Tree> {
    thread.visit(depth)?;
    let item = |key: Key, value: &Value| -> Result<Item> {
        thread.allocate(size_of::<Item>() + key.text.len())?;
        Ok(Item { key, at, value: single(place(thread, value, at, depth + 1)?)?, annotations: Vec::new() })
    };
    let entry = |(key, value): &(Value, Value)| item(key_of(key)?, value);
    let (shape, items): (_, Result<_>) = match (&value.kind, value.downcast::<Struct>()) {
        (Kind::List(_) | Kind::Tuple(_) | Kind::Set(_), _) => {
            (Shape::List, value.elements(thread)?.iter().map(|value| item(Key::default(), value)).collect())
        }
        (Kind::Dict(dict), _) => (Shape::Map, dict.entries().iter().map(entry).collect()),
        (_, Some(data @ Struct { type_name: Struct::DATA, .. })) => {
            (Shape::Map, data.fields().entries().iter().map(entry).collect())
        }
        _ => return place_whole(thread, value, at, depth),
    };
    // Collecting results leaves spare room, which would be several times the size of a short list.
    let mut items: Vec<Item> = items?;
    items.shrink_to_fit();
    thread.allocate(pkg_document::COLLECTION_BYTES)?;
    Ok(Tree::Open(Collection { shape, items: Rc::new(items), origin: at, computed: true }))
}

fn place_whole(thread: &Thread, value: &Value, at: Origin, depth: usize) -> Result<Tree> {
    if let Some(fragment) = value.downcast::<Fragment>() {
        let mut tree = fragment.tree.borrow().clone();
        tree.charge(thread, depth)?;
        locate(thread, &mut tree, at);
        return Ok(tree);
    }
    thread.allocate(written_size(if let Kind::Str(text) = &value.kind { text } else { "" }, depth))?;
    thread.sources().note_read(value.origin);
    Ok(Tree::Plain(Node::new(scalar_of(value)?, used_at(thread, at, value.origin))))
}

/// Gives a position to what has none because code built it, such as the result of overlaying two dicts.
fn locate(thread: &Thread, tree: &mut Tree, at: Origin) {
    if at.is_none() || !tree.origin().is_none() {
        return;
    }
    tree.set_origin(at);
    if matches!(tree, Tree::Open(_)) {
        for item in tree.open().iter_mut().filter(|item| item.at.is_none()) {
            item.at = at;
            if item.value.scalar().is_some() {
                item.value.set_origin(used_at(thread, at, item.value.origin()));
            }
            locate(thread, &mut item.value, at);
        }
    }
}

/// The origin of what a template wrote at `at` with a value from `from`.
pub(crate) fn used_at(thread: &Thread, at: Origin, from: Origin) -> Origin {
    if at.is_none() {
        from
    } else {
        thread.sources().derive(Step { at, op: Op::Template, from, previous: Origin::NONE })
    }
}

/// Refuses documents where one value is needed.
pub(crate) fn single(tree: Tree) -> Result<Tree> {
    if tree.shape() == Some(Shape::Documents) {
        return fail("a set of documents cannot be a value (hint: use template.replace, or pick one with [0])");
    }
    Ok(tree)
}

/// A copy of a value that holds only dicts, lists and scalars, or only structs, lists and scalars.
pub(crate) fn reshape(thread: &Thread, value: &Value, form: Form) -> Result<Value> {
    Ok(to_value(&place(thread, value, Origin::NONE, 0)?, form))
}
