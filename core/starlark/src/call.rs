//! Functions, and calling them.

use std::rc::Rc;

use pkg_document::{Diagnostic, Origin, Str};

use crate::collections::dispose;
use crate::eval::{Flow, Frame, Scope};
use crate::syntax::ast::Definition;
use crate::{Args, Dict, Host, Kind, Result, Thread, Value, fail, secrecy};

type Run = dyn Fn(&Thread, &Args) -> Result<Value>;

/// A function written in Rust.
pub struct Builtin {
    pub(crate) name: &'static str,
    pub(crate) run: Box<Run>,
    pub(crate) tag: Option<Str>,
}

/// A function written in Starlark, with the variables that it closes over.
pub struct Function {
    pub(crate) definition: Rc<Definition>,
    pub(crate) defaults: Vec<Option<Value>>,
    pub(crate) scope: Rc<Scope>,
    pub(crate) host: Rc<dyn Host>,
}

impl Drop for Function {
    fn drop(&mut self) {
        dispose(std::mem::take(&mut self.defaults));
    }
}

impl Value {
    pub fn call(&self, thread: &Thread, args: impl Into<Args>) -> Result<Value> {
        self.call_at(thread, args.into(), Origin::NONE)
    }

    pub(crate) fn call_at(&self, thread: &Thread, args: Args, at: Origin) -> Result<Value> {
        match &self.kind {
            Kind::Function(function) => thread.nest(
                at,
                || format!("in this call of `{}`", function.definition.name),
                || function.run(thread, args),
            ),
            Kind::Builtin(builtin) => {
                let run = || finish_builtin(thread, builtin.name, self, &args, (builtin.run)(thread, &args));
                thread.nest(at, || "in this call".to_owned(), run)
            }
            _ => fail(format!("invalid call of non-function ({})", self.type_name())),
        }
    }
}

/// Names a builtin in its own errors, charges for its work, and lets its result inherit the arguments' origins.
pub(crate) fn finish_builtin(
    thread: &Thread,
    name: &str,
    receiver: &Value,
    args: &Args,
    result: Result<Value>,
) -> Result<Value> {
    let is_own = |error: &Diagnostic| error.origin().is_none() && !name.is_empty();
    let operands = || [receiver].into_iter().chain(&args.positional).chain(args.named.iter().map(|named| &named.1));
    let all = || operands().collect::<Vec<_>>();
    let has_secrets = thread.sources().secrets().exist();
    if has_secrets && (result.is_err() || name == "print") {
        secrecy::before_quoting(thread, &all());
    }
    let mut value = result.map_err(|error| if is_own(&error) { error.context(name) } else { error })?;
    let is_new = value.origin.is_none();
    let inherits = is_new && (value.is_number() || matches!(value.kind, Kind::Str(_) | Kind::Bytes(_)));
    for operand in operands() {
        thread.scan(operand)?;
        if inherits {
            value.origin = thread.combine_with(value.origin, operand);
        }
    }
    thread.account(if has_secrets { secrecy::carry(thread, name, &all(), value, is_new)? } else { value })
}

impl Function {
    pub(crate) fn parameter_count(&self) -> usize {
        let Definition { parameters, rest, named_rest, .. } = &*self.definition;
        parameters.len() + usize::from(rest.is_some()) + usize::from(named_rest.is_some())
    }

    fn run(&self, thread: &Thread, args: Args) -> Result<Value> {
        let definition = &self.definition;
        thread.spend(definition.slots / 32)?;
        let scope = Scope::new(self.bind(thread, args)?, Some(self.scope.clone()));
        let frame = Frame { thread, scope: &scope, host: &self.host };
        let mark = definition.has_output.then(|| self.host.begin_output());
        let flow = thread.with_levels(definition.nesting, || frame.block(&definition.body));
        let output = mark.map(|mark| self.host.end_output(mark));
        match flow? {
            Flow::Return(Some(value)) => Ok(value),
            _ => Ok(output.unwrap_or_default()),
        }
    }

    /// The slots of a new call, with its parameters filled in.
    fn bind(&self, thread: &Thread, Args { mut positional, named }: Args) -> Result<Vec<Option<Value>>> {
        let Definition { name, parameters, positional: most, rest, named_rest, .. } = &*self.definition;
        if positional.len() > *most && rest.is_none() {
            return fail(format!("function {name} accepts {most} positional arguments ({} given)", positional.len()));
        }
        let surplus = positional.split_off(positional.len().min(*most));
        let mut slots = Vec::with_capacity(self.definition.slots);
        slots.extend(positional.into_iter().map(Some));
        slots.resize(parameters.len(), None);
        let others = named_rest.as_ref().map(|_| Dict::default());
        for (key, value) in named {
            let is_new = match (parameters.iter().position(|parameter| parameter.0 == key), &others) {
                (Some(index), _) => slots[index].replace(value).is_none(),
                (None, Some(others)) => others.insert(thread, key.clone().into(), value)?,
                (None, None) => {
                    let error =
                        Diagnostic::error(format!("function {name} got an unexpected keyword argument `{key}`"));
                    return Err(error.suggest(&key, parameters.iter().map(|parameter| &parameter.0)));
                }
            };
            if !is_new {
                return fail(format!("function {name} got multiple values for parameter `{key}`"));
            }
        }
        self.fill_defaults(&mut slots)?;
        if rest.is_some() {
            slots.push(Some(thread.account(Value::tuple(surplus))?));
        }
        if let Some(others) = others {
            slots.push(Some(thread.account(others.into())?));
        }
        slots.resize(self.definition.slots, None);
        Ok(slots)
    }

    fn fill_defaults(&self, slots: &mut [Option<Value>]) -> Result<()> {
        let mut missing = Vec::new();
        for ((slot, default), parameter) in slots.iter_mut().zip(&self.defaults).zip(&self.definition.parameters) {
            if slot.is_none() {
                slot.clone_from(default);
                missing.extend(default.is_none().then_some(parameter.0.as_str()));
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        let (name, plural) = (&self.definition.name, if missing.len() == 1 { "" } else { "s" });
        fail(format!("function {name} missing {} argument{plural} ({})", missing.len(), missing.join(", ")))
    }
}
