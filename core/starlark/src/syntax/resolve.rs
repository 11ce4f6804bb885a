//! Gives each variable its slot, and refuses undefined names before anything runs.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use pkg_document::{Diagnostic, Str};

use super::ast::{Argument, Clause, Comprehension, Definition, Expr, ExprKind, Statement, StatementKind};
use crate::Result;
use crate::library::builtins;

/// Resolves a file, and returns the slots of the globals that it exports.
pub(crate) fn resolve(file: &mut Definition) -> Result<Vec<(Str, usize)>> {
    let mut resolver = Resolver::default();
    let globals = resolver.function(file)?;
    let exported = |(name, _): &(Str, usize)| !name.starts_with('_') && !resolver.loaded.contains(name);
    let mut exports: Vec<_> = globals.into_iter().filter(exported).collect();
    exports.sort_by_key(|export| export.1);
    Ok(exports)
}

type Names = HashMap<Str, usize>;

/// A function's names, then those of each comprehension that is open in it.
#[derive(Default)]
struct Scope {
    blocks: Vec<Names>,
    slots: usize,
}

#[derive(Default)]
struct Resolver {
    scopes: Vec<Scope>,
    /// The globals assigned above the current line. Top-level code sees only these.
    assigned: HashSet<Str>,
    loaded: HashSet<Str>,
}

impl Scope {
    fn declare(&mut self, name: &Str) -> bool {
        let Some(block) = self.blocks.last_mut().filter(|block| !block.contains_key(name)) else { return false };
        block.insert(name.clone(), self.slots);
        self.slots += 1;
        true
    }

    fn declare_target(&mut self, target: &Expr) {
        match &target.kind {
            ExprKind::Variable(variable) => _ = self.declare(&variable.name),
            ExprKind::List(items) | ExprKind::Tuple(items) => items.iter().for_each(|item| self.declare_target(item)),
            _ => {}
        }
    }

    fn declare_all(&mut self, body: &[Statement]) {
        for statement in body {
            match &statement.kind {
                StatementKind::Assign(target, _) | StatementKind::Update(_, target, _) => self.declare_target(target),
                StatementKind::If(branches, otherwise) => {
                    branches.iter().for_each(|branch| self.declare_all(&branch.1));
                    self.declare_all(otherwise);
                }
                StatementKind::For(target, _, body) => {
                    self.declare_target(target);
                    self.declare_all(body);
                }
                StatementKind::While(_, body) => self.declare_all(body),
                StatementKind::Load(_, names) => names.iter().for_each(|name| self.declare_target(&name.0)),
                _ => {}
            }
        }
    }
}

impl Resolver {
    fn function(&mut self, definition: &mut Definition) -> Result<Names> {
        self.each(definition.parameters.iter_mut().filter_map(|parameter| parameter.1.as_mut()))?;
        let mut scope = Scope { blocks: vec![Names::default()], slots: 0 };
        let named = definition.parameters.iter().map(|parameter| &parameter.0);
        for name in named.chain(&definition.rest).chain(&definition.named_rest) {
            if !scope.declare(name) {
                return Err(Diagnostic::error(format!("duplicate parameter: {name}")));
            }
        }
        scope.declare_all(&definition.body);
        self.scopes.push(scope);
        self.block(&mut definition.body)?;
        let mut scope = self.scopes.pop().unwrap_or_default();
        definition.slots = scope.slots;
        Ok(scope.blocks.pop().unwrap_or_default())
    }

    fn block(&mut self, body: &mut [Statement]) -> Result<()> {
        body.iter_mut().try_for_each(|statement| self.statement(&mut statement.kind))
    }

    fn statement(&mut self, statement: &mut StatementKind) -> Result<()> {
        match statement {
            StatementKind::Expression(expr) | StatementKind::Return(Some(expr)) => self.expr(expr),
            StatementKind::Assign(target, value) | StatementKind::Update(_, target, value) => {
                self.expr(value)?;
                self.target(target)
            }
            StatementKind::If(branches, otherwise) => {
                for (condition, body) in branches {
                    self.expr(condition)?;
                    self.block(body)?;
                }
                self.block(otherwise)
            }
            StatementKind::For(target, items, body) => {
                self.expr(items)?;
                self.target(target)?;
                self.block(body)
            }
            StatementKind::While(condition, body) => {
                self.expr(condition)?;
                self.block(body)
            }
            StatementKind::Load(_, names) => names.iter_mut().try_for_each(|(target, _)| {
                if let ExprKind::Variable(variable) = &target.kind {
                    self.loaded.insert(variable.name.clone());
                }
                self.target(target)
            }),
            StatementKind::Instruction(_, arguments) => self.arguments(arguments),
            StatementKind::Break | StatementKind::Continue | StatementKind::Return(None) => Ok(()),
        }
    }

    fn is_top_level(&self) -> bool {
        matches!(&self.scopes[..], [file] if file.blocks.len() == 1)
    }

    fn target(&mut self, target: &mut Expr) -> Result<()> {
        match &mut target.kind {
            ExprKind::List(items) | ExprKind::Tuple(items) => items.iter_mut().try_for_each(|item| self.target(item)),
            ExprKind::Variable(variable) if self.is_top_level() => {
                self.assigned.insert(variable.name.clone());
                self.expr(target)
            }
            ExprKind::Variable(_) | ExprKind::Index(_) | ExprKind::Attribute(..) => self.expr(target),
            _ => Err(Diagnostic::error("cannot assign to this expression").at(target.at)),
        }
    }

    fn each<'a>(&mut self, exprs: impl IntoIterator<Item = &'a mut Expr>) -> Result<()> {
        exprs.into_iter().try_for_each(|expr| self.expr(expr))
    }

    fn arguments(&mut self, arguments: &mut [Argument]) -> Result<()> {
        use Argument::{Named, Positional, Spread, SpreadNamed};
        self.each(arguments.iter_mut().map(|(Positional(e) | Named(_, e) | Spread(e) | SpreadNamed(e))| e))
    }

    fn expr(&mut self, expr: &mut Expr) -> Result<()> {
        match &mut expr.kind {
            ExprKind::Literal(_) => Ok(()),
            ExprKind::Variable(variable) => {
                match self.find(&variable.name) {
                    Some(place) => (variable.hops, variable.slot) = place,
                    None => match builtins::find(&variable.name) {
                        Some(value) => expr.kind = ExprKind::Literal(value),
                        None => return Err(self.undefined(&variable.name).at(expr.at)),
                    },
                }
                Ok(())
            }
            ExprKind::List(items) | ExprKind::Tuple(items) => self.each(items),
            ExprKind::Dict(entries) => self.each(entries.iter_mut().flat_map(|(key, value)| [key, value])),
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension),
            ExprKind::Unary(_, operand) | ExprKind::Attribute(operand, _) => self.expr(operand),
            ExprKind::Binary(_, operands) | ExprKind::Index(operands) => self.each(operands.iter_mut()),
            ExprKind::Conditional(parts) => self.each(parts.iter_mut()),
            ExprKind::Slice(parts) => self.each(parts.iter_mut()),
            ExprKind::Call(callee, arguments) => {
                self.expr(callee)?;
                self.arguments(arguments)
            }
            ExprKind::Function(definition) => {
                let definition = Rc::get_mut(definition).expect("nothing shares a definition before it runs");
                self.function(definition).map(drop).map_err(|error| error.or_at(expr.at))
            }
        }
    }

    fn comprehension(&mut self, comprehension: &mut Comprehension) -> Result<()> {
        if let Some(Clause::For(_, items)) = comprehension.clauses.first_mut() {
            self.expr(items)?;
        }
        let scope = self.scopes.len() - 1;
        self.scopes[scope].blocks.push(Names::default());
        for clause in &comprehension.clauses {
            if let Clause::For(target, _) = clause {
                self.scopes[scope].declare_target(target);
            }
        }
        for (index, clause) in comprehension.clauses.iter_mut().enumerate() {
            match clause {
                Clause::For(target, items) => {
                    self.target(target)?;
                    self.each((index > 0).then_some(items))?;
                }
                Clause::If(condition) => self.expr(condition)?,
            }
        }
        self.each(comprehension.key.iter_mut().chain([&mut comprehension.value]))?;
        self.scopes[scope].blocks.pop();
        Ok(())
    }

    fn find(&self, name: &str) -> Option<(usize, usize)> {
        if self.is_top_level() && !self.assigned.contains(name) {
            return None;
        }
        let slot_in = |scope: &Scope| scope.blocks.iter().rev().find_map(|block| block.get(name).copied());
        self.scopes.iter().rev().enumerate().find_map(|(hops, scope)| Some((hops, slot_in(scope)?)))
    }

    fn undefined(&self, name: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("undefined: {name}"));
        let declared = self.scopes.iter().flat_map(|scope| &scope.blocks).flat_map(|block| block.keys());
        let mut names: Vec<&str> = declared.map(Str::as_str).chain(builtins::names()).collect();
        names.sort_unstable();
        match name {
            "true" => error.hint("write `True`"),
            "false" => error.hint("write `False`"),
            "null" | "nil" | "none" => error.hint("write `None`"),
            _ if names.contains(&name) => error.hint("it is assigned only further down"),
            "assert" | "base64" | "data" | "ip" | "json" | "library" | "math" | "md5" | "module" | "overlay"
            | "regexp" | "sha256" | "struct" | "template" | "toml" | "url" | "version" | "yaml" => {
                error.hint(format!("load it first: load(\"@ytt:{name}\", \"{name}\")"))
            }
            _ => error.suggest(name, names),
        }
    }
}
