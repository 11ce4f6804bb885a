//! Finds the items that an overlay's item applies to, and checks that there are as many as it expects.

use pkg_document::{Diagnostic, Op, Origin, Str};
use pkg_starlark::{Kind, Result, Thread, Value, fail};

use super::mismatch::Mismatch;
use super::{MATCH, Target};
use crate::convert::{Form, key_value, to_value};
use crate::tree::{Item, Shape, Tree};

/// How many matches there may be. One, unless a keyword says otherwise.
#[derive(Clone, Copy)]
pub(super) struct Expectation<'a> {
    expects: Option<&'a Value>,
    missing_ok: Option<&'a Value>,
    /// Like `expects`, but another number skips the item instead of failing.
    when: Option<&'a Value>,
}

impl<'a> Expectation<'a> {
    pub(super) const DEFAULT: Self = Self { expects: None, missing_ok: None, when: None };

    pub(super) fn of_children(item: &'a Item) -> Result<Self> {
        let Some(annotation) = item.annotation("overlay/match-child-defaults") else { return Ok(Self::DEFAULT) };
        let [expects, missing_ok, when] = annotation.read(|args| args.keywords(["expects", "missing_ok", "when"]))?;
        Ok(Self { expects, missing_ok, when })
    }

    pub(super) fn or(self, outer: Self) -> Self {
        let (expects, when) = (self.expects.or(outer.expects), self.when.or(outer.when));
        Self { expects, when, missing_ok: self.missing_ok.or(outer.missing_ok) }
    }

    fn allows(&self, thread: &Thread, count: usize) -> Result<bool> {
        match (self.expects, self.when, self.missing_ok) {
            (None, None, None) => Ok(count == 1),
            (None, None, Some(missing_ok)) => Ok((missing_ok.as_bool()? && count == 0) || count == 1),
            (Some(rule), None, None) | (None, Some(rule), None) => rule_allows(thread, rule, count, 0),
            _ => fail("only one of expects, missing_ok and when may apply, counting overlay/match-child-defaults"),
        }
    }

    fn describe(&self, thread: &Thread) -> String {
        match (self.expects, self.missing_ok) {
            (Some(rule), _) if rule.is_callable() => "another number".to_owned(),
            (Some(rule), _) => rule.shown(thread),
            (_, Some(missing_ok)) if missing_ok.is_true() => "at most 1".to_owned(),
            _ => "1".to_owned(),
        }
    }
}

fn rule_allows(thread: &Thread, rule: &Value, count: usize, depth: usize) -> Result<bool> {
    thread.visit(depth)?;
    match &rule.kind {
        Kind::Int(expected) => Ok(*expected == count as i64),
        Kind::Str(text) => match text.strip_suffix('+').and_then(|least| least.parse().ok()) {
            Some(least) => Ok(count >= least),
            None => fail("expected a number of matches in the form \"1+\""),
        },
        Kind::List(_) => {
            let rules = rule.elements(thread)?;
            rules.iter().try_fold(rules.is_empty(), |any, rule| Ok(any || rule_allows(thread, rule, count, depth + 1)?))
        }
        _ if rule.is_callable() => rule.call(thread, vec![count.into()])?.as_bool(),
        _ => rule.mismatch("a number of matches: an int, a string, a list or a function"),
    }
}

pub(super) struct Matcher<'a> {
    by: Option<&'a Value>,
    expectation: Expectation<'a>,
    at: Origin,
}

impl<'a> Matcher<'a> {
    pub(super) fn of(item: &'a Item, shape: Shape, defaults: Expectation<'a>) -> Result<Self> {
        let Some(annotation) = item.annotation(MATCH) else {
            if shape == Shape::Documents {
                return Err(Diagnostic::error("this overlay needs `#@overlay/match by=...`").at(item.at));
            }
            return Ok(Self { by: None, expectation: defaults, at: item.at });
        };
        annotation.read(|args| {
            let [by, expects, missing_ok, when] = args.keywords(["by", "expects", "missing_ok", "when"])?;
            match by {
                None if shape != Shape::Map => fail("a list item or document is matched with by=..."),
                Some(by) if !by.is_callable() && shape == Shape::Documents => by.mismatch("`by` to be a function"),
                Some(by) if !by.is_callable() && by.as_str().is_err() => by.mismatch("`by` to be a key or a function"),
                _ => Ok(Self {
                    by,
                    expectation: Expectation { expects, missing_ok, when }.or(defaults),
                    at: annotation.at,
                }),
            }
        })
    }

    /// The `metadata.name` of all that it matches, if it gives one.
    pub(super) fn name(&self) -> Option<&'a Str> {
        self.by?.tag().filter(|name| !name.is_empty())
    }

    /// The positions of the matches, or none if `when` says to skip the item.
    pub(super) fn find(&self, thread: &Thread, target: &mut Target, new: &Item, op: Op) -> Result<Option<Vec<usize>>> {
        thread.spend(1)?;
        let found = match self.by {
            None if target.shape == Shape::List => return Ok(Some(Vec::new())),
            None => Vec::from_iter(target.keys.find(target.items, &new.key.text)),
            Some(by) => {
                let candidates = match (self.name(), &mut target.names) {
                    (Some(name), Some(names)) => names.find(target.items, name),
                    _ => (0..target.items.len()).collect(),
                };
                thread.nest(self.at, || "in this match".to_owned(), || search(thread, by, target, &candidates, new))?
            }
        };
        if self.expectation.allows(thread, found.len()).map_err(|error| error.or_at(self.at))? {
            return Ok(Some(found));
        } else if self.expectation.when.is_some() {
            return Ok(None);
        }
        let mismatch = Mismatch { target, new, by: self.by, found: &found, at: self.at };
        Err(mismatch.report(thread, &self.expectation.describe(thread), op))
    }
}

fn search(thread: &Thread, by: &Value, target: &Target, candidates: &[usize], new: &Item) -> Result<Vec<usize>> {
    thread.spend(candidates.len() / 4)?;
    let right = to_value(&new.value, Form::Fragments);
    let mut found = Vec::new();
    for &index in candidates {
        let item = &target.items[index];
        let matches = if let Kind::Str(key) = &by.kind {
            same_field(key, &item.value, &new.value)?
        } else {
            let position = if target.shape == Shape::Map { key_value(&item.key) } else { index.into() };
            by.call(thread, vec![position, to_value(&item.value, Form::Fragments), right.clone()])?.as_bool()?
        };
        found.extend(matches.then_some(index));
    }
    Ok(found)
}

/// Whether two maps have the same value under `key`, which both must have.
pub(crate) fn same_field(key: &str, left: &Tree, right: &Tree) -> Result<bool> {
    let field = |tree: &Tree, side: &str| {
        let problem = || format!("cannot match by the key `{key}`: {side} is a {} without it", tree.type_name());
        tree.get(key).ok_or_else(|| Diagnostic::error(problem()).hint("overlay.subset({...}) passes over such items"))
    };
    let (left, right) = (field(left, "an existing item")?, field(right, "the overlay's item")?);
    Ok(is_subset(&left, &right) && is_subset(&right, &left))
}

/// Whether `whole` has all the keys of `part` with their values. Of lists, it must start with the same items.
pub(crate) fn is_subset(part: &Tree, whole: &Tree) -> bool {
    let Some(shape) = part.shape() else { return part.scalar() == whole.scalar() };
    let is_present = |(index, item): (usize, &Item)| {
        let other = if shape == Shape::Map { whole.get(&item.key.text) } else { whole.nth(index) };
        other.is_some_and(|other| is_subset(&item.value, &other))
    };
    whole.shape() == Some(shape) && part.items().iter().enumerate().all(is_present)
}
