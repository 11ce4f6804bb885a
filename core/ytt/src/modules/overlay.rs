//! `@ytt:overlay`: the matchers, and `overlay.apply`.

use pkg_document::{Op, Origin, Str};
use pkg_starlark::{Args, Result, Thread, Value, fail};

use super::{Member, function};
use crate::convert::{Form, place, view};
use crate::loader::Context;
use crate::objects::Fragment;
use crate::overlay::{Patcher, is_subset, name_of, same_field, strip};
use crate::tree::Item;

pub(super) fn members(context: &Context) -> Vec<Member> {
    let strict = context.workspace().strict;
    vec![
        function("overlay.apply", move |thread, args| apply(thread, args, strict)),
        ("all", matcher("overlay.all", None, |_, _| Ok(true))),
        function("overlay.index", |_, args| {
            let wanted = args.exactly::<1>()?[0].as_int()?;
            Ok(matcher("overlay.index", None, move |_, [index, _, _]| Ok(index.as_int()? == wanted)))
        }),
        function("overlay.map_key", |_, args| {
            let key = args.exactly::<1>()?[0].as_str()?.to_owned();
            Ok(matcher("overlay.map_key", None, move |thread, [_, left, right]| {
                same_field(&key, &view(thread, left)?, &view(thread, right)?)
            }))
        }),
        function("overlay.subset", |thread, args| {
            let part = place(thread, &args.exactly::<1>()?[0], Origin::NONE, 0)?;
            let name = Some(name_of(&part).unwrap_or_default());
            Ok(matcher("overlay.subset", name, move |thread, [_, left, _]| Ok(is_subset(&part, &view(thread, left)?))))
        }),
        function("overlay.and_op", |_, args| {
            let names: Option<Vec<&Str>> = args.positional.iter().map(Value::tag).collect();
            until(
                "overlay.and_op",
                names.and_then(|names| names.into_iter().max().cloned()),
                &args.positional,
                false,
                false,
            )
        }),
        function("overlay.or_op", |_, args| until("overlay.or_op", None, &args.positional, true, true)),
        function("overlay.not_op", |_, args| until("overlay.not_op", None, args.exactly::<1>()?, true, false)),
    ]
}

/// A function of the key or index, the existing value and the overlay's value.
///
/// One that looks only at the existing value, and cannot fail, has a tag: the `metadata.name` of all that it matches, or
/// an empty one if they may have any.
fn matcher(
    name: &'static str,
    tag: Option<Str>,
    test: impl Fn(&Thread, &[Value; 3]) -> Result<bool> + 'static,
) -> Value {
    Value::tagged_builtin(name, tag, move |thread, args| Ok(test(thread, args.exactly()?)?.into()))
}

/// A matcher that gives `verdict` as soon as one of `matchers` gives `decisive`, and else the opposite.
fn until(name: &'static str, tag: Option<Str>, matchers: &[Value], decisive: bool, verdict: bool) -> Result<Value> {
    if matchers.is_empty() {
        return fail("expected at least one matcher");
    }
    let matchers = Value::tuple(matchers.to_vec());
    Ok(matcher(name, tag, move |thread, args| {
        for matcher in matchers.elements(thread)? {
            if matcher.call(thread, args.to_vec())?.as_bool()? == decisive {
                return Ok(verdict);
            }
        }
        Ok(!verdict)
    }))
}

fn apply(thread: &Thread, args: &Args, strict: bool) -> Result<Value> {
    args.keywords([])?;
    let Some((base, overlays)) = args.positional.split_first() else { return fail("expected at least one argument") };
    let mut result = Item::of(view(thread, base)?);
    let patcher = Patcher::new(thread, Op::Overlay, strict);
    for overlay in overlays {
        patcher.apply(&mut result.value, &view(thread, overlay)?)?;
        strip(&mut result);
    }
    if let Some(fragment) = base.downcast::<Fragment>() {
        fragment.tree.replace(result.value.clone());
    }
    Ok(Fragment::value(result.value, Form::Fragments))
}
