//! What an overlay's item does with its matches.

use pkg_document::Diagnostic;
use pkg_starlark::{Args, Kind, Result, Thread, Value, fail};

use super::is_subset;
use crate::convert::{Form, place, single, to_value};
use crate::tree::{Item, Tree};

pub(super) enum Action<'a> {
    Merge,
    Remove,
    Append,
    Replace { via: Option<&'a Value>, or_add: bool },
    Insert { via: Option<&'a Value>, before: bool, after: bool },
    Assert { via: Option<&'a Value> },
}

impl<'a> Action<'a> {
    pub(super) fn of(item: &'a Item) -> Result<Self> {
        let mut found = None;
        for annotation in &item.annotations {
            let Some(action) = annotation.read(|args| Self::parse(&annotation.name, args))? else { continue };
            if found.replace((&annotation.name, action)).is_some_and(|(earlier, _)| *earlier != annotation.name) {
                return Err(Diagnostic::error("an item can have only one overlay operation").at(annotation.at));
            }
        }
        Ok(found.map_or(Self::Merge, |found| found.1))
    }

    fn parse(name: &str, args: &'a Args) -> Result<Option<Self>> {
        let flag = |value: Option<&Value>| value.map_or(Ok(false), Value::as_bool);
        let function = |via: Option<&'a Value>| match via {
            Some(via) if !via.is_callable() => via.mismatch("`via` to be a function"),
            _ => Ok(via),
        };
        Ok(Some(match name {
            "overlay/merge" => Self::Merge,
            "overlay/remove" => Self::Remove,
            "overlay/append" => Self::Append,
            "overlay/assert" => Self::Assert { via: function(args.keywords(["via"])?[0])? },
            "overlay/replace" => {
                let [via, or_add] = args.keywords(["via", "or_add"])?;
                Self::Replace { via: function(via)?, or_add: flag(or_add)? }
            }
            "overlay/insert" if args.named.is_empty() => return fail("expected before=True or after=True"),
            "overlay/insert" => {
                let [via, before, after] = args.keywords(["via", "before", "after"])?;
                Self::Insert { via: function(via)?, before: flag(before)?, after: flag(after)? }
            }
            _ => return Ok(None),
        }))
    }

    /// The value that it writes.
    pub(super) fn value(&self, thread: &Thread, old: &Tree, new: &Item) -> Result<Tree> {
        let (Self::Replace { via: Some(via), .. } | Self::Insert { via: Some(via), .. }) = self else {
            return Ok(new.value.clone());
        };
        single(place(thread, &call(thread, via, old, new)?, new.at, 0)?)
    }
}

fn call(thread: &Thread, via: &Value, old: &Tree, new: &Item) -> Result<Value> {
    let args = vec![to_value(old, Form::Fragments), to_value(&new.value, Form::Fragments)];
    thread.nest(new.at, || "for this item of the overlay".to_owned(), || via.call(thread, args))
}

pub(super) fn assert(thread: &Thread, via: Option<&Value>, old: &Tree, new: &Item) -> Result<()> {
    let failed = |why: &str| {
        let error = Diagnostic::error(format!("the overlay's assertion failed: {why}")).at(new.at);
        Err(error.label(old.origin(), "the value is from here").without_excerpt())
    };
    let Some(via) = via else {
        return if is_subset(&new.value, old) { Ok(()) } else { failed("the values are not equal") };
    };
    let result = call(thread, via, old, new)?;
    let pair = if let Kind::Tuple(pair) | Kind::List(pair) = &result.kind { pair.items().clone() } else { Vec::new() };
    match (&result.kind, &pair[..]) {
        (Kind::None | Kind::Bool(true), _) | (_, [Value { kind: Kind::Bool(true), .. }, _]) => Ok(()),
        (Kind::Bool(false), _) => failed("`via` returned False"),
        (_, [Value { kind: Kind::Bool(false), .. }, message]) => failed(message.as_str()?),
        _ => result.mismatch("`via` to return None, a bool, or a bool and a message"),
    }
}
