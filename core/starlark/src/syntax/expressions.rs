//! Parses expressions, by precedence climbing.

use std::collections::HashSet;
use std::rc::Rc;

use pkg_document::{Diagnostic, Origin};

use super::ast::{
    Argument, Binary, COMPARISON, Clause, Comprehension, Expr, ExprKind, NOT, Statement, StatementKind, Unary,
};
use super::lexer::Token;
use super::statements::{Parser, variable};
use crate::{Result, Value};

impl Expr {
    pub(super) fn none(at: Origin) -> Self {
        Self { kind: ExprKind::Literal(Value::NONE), at }
    }
}

impl Parser {
    /// An expression, or several with commas as a tuple.
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.tuple_of(Self::test)
    }

    /// What stands between `for` and `in`, and the `in`.
    pub(super) fn loop_variables(&mut self) -> Result<Expr> {
        let variables = self.tuple_of(Self::postfix)?;
        self.expect("in")?;
        Ok(variables)
    }

    fn tuple_of(&mut self, item: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let first = item(self)?;
        if self.symbol() != "," {
            return Ok(first);
        }
        let at = first.at;
        let mut items = vec![first];
        while self.eat(",") && !matches!(self.symbol(), ")" | "]" | "=" | "in") {
            items.push(item(self)?);
        }
        Ok(Expr { kind: ExprKind::Tuple(items), at })
    }

    /// One expression, without commas.
    pub(super) fn test(&mut self) -> Result<Expr> {
        self.descend()?;
        let mut expr = if self.symbol() == "lambda" { self.lambda()? } else { self.binary(0)? };
        let at = self.at();
        if self.eat("if") {
            let condition = self.binary(0)?;
            self.expect("else")?;
            expr = Expr { kind: ExprKind::Conditional(Box::new([condition, expr, self.test()?])), at };
        }
        self.depth -= 1;
        Ok(expr)
    }

    fn lambda(&mut self) -> Result<Expr> {
        let at = self.at();
        self.advance();
        let mut definition = self.parameters("lambda".into(), ":")?;
        self.expect(":")?;
        self.function_body(&mut definition, |parser| {
            Ok(vec![Statement { kind: StatementKind::Return(Some(parser.test()?)), at }])
        })?;
        Ok(Expr { kind: ExprKind::Function(Rc::new(definition)), at })
    }

    fn binary(&mut self, lowest: u8) -> Result<Expr> {
        let (depth, at) = (self.depth, self.at());
        let mut left = if lowest <= NOT && self.eat("not") {
            self.descend()?;
            Expr { kind: ExprKind::Unary(Unary::Not, Box::new(self.binary(NOT)?)), at }
        } else {
            self.unary()?
        };
        let mut previous = 0;
        while let Some((operator, precedence)) = Binary::parse(self.symbol()).filter(|found| found.1 >= lowest) {
            let at = self.at();
            if precedence == COMPARISON && previous == COMPARISON {
                return Err(Diagnostic::error("comparisons do not chain").at(at).hint("join them with `and`"));
            }
            self.descend()?;
            self.advance();
            if operator == Binary::NotIn {
                self.expect("in")?;
            }
            left = Expr { kind: ExprKind::Binary(operator, Box::new([left, self.binary(precedence + 1)?])), at };
            previous = precedence;
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let at = self.at();
        let operator = match self.symbol() {
            "-" => Unary::Minus,
            "+" => Unary::Plus,
            "~" => Unary::Invert,
            _ => return self.postfix(),
        };
        self.descend()?;
        self.advance();
        let operand = self.unary()?;
        self.depth -= 1;
        Ok(Expr { kind: ExprKind::Unary(operator, Box::new(operand)), at })
    }

    fn postfix(&mut self) -> Result<Expr> {
        let depth = self.depth;
        let mut expr = self.primary()?;
        while let symbol @ ("." | "(" | "[") = self.symbol() {
            let mut at = self.at();
            self.descend()?;
            self.advance();
            let kind = match symbol {
                "." => {
                    at = self.at();
                    ExprKind::Attribute(Box::new(expr), self.name()?)
                }
                "(" => {
                    at = expr.at;
                    ExprKind::Call(Box::new(expr), self.arguments()?)
                }
                _ => self.subscript(expr)?,
            };
            expr = Expr { kind, at };
        }
        self.depth = depth;
        Ok(expr)
    }

    fn subscript(&mut self, operand: Expr) -> Result<ExprKind> {
        let start = if self.symbol() == ":" { Expr::none(self.at()) } else { self.expression()? };
        if self.eat("]") {
            return Ok(ExprKind::Index(Box::new([operand, start])));
        }
        let parts = [operand, start, self.slice_part()?, self.slice_part()?];
        self.expect("]")?;
        Ok(ExprKind::Slice(Box::new(parts)))
    }

    fn slice_part(&mut self) -> Result<Expr> {
        if self.eat(":") && !matches!(self.symbol(), ":" | "]") { self.test() } else { Ok(Expr::none(self.at())) }
    }

    /// A call's arguments and its closing parenthesis.
    pub(super) fn arguments(&mut self) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        let mut names = HashSet::new();
        while self.symbol() != ")" {
            let at = self.at();
            let argument = if self.eat("**") {
                Argument::SpreadNamed(self.test()?)
            } else if self.eat("*") {
                Argument::Spread(self.test()?)
            } else if self.is_before_equals() {
                let name = self.name()?;
                if !names.insert(name.clone()) {
                    return Err(Diagnostic::error(format!("keyword argument {name} repeated")).at(at));
                }
                self.advance();
                Argument::Named(name, self.test()?)
            } else if matches!(arguments.last(), None | Some(Argument::Positional(_))) {
                Argument::Positional(self.test()?)
            } else {
                return Err(Diagnostic::error("a positional argument may not follow a named or starred one").at(at));
            };
            arguments.push(argument);
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")")?;
        Ok(arguments)
    }

    fn primary(&mut self) -> Result<Expr> {
        let at = self.at();
        let kind = match self.peek().clone() {
            Token::Name(_) => return Ok(variable(self.name()?, at)),
            Token::Literal(value) => {
                self.advance();
                ExprKind::Literal(value)
            }
            _ if self.eat("(") => {
                let inner = if self.symbol() == ")" { None } else { Some(self.expression()?) };
                self.expect(")")?;
                return Ok(inner.unwrap_or(Expr { kind: ExprKind::Tuple(Vec::new()), at }));
            }
            _ if self.eat("[") => self.list()?,
            _ if self.eat("{") => self.dict()?,
            _ => return Err(self.unexpected("an expression")),
        };
        Ok(Expr { kind, at })
    }

    fn list(&mut self) -> Result<ExprKind> {
        let mut items = Vec::new();
        while self.symbol() != "]" {
            let item = self.test()?;
            if items.is_empty() && self.symbol() == "for" {
                return self.comprehension(None, item, "]");
            }
            items.push(item);
            if !self.eat(",") {
                break;
            }
        }
        self.expect("]")?;
        Ok(ExprKind::List(items))
    }

    fn dict(&mut self) -> Result<ExprKind> {
        let mut entries = Vec::new();
        while self.symbol() != "}" {
            let key = self.test()?;
            self.expect(":")?;
            let value = self.test()?;
            if entries.is_empty() && self.symbol() == "for" {
                return self.comprehension(Some(key), value, "}");
            }
            entries.push((key, value));
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}")?;
        Ok(ExprKind::Dict(entries))
    }

    fn comprehension(&mut self, key: Option<Expr>, value: Expr, close: &str) -> Result<ExprKind> {
        let mut clauses = Vec::new();
        while !self.eat(close) {
            self.descend()?;
            clauses.push(if self.eat("for") {
                Clause::For(self.loop_variables()?, self.binary(0)?)
            } else if self.eat("if") {
                Clause::If(self.binary(0)?)
            } else {
                return Err(self.unexpected(&format!("'{close}', 'for' or 'if'")));
            });
        }
        self.depth -= clauses.len();
        Ok(ExprKind::Comprehension(Box::new(Comprehension { key, value, clauses })))
    }
}
