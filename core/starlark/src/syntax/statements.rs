//! Parses statements. A block runs from a colon at the end of a line to `end`, `elif` or `else`.

use std::rc::Rc;

use pkg_document::{Diagnostic, Origin, Str};

use super::Script;
use super::ast::{Binary, Definition, Expr, ExprKind, Statement, StatementKind, Variable};
use super::lexer::{Token, tokenize};
use crate::Result;

/// How deep blocks and expressions may nest. Each link of a chain such as `a + b + c` counts as a level.
const MAX_NESTING: usize = 1000;

/// Parses a file as the body of a function without parameters.
pub(crate) fn parse(script: &Script) -> Result<Definition> {
    let mut parser = Parser { tokens: tokenize(script)?, next: 0, depth: 0, function: Progress::default() };
    let body = parser.statements()?;
    match parser.peek() {
        Token::End => Ok(Definition { body, nesting: parser.function.nesting, ..Definition::default() }),
        _ => Err(Diagnostic::error(format!("unexpected {}: no block is open here", parser.found())).at(parser.at())),
    }
}

pub(super) struct Parser {
    tokens: Vec<(Token, Origin)>,
    next: usize,
    pub(super) depth: usize,
    function: Progress,
}

/// What is known so far of the function being parsed.
#[derive(Default)]
struct Progress {
    is_function: bool,
    loops: usize,
    has_output: bool,
    nesting: usize,
}

pub(super) fn variable(name: Str, at: Origin) -> Expr {
    Expr { kind: ExprKind::Variable(Variable { name, hops: 0, slot: 0 }), at }
}

impl Parser {
    pub(super) fn peek(&self) -> &Token {
        &self.tokens[self.next].0
    }

    pub(super) fn at(&self) -> Origin {
        self.tokens[self.next].1
    }

    /// The next token if it is a keyword or punctuation, else nothing.
    pub(super) fn symbol(&self) -> &'static str {
        if let Token::Symbol(symbol) = self.peek() { symbol } else { "" }
    }

    pub(super) fn is_before_equals(&self) -> bool {
        matches!(self.tokens.get(self.next + 1), Some((Token::Symbol("="), _)))
    }

    pub(super) fn advance(&mut self) {
        self.next = (self.next + 1).min(self.tokens.len() - 1);
    }

    pub(super) fn eat(&mut self, symbol: &str) -> bool {
        let found = self.symbol() == symbol;
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("'{symbol}'"))) }
    }

    fn found(&self) -> String {
        match self.peek() {
            Token::Name(name) if name == "end" => "end".into(),
            Token::Name(_) => "identifier".into(),
            Token::Literal(value) => format!("{} literal", value.type_name()),
            Token::Symbol(symbol) => format!("'{symbol}'"),
            Token::Instruction(_) => "template text".into(),
            Token::Newline => "newline".into(),
            Token::End => "end of file".into(),
        }
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("got {}, want {wanted}", self.found())).at(self.at());
        match (self.peek(), wanted) {
            (Token::Newline, "':'") => error.hint("`if`, `for`, `while` and `def` lines end with a colon"),
            // In a template the bracket is often one that ytt put around the line's code.
            (Token::Symbol(")"), "an expression") => error.hint("the code ends where an operand should follow"),
            (Token::Symbol("&" | "|"), _) => error.hint("write `and` for `&&`, and `or` for `||`"),
            _ => error,
        }
    }

    pub(super) fn name(&mut self) -> Result<Str> {
        match self.peek().clone() {
            Token::Name(name) => {
                self.advance();
                Ok(name)
            }
            Token::Symbol(word) if word.starts_with(char::is_alphabetic) => {
                Err(Diagnostic::error(format!("use of reserved keyword '{word}' is not allowed"))
                    .at(self.at())
                    .hint(format!("to read a key of that name, write [\"{word}\"]")))
            }
            _ => Err(self.unexpected("a name")),
        }
    }

    /// Goes one level down. The caller puts `depth` back.
    pub(super) fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        self.function.nesting = self.function.nesting.max(self.depth);
        if self.depth > MAX_NESTING {
            return Err(Diagnostic::error(format!("code nests past the limit of {MAX_NESTING} levels")).at(self.at()));
        }
        Ok(())
    }

    fn is_at_end_keyword(&self) -> bool {
        matches!(self.peek(), Token::Name(name) if name == "end")
    }

    fn eat_newline(&mut self) -> bool {
        let found = matches!(self.peek(), Token::Newline);
        if found {
            self.advance();
        }
        found
    }

    fn statements(&mut self) -> Result<Vec<Statement>> {
        self.descend()?;
        let mut body = Vec::new();
        while !matches!(self.peek(), Token::End | Token::Symbol("elif" | "else")) && !self.is_at_end_keyword() {
            let at = self.at();
            let kind = match self.symbol() {
                "if" => self.conditional(at)?,
                "for" | "while" => self.repetition(at)?,
                "def" => self.definition(at)?,
                _ => {
                    self.line(&mut body)?;
                    continue;
                }
            };
            body.push(Statement { kind, at });
        }
        self.depth -= 1;
        Ok(body)
    }

    /// The statements after a colon, and whether they are a block that must still be closed.
    fn suite(&mut self) -> Result<(Vec<Statement>, bool)> {
        self.expect(":")?;
        if self.eat_newline() {
            return Ok((self.statements()?, true));
        }
        let mut body = Vec::new();
        self.line(&mut body)?;
        Ok((body, false))
    }

    fn closed_suite(&mut self, opened: Origin) -> Result<Vec<Statement>> {
        let (body, open) = self.suite()?;
        if open {
            self.close(opened)?;
        }
        Ok(body)
    }

    fn close(&mut self, opened: Origin) -> Result<()> {
        if !self.is_at_end_keyword() {
            return Err(Diagnostic::error("this block is never closed with `end`").at(opened));
        }
        self.advance();
        self.eat_newline();
        Ok(())
    }

    fn conditional(&mut self, at: Origin) -> Result<StatementKind> {
        let mut branches = Vec::new();
        loop {
            self.advance();
            let condition = self.test()?;
            let (body, open) = self.suite()?;
            branches.push((condition, body));
            if open && self.symbol() == "elif" {
                continue;
            }
            if open && self.eat("else") {
                return Ok(StatementKind::If(branches, self.closed_suite(at)?));
            }
            if open {
                self.close(at)?;
            }
            return Ok(StatementKind::If(branches, Vec::new()));
        }
    }

    fn repetition(&mut self, at: Origin) -> Result<StatementKind> {
        self.function.loops += 1;
        let kind = if self.eat("while") {
            StatementKind::While(self.test()?, self.closed_suite(at)?)
        } else {
            self.advance();
            StatementKind::For(self.loop_variables()?, self.expression()?, self.closed_suite(at)?)
        };
        self.function.loops -= 1;
        Ok(kind)
    }

    fn definition(&mut self, at: Origin) -> Result<StatementKind> {
        self.advance();
        let name = self.name()?;
        self.expect("(")?;
        let mut definition = self.parameters(name.clone(), ")")?;
        self.expect(")")?;
        self.function_body(&mut definition, |parser| parser.closed_suite(at))?;
        Ok(StatementKind::Assign(variable(name, at), Expr { kind: ExprKind::Function(Rc::new(definition)), at }))
    }

    pub(super) fn function_body(
        &mut self,
        definition: &mut Definition,
        body: impl FnOnce(&mut Self) -> Result<Vec<Statement>>,
    ) -> Result<()> {
        let outer = std::mem::replace(&mut self.function, Progress { is_function: true, ..Progress::default() });
        definition.body = body(self)?;
        let inner = std::mem::replace(&mut self.function, outer);
        (definition.has_output, definition.nesting) = (inner.has_output, inner.nesting);
        Ok(())
    }

    pub(super) fn parameters(&mut self, name: Str, close: &str) -> Result<Definition> {
        let mut definition = Definition { name, ..Definition::default() };
        let mut starred = false;
        while self.symbol() != close {
            let at = self.at();
            let misplaced = |why: &str| Err(Diagnostic::error(why).at(at));
            if definition.named_rest.is_some() {
                return misplaced("no parameter may follow **");
            } else if self.eat("**") {
                definition.named_rest = Some(self.name()?);
            } else if !starred && self.eat("*") {
                starred = true;
                definition.rest = if self.symbol() == "," { None } else { Some(self.name()?) };
            } else {
                let name = self.name()?;
                let default = if self.eat("=") { Some(self.test()?) } else { None };
                if !starred && default.is_none() && definition.parameters.last().is_some_and(|last| last.1.is_some()) {
                    return misplaced("required parameter may not follow optional");
                }
                definition.parameters.push((name, default));
                definition.positional += usize::from(!starred);
            }
            if !self.eat(",") {
                break;
            }
        }
        Ok(definition)
    }

    /// Simple statements up to the end of the line.
    fn line(&mut self, body: &mut Vec<Statement>) -> Result<()> {
        loop {
            let at = self.at();
            body.push(Statement { kind: self.simple(at)?, at });
            let more = self.eat(";");
            if self.eat_newline() {
                return Ok(());
            } else if !more {
                return Err(self.unexpected("newline"));
            }
        }
    }

    fn simple(&mut self, at: Origin) -> Result<StatementKind> {
        let misplaced = |why: &str| Err(Diagnostic::error(why).at(at));
        match self.peek().clone() {
            Token::Instruction(id) => {
                self.advance();
                self.expect("(")?;
                self.function.has_output = true;
                Ok(StatementKind::Instruction(id, self.arguments()?))
            }
            Token::Symbol(word @ ("break" | "continue")) if self.function.loops == 0 => {
                misplaced(&format!("{word} not in a loop"))
            }
            Token::Symbol("return") if !self.function.is_function => misplaced("return not within a function"),
            Token::Symbol("load") if self.function.is_function => misplaced("load within a function"),
            Token::Symbol("load") => self.load(),
            Token::Symbol("return") => self.return_statement(at),
            _ if self.eat("break") => Ok(StatementKind::Break),
            _ if self.eat("continue") => Ok(StatementKind::Continue),
            _ => self.assignment(),
        }
    }

    /// A bare `return` yields the function's output so far, but `None` if it is written above all of that.
    fn return_statement(&mut self, at: Origin) -> Result<StatementKind> {
        self.advance();
        if !matches!(self.peek(), Token::Newline | Token::Symbol(";")) {
            return Ok(StatementKind::Return(Some(self.expression()?)));
        }
        Ok(StatementKind::Return((!self.function.has_output).then(|| Expr::none(at))))
    }

    fn assignment(&mut self) -> Result<StatementKind> {
        let target = self.expression()?;
        if self.eat("=") {
            return Ok(StatementKind::Assign(target, self.expression()?));
        }
        let Some((operator, _)) = self.symbol().strip_suffix('=').and_then(Binary::parse) else {
            return Ok(StatementKind::Expression(target));
        };
        self.advance();
        Ok(StatementKind::Update(operator, target, self.expression()?))
    }

    fn load(&mut self) -> Result<StatementKind> {
        self.advance();
        self.expect("(")?;
        let module = self.quoted()?;
        let mut names = Vec::new();
        while self.eat(",") && self.symbol() != ")" {
            let at = self.at();
            let alias = if self.is_before_equals() { Some(self.name()?) } else { None };
            self.eat("=");
            let exported = self.quoted()?;
            if exported.starts_with('_') {
                return Err(Diagnostic::error("names with a leading underscore are not exported").at(at));
            }
            names.push((variable(alias.unwrap_or_else(|| exported.clone()), at), exported));
        }
        if names.is_empty() {
            return Err(Diagnostic::error("load must import at least one name").at(self.at()));
        }
        self.expect(")")?;
        Ok(StatementKind::Load(module, names))
    }

    fn quoted(&mut self) -> Result<Str> {
        let text = if let Token::Literal(value) = self.peek() { value.as_str().ok().map(Str::from) } else { None };
        let text = text.ok_or_else(|| self.unexpected("a string literal"))?;
        self.advance();
        Ok(text)
    }
}
