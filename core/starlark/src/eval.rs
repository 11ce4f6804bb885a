//! Runs statements and evaluates expressions.

use std::cell::RefCell;
use std::rc::Rc;

use pkg_document::{Diagnostic, Origin, Str};

use crate::call::Function;
use crate::collections::dispose;
use crate::syntax::ast::{
    Argument, Binary, Clause, Comprehension, Definition, Expr, ExprKind, Statement, StatementKind, Variable,
};
use crate::{Args, Dict, Host, Kind, Result, Thread, Value, fail, index, library, operators};

/// The variables of one call or file.
pub(crate) struct Scope {
    pub(crate) slots: RefCell<Vec<Option<Value>>>,
    parent: Option<Rc<Scope>>,
}

impl Scope {
    pub(crate) fn new(slots: Vec<Option<Value>>, parent: Option<Rc<Scope>>) -> Rc<Self> {
        Rc::new(Self { slots: RefCell::new(slots), parent })
    }

    fn read(&self, variable: &Variable) -> Result<Value> {
        let owner = (0..variable.hops).try_fold(self, |scope, _| scope.parent.as_deref());
        match owner.and_then(|scope| scope.slots.borrow().get(variable.slot)?.clone()) {
            Some(value) => Ok(value),
            None => fail(format!("variable {} referenced before assignment", variable.name)),
        }
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        dispose(self.slots.take());
    }
}

/// How a block was left.
pub(crate) enum Flow {
    Next,
    Break,
    Continue,
    Return(Option<Value>),
}

pub(crate) struct Frame<'a> {
    pub(crate) thread: &'a Thread<'a>,
    pub(crate) scope: &'a Rc<Scope>,
    pub(crate) host: &'a Rc<dyn Host>,
}

impl Frame<'_> {
    pub(crate) fn block(&self, body: &[Statement]) -> Result<Flow> {
        for statement in body {
            match self.statement(statement).map_err(|error| error.or_at(statement.at))? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&self, statement: &Statement) -> Result<Flow> {
        self.thread.spend(1)?;
        match &statement.kind {
            StatementKind::Expression(expr) => drop(self.eval(expr)?),
            StatementKind::Assign(target, value) => self.assign(target, self.eval(value)?)?,
            StatementKind::Update(operator, target, value) => self.update(*operator, target, value)?,
            StatementKind::If(branches, otherwise) => {
                for (condition, body) in branches {
                    if self.eval(condition)?.is_true() {
                        return self.block(body);
                    }
                }
                return self.block(otherwise);
            }
            StatementKind::For(target, items, body) => return self.for_each(target, items, &mut || self.block(body)),
            StatementKind::While(condition, body) => return self.repeat(condition, body),
            StatementKind::Break => return Ok(Flow::Break),
            StatementKind::Continue => return Ok(Flow::Continue),
            StatementKind::Return(value) => return Ok(Flow::Return(value.as_ref().map(|e| self.eval(e)).transpose()?)),
            StatementKind::Load(module, names) => self.load(module, names, statement.at)?,
            StatementKind::Instruction(id, args) => self.host.instruction(self.thread, *id, self.arguments(args)?)?,
        }
        Ok(Flow::Next)
    }

    fn repeat(&self, condition: &Expr, body: &[Statement]) -> Result<Flow> {
        while self.eval(condition)?.is_true() {
            self.thread.spend(1)?;
            match self.block(body)? {
                Flow::Break => break,
                flow @ Flow::Return(_) => return Ok(flow),
                Flow::Next | Flow::Continue => {}
            }
        }
        Ok(Flow::Next)
    }

    fn for_each(&self, target: &Expr, items: &Expr, body: &mut dyn FnMut() -> Result<Flow>) -> Result<Flow> {
        let mut run = |elements: &mut dyn Iterator<Item = Value>| {
            for element in elements {
                self.thread.spend(1)?;
                self.assign(target, element)?;
                match body()? {
                    Flow::Break => break,
                    flow @ Flow::Return(_) => return Ok(flow),
                    Flow::Next | Flow::Continue => {}
                }
            }
            Ok(Flow::Next)
        };
        let collection = self.eval(items)?;
        collection.lock().inspect(|lock| lock.loops.update(|loops| loops + 1));
        let flow = match &collection.kind {
            Kind::Range(range) => run(&mut range.values()),
            Kind::List(list) | Kind::Tuple(list) => run(&mut (0..).map_while(|at| list.items().get(at).cloned())),
            _ => match collection.elements(self.thread) {
                Ok(elements) => run(&mut elements.into_iter()),
                Err(error) => Err(error.or_at(items.at)),
            },
        };
        collection.lock().inspect(|lock| lock.loops.update(|loops| loops - 1));
        flow
    }

    fn load(&self, module: &str, names: &[(Expr, Str)], at: Origin) -> Result<()> {
        let members = self.thread.nest(at, || "loaded here".to_owned(), || self.host.load(self.thread, module))?;
        for (target, name) in names {
            let Some((_, value)) = members.iter().find(|member| member.0 == *name) else {
                let error = Diagnostic::error(format!("load: name {name} not found in module {module}")).at(target.at);
                return Err(error.suggest(name, members.iter().map(|member| &member.0)));
            };
            self.assign(target, value.clone())?;
        }
        Ok(())
    }

    fn assign(&self, target: &Expr, value: Value) -> Result<()> {
        match &target.kind {
            ExprKind::Variable(variable) => self.scope.slots.borrow_mut()[variable.slot] = Some(value),
            ExprKind::Index(parts) => index::set(self.thread, &self.eval(&parts[0])?, self.eval(&parts[1])?, value)?,
            ExprKind::List(targets) | ExprKind::Tuple(targets) => {
                let values = value.elements(self.thread)?;
                if values.len() != targets.len() {
                    let amount = if values.len() > targets.len() { "many" } else { "few" };
                    return fail(format!(
                        "too {amount} values to unpack (got {}, want {})",
                        values.len(),
                        targets.len()
                    ));
                }
                targets.iter().zip(values).try_for_each(|(target, value)| self.assign(target, value))?;
            }
            _ => return fail("cannot assign to a field: structs do not change"),
        }
        Ok(())
    }

    fn update(&self, operator: Binary, target: &Expr, operand: &Expr) -> Result<()> {
        let updated = |old: Value| {
            let operand = self.eval(operand)?;
            match &old.kind {
                Kind::List(list) if operator == Binary::Add => {
                    self.thread.will_fill(&old);
                    list.extend(self.thread, operand.elements(self.thread)?)?;
                    Ok(old)
                }
                _ => operators::binary(self.thread, operator, &old, &operand),
            }
        };
        let ExprKind::Index(parts) = &target.kind else { return self.assign(target, updated(self.eval(target)?)?) };
        let (collection, key) = (self.eval(&parts[0])?, self.eval(&parts[1])?);
        let value = updated(index::get(self.thread, &collection, &key)?)?;
        index::set(self.thread, &collection, key, value)
    }

    fn eval(&self, expr: &Expr) -> Result<Value> {
        self.eval_kind(expr).map_err(|error| error.or_at(expr.at))
    }

    fn eval_kind(&self, expr: &Expr) -> Result<Value> {
        let thread = self.thread;
        match &expr.kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Variable(variable) => self.scope.read(variable),
            ExprKind::List(items) => thread.account(self.eval_all(items)?.into()),
            ExprKind::Tuple(items) => thread.account(Value::tuple(self.eval_all(items)?)),
            ExprKind::Dict(entries) => self.dict(entries),
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension),
            ExprKind::Unary(operator, operand) => operators::unary(*operator, &self.eval(operand)?),
            ExprKind::Binary(operator, operands) => self.binary(*operator, operands),
            ExprKind::Conditional(parts) => self.eval(&parts[if self.eval(&parts[0])?.is_true() { 1 } else { 2 }]),
            ExprKind::Attribute(operand, name) => library::attribute(thread, &self.eval(operand)?, name),
            ExprKind::Index(parts) => index::get(thread, &self.eval(&parts[0])?, &self.eval(&parts[1])?),
            ExprKind::Slice(parts) => self.slice(parts),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr.at),
            ExprKind::Function(definition) => self.function(definition),
        }
    }

    fn eval_all(&self, items: &[Expr]) -> Result<Vec<Value>> {
        items.iter().map(|item| self.eval(item)).collect()
    }

    fn binary(&self, operator: Binary, [left, right]: &[Expr; 2]) -> Result<Value> {
        let left = self.eval(left)?;
        match operator {
            Binary::Or | Binary::And if left.is_true() == (operator == Binary::Or) => Ok(left),
            Binary::Or | Binary::And => self.eval(right),
            _ => operators::binary(self.thread, operator, &left, &self.eval(right)?),
        }
    }

    fn slice(&self, [operand, start, stop, step]: &[Expr; 4]) -> Result<Value> {
        let whole = self.eval(operand)?;
        let sliced = index::slice(&whole, &self.eval(start)?, &self.eval(stop)?, &self.eval(step)?)?;
        self.thread.account(crate::secrecy::carry(self.thread, "", &[&whole], sliced, whole.origin.is_secret())?)
    }

    fn dict(&self, entries: &[(Expr, Expr)]) -> Result<Value> {
        let dict = Dict::default();
        for (key, value) in entries {
            if !dict.insert(self.thread, self.eval(key)?, self.eval(value)?)? {
                return Err(Diagnostic::error("duplicate key in dict").at(key.at));
            }
        }
        self.thread.account(dict.into())
    }

    fn comprehension(&self, Comprehension { key, value, clauses }: &Comprehension) -> Result<Value> {
        let Some(key) = key else {
            let mut items = Vec::new();
            self.clauses(clauses, &mut || {
                items.push(self.eval(value)?);
                self.thread.check_items(items.len())
            })?;
            return self.thread.account(items.into());
        };
        let dict = Dict::default();
        self.clauses(clauses, &mut || dict.insert(self.thread, self.eval(key)?, self.eval(value)?).map(drop))?;
        self.thread.account(dict.into())
    }

    fn clauses(&self, clauses: &[Clause], emit: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        match clauses {
            [] => emit(),
            [Clause::If(condition), rest @ ..] if self.eval(condition)?.is_true() => self.clauses(rest, emit),
            [Clause::If(_), ..] => Ok(()),
            [Clause::For(target, items), rest @ ..] => {
                self.for_each(target, items, &mut || self.clauses(rest, emit).map(|()| Flow::Next)).map(drop)
            }
        }
    }

    fn function(&self, definition: &Rc<Definition>) -> Result<Value> {
        let default = |parameter: &(Str, Option<Expr>)| parameter.1.as_ref().map(|expr| self.eval(expr)).transpose();
        let defaults: Vec<_> = definition.parameters.iter().map(default).collect::<Result<_>>()?;
        self.thread.capture(self.scope)?;
        self.thread.allocate(size_of::<Function>() + defaults.len() * size_of::<Value>())?;
        let (definition, scope, host) = (definition.clone(), self.scope.clone(), self.host.clone());
        Ok(Kind::Function(Rc::new(Function { definition, defaults, scope, host })).into())
    }

    fn call(&self, callee: &Expr, arguments: &[Argument], at: Origin) -> Result<Value> {
        let function = match &callee.kind {
            ExprKind::Attribute(receiver, name) => {
                let receiver = self.eval(receiver)?;
                if let Some(method) = library::method(&receiver, name) {
                    return method.call(self.thread, &receiver, &self.arguments(arguments)?);
                }
                library::attribute(self.thread, &receiver, name)?
            }
            _ => self.eval(callee)?,
        };
        function.call_at(self.thread, self.arguments(arguments)?, at)
    }

    fn arguments(&self, arguments: &[Argument]) -> Result<Args> {
        let mut args = Args::default();
        for argument in arguments {
            match argument {
                Argument::Positional(value) => args.positional.push(self.eval(value)?),
                Argument::Named(name, value) => args.named.push((name.clone(), self.eval(value)?)),
                Argument::Spread(values) => args.positional.extend(self.eval(values)?.elements(self.thread)?),
                Argument::SpreadNamed(mapping) => {
                    let mapping = self.eval(mapping)?;
                    let Some(entries) = mapping.entries(self.thread)? else {
                        return mapping.mismatch("a mapping after **");
                    };
                    self.thread.spend(entries.len())?;
                    for (name, value) in entries {
                        args.named.push((name.as_str()?.into(), value));
                    }
                }
            }
        }
        Ok(args)
    }
}
