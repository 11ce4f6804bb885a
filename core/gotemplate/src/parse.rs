//! Reads a template's text in one pass.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pkg_document::{Diagnostic, Origin, Reservation, Source, Str};

use crate::functions::Table;
use crate::scan::{self, is_space};
use crate::syntax::{Block, Code, Constant, Expression, File, Pipeline, Statement, Template};
use crate::{Result, check_nesting, functions};

/// How many actions and operands one text may hold. Its tree takes tens of times its size.
const MAX_PIECES: usize = 1_000_000;
/// About how much memory an action or operand takes once it is parsed.
const PIECE_BYTES: usize = 144;

impl File {
    pub fn parse(source: &Source) -> Result<File> {
        parse(&Code::File(source.clone()), 0..source.text().len(), functions::helm_table())
    }
}

/// Parses `range` of the text, which may call the functions in `table`.
pub(crate) fn parse(code: &Code, range: Range<usize>, table: &'static Table) -> Result<File> {
    let scope = Scope::new();
    let (definitions, operands, names) = Default::default();
    // The engine itself counts the strings that `tpl` parses.
    let memory = matches!(code, Code::File(_)).then(Reservation::default);
    let (text, at) = (&code.text()[..range.end], range.start);
    let mut parser = Parser { code, table, text, at, depth: 0, pieces: 0, memory, scope, definitions, operands, names };
    let (body, end) = parser.statements()?;
    match end {
        End::Text => {}
        End::Keyword => return parser.error("unexpected {{end}}"),
        End::Else => return parser.error("unexpected {{else}}"),
    }
    if let Some(memory) = parser.memory.take() {
        memory.keep()?;
    }
    let main = Arc::new(Template { code: code.clone(), body, slots: parser.scope.slots });
    Ok(File { main, definitions: parser.definitions.into_iter().collect() })
}

/// What ended a run of statements.
#[derive(PartialEq)]
enum End {
    Text,
    /// `{{end}}`
    Keyword,
    /// The rest of the action has not been read.
    Else,
}

struct Scope<'a> {
    /// Names without their `$`, and slots.
    visible: Vec<(&'a str, usize)>,
    declared: HashSet<&'a str>,
    slots: usize,
    loops: usize,
}

impl Scope<'_> {
    fn new() -> Self {
        Scope { visible: vec![("", 0)], declared: HashSet::default(), slots: 1, loops: 0 }
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.visible.iter().rev().find(|variable| variable.0 == name).map(|variable| variable.1)
    }
}

struct Parser<'a> {
    code: &'a Code,
    table: &'static Table,
    text: &'a str,
    at: usize,
    depth: usize,
    pieces: usize,
    memory: Option<Reservation>,
    scope: Scope<'a>,
    definitions: HashMap<Str, Arc<Template>>,
    /// Where arguments and field names gather, so that each list is allocated once, at its size.
    operands: Vec<Expression>,
    names: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn here(&self) -> Origin {
        self.code.at(self.at)
    }

    fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Diagnostic::error(message).at(self.here()))
    }

    fn skip_space(&mut self) {
        while self.peek().is_some_and(is_space) {
            self.at += 1;
        }
    }

    #[inline]
    fn eat(&mut self, expected: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(expected.as_bytes());
        self.at += if found { expected.len() } else { 0 };
        found
    }

    fn word(&mut self) -> &'a str {
        let word = scan::word(self.rest());
        self.at += word.len();
        word
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        check_nesting(self.depth).map_err(|error| error.at(self.here()))?;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn count_piece(&mut self) -> Result<()> {
        self.pieces += 1;
        if self.pieces > MAX_PIECES {
            let message = format!("the template is past the limit of {MAX_PIECES} actions and operands");
            return Err(Diagnostic::error(message).at(self.here()).without_excerpt());
        }
        let counted = self.memory.as_mut().map_or(Ok(()), |memory| memory.grow(PIECE_BYTES));
        counted.map_err(|error| error.at(self.here()))
    }

    fn at_close(&self) -> bool {
        match self.text.as_bytes().split_at(self.at) {
            (_, [b'}', b'}', ..]) => true,
            ([.., before], [b'-', b'}', b'}', ..]) => is_space(*before),
            _ => false,
        }
    }

    fn close(&mut self) -> Result<()> {
        self.skip_space();
        if !self.at_close() {
            return self.unexpected();
        }
        let trims = self.eat("-");
        self.at += 2;
        if trims {
            self.skip_space();
        }
        Ok(())
    }

    fn unexpected<T>(&self) -> Result<T> {
        match self.rest().chars().next() {
            Some(found) => self.error(format!("unexpected {found:?} in an action")),
            None => self.error("unclosed action"),
        }
    }

    /// Reads text up to and including the next `{{`, and says whether there was one.
    fn text(&mut self, body: &mut Vec<Statement>) -> bool {
        let (start, rest) = (self.at, self.rest());
        let open = memchr::memchr_iter(b'{', rest.as_bytes()).find(|&at| rest.as_bytes().get(at + 1) == Some(&b'{'));
        let mut text = &rest[..open.unwrap_or(rest.len())];
        self.at += open.map_or(rest.len(), |open| open + 2);
        if matches!(self.rest().as_bytes(), [b'-', next, ..] if is_space(*next)) {
            text = text.trim_end_matches([' ', '\t', '\r', '\n']);
            self.at += 2;
        }
        if !text.is_empty() {
            body.push(Statement::Text(start..start + text.len()));
        }
        open.is_some()
    }

    fn statements(&mut self) -> Result<(Vec<Statement>, End)> {
        let mut body = Vec::new();
        while self.text(&mut body) {
            self.count_piece()?;
            if self.eat("/*") {
                let rest = self.rest().as_bytes();
                let end = memchr::memchr_iter(b'*', rest).find(|&at| rest.get(at + 1) == Some(&b'/'));
                let Some(length) = end else { return self.error("unclosed comment") };
                self.at += length + 2;
                self.close()?;
                continue;
            }
            self.skip_space();
            let start = self.at;
            match self.word() {
                "end" => return self.close().map(|()| (body, End::Keyword)),
                "else" => return Ok((body, End::Else)),
                keyword @ ("if" | "with" | "range") => body.push(self.nested(|parser| parser.block(keyword))?),
                "define" if self.depth > 0 => return self.error("{{define}} must be at the top level"),
                "define" => {
                    let name = self.name()?;
                    self.close()?;
                    self.define(name)?;
                }
                keyword @ ("template" | "block") => body.push(self.invocation(keyword == "block")?),
                keyword @ ("break" | "continue") => {
                    if self.scope.loops == 0 {
                        return self.error(format!("{{{{{keyword}}}}} outside {{{{range}}}}"));
                    }
                    self.close()?;
                    body.push(if keyword == "break" { Statement::Break } else { Statement::Continue });
                }
                _ => {
                    self.at = start;
                    body.push(Statement::Action(self.pipeline(1)?));
                    self.close()?;
                }
            }
        }
        Ok((body, End::Text))
    }

    fn invocation(&mut self, defines: bool) -> Result<Statement> {
        let name = self.name()?;
        self.skip_space();
        let argument = if self.at_close() && !defines {
            Pipeline { at: self.here(), targets: Vec::new(), commands: Vec::new() }
        } else {
            self.pipeline(1)?
        };
        self.close()?;
        if defines {
            self.define(name.clone())?;
        }
        Ok(Statement::Template(name, argument))
    }

    fn name(&mut self) -> Result<Str> {
        self.skip_space();
        let quoted = matches!(self.peek(), Some(b'"' | b'`')).then(|| scan::quoted(self.rest())).flatten();
        let Some((name, length)) = quoted else { return self.error("expected a template's name in quotes") };
        self.at += length;
        Ok(name.key())
    }

    fn define(&mut self, name: Str) -> Result<()> {
        let at = self.here();
        let outer = mem::replace(&mut self.scope, Scope::new());
        let (body, end) = self.nested(Self::statements)?;
        let slots = mem::replace(&mut self.scope, outer).slots;
        if end != End::Keyword {
            return Err(Diagnostic::error(format!("the definition of {name:?} has no {{{{end}}}}")).at(at));
        }
        let template = Template { code: self.code.clone(), body, slots };
        if self.definitions.get(&name).is_none_or(|earlier| earlier.is_blank()) {
            self.definitions.insert(name, Arc::new(template));
        } else if !template.is_blank() {
            return Err(Diagnostic::error(format!("multiple definition of template {name:?}")).at(at));
        }
        Ok(())
    }

    fn block(&mut self, keyword: &str) -> Result<Statement> {
        let (outer, loops) = (self.scope.visible.len(), usize::from(keyword == "range"));
        let subject = self.pipeline(1 + loops)?;
        self.close()?;
        let inner = self.scope.visible.len();
        self.scope.loops += loops;
        let (body, mut end) = self.statements()?;
        self.scope.loops -= loops;
        self.scope.visible.truncate(inner);
        let mut otherwise = Vec::new();
        if end == End::Else {
            self.skip_space();
            if loops == 0 && scan::word(self.rest()) == keyword {
                self.word();
                otherwise.push(self.nested(|parser| parser.block(keyword))?);
                end = End::Keyword;
            } else {
                self.close()?;
                (otherwise, end) = self.statements()?;
            }
        }
        self.scope.visible.truncate(outer);
        match end {
            End::Keyword => {}
            End::Else => return self.error("expected {{end}}, found {{else}}"),
            End::Text => return Err(Diagnostic::error(format!("this `{keyword}` has no `end`")).at(subject.at)),
        }
        let block = Box::new(Block { subject, body, otherwise });
        Ok(match keyword {
            "if" => Statement::If(block),
            "with" => Statement::With(block),
            _ => Statement::Range(block),
        })
    }

    /// Reads `$a :=`, `$a =` or `$a, $b :=` if it is there, and says whether it declares.
    fn targets(&mut self, most: usize) -> (Vec<&'a str>, bool) {
        let (start, mut names) = (self.at, Vec::new());
        while names.len() < most && self.eat("$") {
            let name = self.word();
            self.skip_space();
            let declares = self.eat(":=");
            if declares || self.eat("=") {
                names.push(name);
                return (names, declares);
            }
            if !self.eat(",") {
                break;
            }
            names.push(name);
            self.skip_space();
        }
        self.at = start;
        (Vec::new(), false)
    }

    fn pipeline(&mut self, most_targets: usize) -> Result<Pipeline> {
        self.skip_space();
        let at = self.here();
        let (names, declares) = self.targets(most_targets);
        names.iter().for_each(|name| _ = self.scope.declared.insert(name));
        let mut commands = Vec::with_capacity(1);
        loop {
            self.skip_space();
            if self.at_close() || self.peek() == Some(b')') {
                break;
            }
            commands.push(self.command(!commands.is_empty())?);
            if !self.eat("|") {
                break;
            }
        }
        if commands.is_empty() {
            return self.error("missing value for command");
        }
        let mut targets = Vec::new();
        for name in names {
            if declares {
                self.scope.visible.push((name, self.scope.slots));
                self.scope.slots += 1;
            }
            match self.scope.find(name) {
                Some(slot) => targets.push(slot),
                None => commands.push(Expression::Invalid(format!("undefined variable: ${name}"))),
            }
        }
        Ok(Pipeline { at, targets, commands })
    }

    fn command(&mut self, piped: bool) -> Result<Expression> {
        let mut head = self.operand()?;
        let first = self.operands.len();
        loop {
            let before = self.at;
            self.skip_space();
            if self.at_close() || matches!(self.peek(), Some(b'|' | b')')) {
                break;
            }
            if self.at == before {
                return self.unexpected();
            }
            let operand = self.operand()?;
            self.operands.push(operand);
        }
        let given = if self.operands.len() == first {
            Box::default()
        } else {
            self.operands.drain(first..).collect::<Box<[_]>>()
        };
        match &mut head {
            Expression::Call { arguments, .. } | Expression::Field { arguments, .. } => *arguments = given,
            Expression::Constant(_) | Expression::Dot if piped => {
                return self.error("non executable command in pipeline stage");
            }
            Expression::Constant(Constant::Nil) => {
                return Ok(Expression::Invalid("nil is not a command".into()));
            }
            _ if piped || !given.is_empty() => {
                return Ok(Expression::Invalid("can't give argument to non-function".into()));
            }
            _ => {}
        }
        Ok(head)
    }

    fn at_field(&self) -> bool {
        self.peek() == Some(b'.') && self.rest()[1..].starts_with(|c: char| c == '_' || c.is_alphabetic())
    }

    fn operand(&mut self) -> Result<Expression> {
        self.count_piece()?;
        let at = self.here();
        let base = if self.at_field() { Expression::Dot } else { self.term()? };
        while self.at_field() {
            self.at += 1;
            let name = self.word();
            self.names.push(name);
        }
        if self.names.is_empty() {
            return Ok(base);
        }
        let path: Box<[Str]> = self.names.iter().copied().map(Str::from).collect();
        self.names.clear();
        match base {
            Expression::Constant(_) => self.error("unexpected . after a constant"),
            Expression::Dot => Ok(Expression::Field { at, base: None, path, arguments: Box::default() }),
            _ => Ok(Expression::Field { at, base: Some(Box::new(base)), path, arguments: Box::default() }),
        }
    }

    fn term(&mut self) -> Result<Expression> {
        let rest = self.rest();
        let (value, length) = match rest.as_bytes() {
            [b'(', ..] => {
                self.at += 1;
                let pipeline = self.nested(|parser| parser.pipeline(1))?;
                let group = Expression::Group(Box::new(pipeline));
                return if self.eat(")") { Ok(group) } else { self.error("unclosed left paren") };
            }
            [b'$', ..] => return self.variable(),
            [b'"' | b'`', ..] => match scan::quoted(rest) {
                Some((text, length)) => (Constant::Str(text.key()), length),
                None => return self.error("unterminated or malformed string"),
            },
            [b'\'', ..] => match scan::quoted(rest).filter(|(text, _)| text.chars().count() == 1) {
                Some((text, length)) => (Constant::Int(text.chars().next().map_or(0, |c| c as i64)), length),
                None => return self.error("malformed character constant"),
            },
            [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => match scan::number(rest) {
                Some(found) => found,
                None => return self.error("bad number syntax"),
            },
            [b'.', ..] => {
                self.at += 1;
                return Ok(Expression::Dot);
            }
            _ => return self.identifier(),
        };
        self.at += length;
        Ok(Expression::Constant(value))
    }

    fn variable(&mut self) -> Result<Expression> {
        self.at += 1;
        let name = self.word();
        match self.scope.find(name) {
            Some(slot) => Ok(Expression::Variable(slot)),
            None if self.scope.declared.contains(name) => {
                Ok(Expression::Invalid(format!("undefined variable: ${name}")))
            }
            None => self.error(format!("undefined variable \"${name}\"")),
        }
    }

    fn identifier(&mut self) -> Result<Expression> {
        let at = self.here();
        match self.word() {
            "" => self.unexpected(),
            "nil" => Ok(Expression::Constant(Constant::Nil)),
            word @ ("true" | "false") => Ok(Expression::Constant(Constant::Bool(word == "true"))),
            name => match self.table.get(name) {
                Some(function) => Ok(Expression::Call { at, function, arguments: Box::default() }),
                None => Err(Diagnostic::error(format!("function {name:?} not defined"))
                    .at(at)
                    .suggest(name, functions::names(self.table))),
            },
        }
    }
}
