//! Runs the rules of `schema/validation` and `assert/validate` on the final values.

use pkg_document::{Diagnostic, Origin};
use pkg_starlark::{Args, Kind, Result, Thread, Value, fail};

use super::{Type, TypeKind, child_path, first_of};
use crate::convert::{Form, to_value};
use crate::modules::assert::Rule;
use crate::objects::Struct;
use crate::tree::{Annotation, Item, Shape, Tree};

pub(super) struct Validation {
    /// What a valid value is, and the function that checks it.
    rules: Vec<(String, Value)>,
    /// Without it, null is not validated.
    not_null: bool,
    when: Option<Value>,
    at: Origin,
}

impl Validation {
    pub(super) fn of(thread: &Thread, annotation: &Annotation) -> Result<Self> {
        annotation.read(|args| Self::parse(thread, args, annotation.at))
    }

    fn parse(thread: &Thread, args: &Args, at: Origin) -> Result<Self> {
        const KEYWORDS: [&str; 8] = ["when", "not_null", "min_len", "max_len", "min", "max", "one_not_null", "one_of"];
        if args.positional.is_empty() && args.named.is_empty() {
            return fail("expected rules as 2-tuples or keywords, but found no arguments");
        }
        let [when, not_null, named @ ..] = args.keywords(KEYWORDS)?;
        let mut rules = args.positional.iter().map(custom_rule).collect::<Result<Vec<_>>>()?;
        for (name, argument) in KEYWORDS[2..].iter().zip(named).filter_map(|(name, value)| Some((name, value?))) {
            let rule = Rule::new(thread, name, argument).map_err(|error| error.context(name))?;
            rules.push((rule.describe(thread)?, rule.into_function()));
        }
        if let Some(when) = when.filter(|when| !when.is_callable()) {
            return when.mismatch("`when` to be a function");
        }
        let not_null = not_null.map_or(Ok(false), Value::as_bool).map_err(|error| error.context("not_null"))?;
        Ok(Self { rules, not_null, when: when.cloned(), at })
    }
}

fn custom_rule(rule: &Value) -> Result<(String, Value)> {
    let Kind::Tuple(tuple) = &rule.kind else { return rule.mismatch("a 2-tuple of a description and a function") };
    let [description, assertion] = &tuple.items()[..] else {
        return fail(format!("expected a 2-tuple, but found a tuple of length {}", tuple.items().len()));
    };
    let description = description.as_str().or_else(|_| description.mismatch("the rule's description as a string"))?;
    let check = assertion.downcast::<Struct>().map_or(Some(assertion.clone()), |object| object.fields().field("check"));
    match check.filter(Value::is_callable) {
        Some(check) => Ok((description.to_owned(), check)),
        None => assertion.mismatch("an assertion function, or an object with check()"),
    }
}

pub(crate) fn validate(thread: &Thread, schema: Option<&Type>, values: &Item) -> Result<()> {
    let mut run = Run { thread, root: &values.value, problems: Vec::new() };
    run.visit(schema, values, &Tree::default(), "")?;
    first_of(thread, run.problems)
}

struct Run<'a> {
    thread: &'a Thread<'a>,
    root: &'a Tree,
    problems: Vec<Diagnostic>,
}

impl Run<'_> {
    fn visit(&mut self, declared: Option<&Type>, item: &Item, parent: &Tree, path: &str) -> Result<()> {
        let own = item.annotation("assert/validate").map(|found| Validation::of(self.thread, found)).transpose()?;
        for validation in declared.and_then(|declared| declared.validation.as_ref()).into_iter().chain(&own) {
            self.apply(validation, &item.value, parent, path)?;
        }
        if declared.is_none() && matches!(item.value, Tree::Plain(_)) {
            return Ok(());
        }
        for (index, child) in item.value.items().iter().enumerate() {
            let declared = declared.and_then(|declared| match &declared.kind {
                TypeKind::Map(fields) => fields.get(&child.key.text),
                TypeKind::List(item) => Some(item),
                TypeKind::Any | TypeKind::Scalar(_) => None,
            });
            let is_map = item.value.shape() == Some(Shape::Map);
            let path = if is_map { child_path(path, &child.key.text) } else { format!("{path}[{index}]") };
            self.visit(declared, child, &item.value, &path)?;
        }
        Ok(())
    }

    fn apply(&mut self, validation: &Validation, tree: &Tree, parent: &Tree, path: &str) -> Result<()> {
        let (thread, value) = (self.thread, to_value(tree, Form::Fragments));
        if value.is_none() && !validation.not_null {
            return Ok(());
        }
        if let Some(when) = &validation.when {
            let label = || format!("in the `when=` for `{path}`");
            if !thread.nest(validation.at, label, || self.when_holds(when, &value, parent))? {
                return Ok(());
            }
        }
        let subject = if path.is_empty() { "the document of values".to_owned() } else { format!("`{path}`") };
        let mut report = |rule: &str, found: &str| {
            let found = if found.is_empty() { String::new() } else { format!("; found: {found}") };
            let error = Diagnostic::error(format!("{subject} is not valid: must be: {rule}{found}")).at(tree.origin());
            self.problems.push(error.without_excerpt().label(validation.at, "the rule is here"));
        };
        if value.is_none() {
            report("not null", "value is null");
            return Ok(());
        }
        for (rule, check) in &validation.rules {
            match check.call(thread, vec![value.clone()]) {
                Ok(Value { kind: Kind::Bool(true), .. }) => {}
                Ok(_) => report(rule, ""),
                Err(error) if thread.is_stopped() => return Err(error.or_at(validation.at)),
                Err(error) => report(
                    rule,
                    ["assert.fail: ", "fail: ", "check: "]
                        .iter()
                        .fold(error.message(), |text, prefix| text.trim_start_matches(prefix)),
                ),
            }
        }
        Ok(())
    }

    fn when_holds(&self, when: &Value, value: &Value, parent: &Tree) -> Result<bool> {
        let mut args = vec![value.clone()];
        match when.parameter_count().unwrap_or(1) {
            1 => {}
            2 => {
                let fields = [("parent", parent), ("root", self.root)];
                args.push(Struct::value(
                    Struct::DATA,
                    fields.map(|(name, tree)| (name, to_value(tree, Form::Fragments))),
                ));
            }
            count => return fail(format!("the `when=` function must accept 1 or 2 arguments, not {count}")),
        }
        let result = when.call(self.thread, args)?;
        result.as_bool().or_else(|_| result.mismatch("`when=` to return a bool"))
    }
}
