//! Runs templates.

mod budget;
mod calls;
mod output;
mod secrecy;

use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pkg_document::{Diagnostic, Origin, Sources, Str};
use regex::Regex;

use crate::functions::{self, Flow};
use crate::generated::{FileCopy, Ledger};
use crate::helmfile::Workspace;
use crate::syntax::{Block, Code, Expression, File, Pipeline, Statement, Template};
use crate::text::NO_VALUE;
use crate::value::Changed;
use crate::{Buffer, Data, Generated, Host, MAX_CALL_DEPTH, Result, Taint, Value, fail, parse};
pub(crate) use budget::visit;
pub(crate) use secrecy::RANDOM;

/// An error lists at most this many callers.
const CALLERS_SHOWN: usize = 16;
/// How many steps it takes to make a new value and note its origins, or a template's variables.
pub(crate) const STEPS_TO_MAKE: usize = 3;

/// A set of templates, and all that one rendering of them shares. It is of no further use after an error.
///
/// When it is dropped, it empties the maps in which templates have put lists or maps.
pub struct Engine<'a> {
    pub(crate) sources: &'a Sources,
    pub(crate) host: &'a dyn Host,
    /// With one, the engine follows helmfile's rules and not Helm's.
    pub(crate) workspace: Option<&'a dyn Workspace>,
    pub(crate) ledger: Ledger<'a>,
    pub(crate) changed: Changed,
    pub(crate) regexes: HashMap<Str, Rc<Regex>>,
    /// The template that [`Engine::render`] was asked for.
    pub(crate) current: Str,
    /// Its `.`.
    current_dot: Value,
    /// Where the calls now running were made, outermost first.
    pub(crate) callers: Vec<Origin>,
    /// What the loops now running have reached: a key, or an item of a list.
    pub(crate) turns: Vec<Value>,
    templates: HashMap<Str, Arc<Template>>,
    /// Strings that `tpl` has parsed.
    inline: HashMap<Str, File>,
    /// The strings that `tpl` is now running, whose definitions hide the others.
    layers: Vec<File>,
    variables: Vec<Value>,
    spare: Vec<Vec<Value>>,
    out: Buffer,
    warnings: Vec<Diagnostic>,
    warned: HashSet<Origin>,
    /// The origins of the data that templates have looked at.
    read: HashSet<Origin>,
    /// The keys of maps that were made of secret values.
    secret_keys: HashSet<Str>,
    /// Whether the values that were last weighed hold a secret.
    weighed_secret: bool,
    depth: usize,
    steps: u64,
    work: usize,
    /// What the latest call of `fromYaml` or its kin added to `work`.
    pub(crate) decoded: usize,
}

#[derive(Clone, Copy)]
struct Frame<'f> {
    code: &'f Code,
    /// Where this template's variables start.
    base: usize,
    dot: &'f Value,
}

#[derive(PartialEq)]
enum Next {
    Proceed,
    Break,
    Continue,
}

impl<'a> Engine<'a> {
    pub fn new(sources: &'a Sources, host: &'a dyn Host, generated: &'a Generated) -> Self {
        Engine {
            sources,
            host,
            workspace: None,
            ledger: Ledger::new(generated),
            changed: Changed::default(),
            regexes: HashMap::default(),
            current: Str::default(),
            current_dot: Value::default(),
            callers: Vec::new(),
            turns: Vec::new(),
            templates: HashMap::default(),
            inline: HashMap::default(),
            layers: Vec::new(),
            variables: Vec::new(),
            spare: Vec::new(),
            out: Buffer::default(),
            warnings: Vec::new(),
            warned: HashSet::default(),
            read: HashSet::default(),
            secret_keys: HashSet::default(),
            weighed_secret: false,
            depth: 0,
            steps: 0,
            work: 0,
            decoded: 0,
        }
    }

    /// Adds a file under `name`. Its definitions replace earlier ones.
    pub fn add(&mut self, name: &str, file: &File) {
        for (name, template) in file.definitions.iter().cloned().chain([(name.into(), file.main.clone())]) {
            if !template.is_blank() || !self.templates.contains_key(&name) {
                self.templates.insert(name, template);
            }
        }
    }

    /// Runs a template. As in Helm, a missing value prints nothing.
    pub fn render(&mut self, name: &str, dot: &Value) -> Result<Buffer> {
        (self.current, self.current_dot) = (name.into(), dot.clone());
        let template = self.find(name)?;
        let output = self.capture(&template, dot)?;
        self.spend(output.text.len() * 2)?;
        Ok(self.tidied(output))
    }

    /// helmfile leaves `<no value>` in its output.
    fn tidied(&self, output: Buffer) -> Buffer {
        if self.workspace.is_some() { output } else { output.without_no_value() }
    }

    /// Notes that the generated values behind a span must outlive an upgrade.
    pub fn keep(&mut self, taint: Taint) {
        self.ledger.keep(taint);
    }

    /// What was generated, and the warnings.
    pub fn finish(self) -> (Generated, Vec<Diagnostic>) {
        self.sources.note_all_read(self.read.into_iter());
        pkg_document::discard((self.templates, self.inline));
        (self.ledger.finish(), self.warnings)
    }

    /// Records that a template has read a value. A map does not count, because a path such as `.a.b` only passes it.
    fn note_read(&mut self, value: &Value) {
        if !value.origin.is_none() && !matches!(value.data, Data::Map(_)) {
            self.read.insert(value.origin);
        }
    }

    pub(crate) fn include(&mut self, name: &str, dot: &Value) -> Result<Buffer> {
        let template = self.find(name)?;
        // A chart includes one of its own files to take its checksum, which must be that of the file's own output.
        let is_whole = matches!((&dot.data, &self.current_dot.data), (Data::Map(a), Data::Map(b)) if Rc::ptr_eq(a, b));
        if !is_whole || !name.contains("/templates/") || name.contains("/_") {
            return self.capture(&template, dot);
        }
        let outer = self.ledger.copy.replace(FileCopy::new(name, self.callers.len(), self.turns.len()));
        let output = self.capture(&template, dot);
        self.ledger.copy = outer;
        output
    }

    pub(crate) fn tpl(&mut self, text: &Value, dot: &Value) -> Result<Value> {
        let code = text.text()?;
        if !code.contains("{{") && !code.contains(NO_VALUE) {
            return Ok(text.clone());
        }
        let blame = |error: Diagnostic| match text.origin {
            Origin::NONE => error,
            origin => error.label(origin, "the text given to `tpl` is set here"),
        };
        let file = match self.inline.get(&**code).cloned() {
            Some(file) => file,
            None => {
                self.spend(code.len() * 8)?;
                let table =
                    if self.workspace.is_some() { functions::helmfile_table() } else { functions::helm_table() };
                let file = parse::parse(&Code::Inline(code.key()), 0..code.len(), table).map_err(blame)?;
                self.inline.insert(code.key(), file.clone());
                file
            }
        };
        self.layers.push(file.clone());
        let output = self.capture(&file.main, dot);
        self.layers.pop();
        let output = output.map_err(|error| if self.callers.len() <= CALLERS_SHOWN { blame(error) } else { error })?;
        let taint = self.weigh(text)?;
        Ok(Value { taint, ..text.with(self.tidied(output)) })
    }

    fn find(&self, name: &str) -> Result<Arc<Template>> {
        let mut layered = self.layers.iter().rev().flat_map(|file| file.definitions.iter());
        let found = layered.find(|definition| definition.0 == name).map(|definition| &definition.1);
        found.or_else(|| self.templates.get(name)).cloned().ok_or_else(|| {
            let mut names: Vec<&Str> = self.templates.keys().collect();
            names.sort();
            Diagnostic::error(format!("no template {name:?} is defined")).suggest(name, names)
        })
    }

    fn capture(&mut self, template: &Template, dot: &Value) -> Result<Buffer> {
        let outer = mem::take(&mut self.out);
        let result = self.run(template, dot);
        let output = mem::replace(&mut self.out, outer);
        result.map(|()| output)
    }

    fn run(&mut self, template: &Template, dot: &Value) -> Result<()> {
        let (base, dot) = (self.variables.len(), nil_as_missing(dot.clone()));
        self.steps += (STEPS_TO_MAKE + template.slots / 8) as u64;
        self.variables.push(dot.clone());
        self.variables.resize_with(base + template.slots, Value::default);
        self.statements(&template.body, Frame { code: &template.code, base, dot: &dot })?;
        self.variables.truncate(base);
        Ok(())
    }

    fn statements(&mut self, body: &[Statement], frame: Frame<'_>) -> Result<Next> {
        self.depth += 1;
        if self.depth > MAX_CALL_DEPTH {
            let error = Diagnostic::error(format!("templates nest past the limit of {MAX_CALL_DEPTH} levels"));
            return Err(error.hint("look for a template that includes itself"));
        }
        let mut next = Next::Proceed;
        for statement in body {
            next = self.statement(statement, frame)?;
            if next != Next::Proceed {
                break;
            }
        }
        self.depth -= 1;
        Ok(next)
    }

    fn statement(&mut self, statement: &Statement, frame: Frame<'_>) -> Result<Next> {
        match statement {
            Statement::Text(range) => self.literal(frame.code, range.clone())?,
            Statement::Action(pipeline) => {
                let value = self.pipeline(pipeline, frame)?;
                if pipeline.targets.is_empty() {
                    self.print(&value, pipeline.at).map_err(|error| error.or_at(pipeline.at))?;
                }
            }
            Statement::If(block) => {
                let chosen = self.pipeline(&block.subject, frame)?.is_true();
                return self.statements(if chosen { &block.body } else { &block.otherwise }, frame);
            }
            Statement::With(block) => {
                let value = self.pipeline(&block.subject, frame)?;
                return match value.is_true() {
                    true => self.statements(&block.body, Frame { dot: &value, ..frame }),
                    false => self.statements(&block.otherwise, frame),
                };
            }
            Statement::Range(block) => return self.range(block, frame).map_err(|error| error.or_at(block.subject.at)),
            Statement::Template(name, argument) => {
                let dot = self.pipeline(argument, frame)?;
                self.callers.push(argument.at);
                let result = self.find(name).and_then(|template| self.run(&template, &dot));
                self.callers.pop();
                result.map_err(|error| self.called_from(error, argument.at))?;
            }
            Statement::Break => return Ok(Next::Break),
            Statement::Continue => return Ok(Next::Continue),
        }
        Ok(Next::Proceed)
    }

    fn called_from(&self, error: Diagnostic, at: Origin) -> Diagnostic {
        if error.origin().is_none() || at.is_none() || self.callers.len() >= CALLERS_SHOWN {
            return error.or_at(at);
        }
        error.label(at, "included from here")
    }

    fn range(&mut self, block: &Block, frame: Frame<'_>) -> Result<Next> {
        let subject = self.pipeline(&block.subject, frame)?.unwrapped();
        let numbered = |(index, item): (usize, Value)| (Value::int(index as i64), item);
        let turns: Box<dyn Iterator<Item = (Value, Value)> + '_> = match &subject.data {
            Data::Missing | Data::Nil => Box::new(std::iter::empty()),
            Data::List(list) => Box::new(list.items.iter().cloned().enumerate().map(numbered)),
            Data::Bytes(bytes) => Box::new(bytes.iter().map(|&byte| Value::int(byte.into())).enumerate().map(numbered)),
            Data::Map(map) => Box::new(map.pairs().into_iter().map(|(key, item)| (item.with(key), item))),
            Data::Int(_) | Data::Int64(_) if block.subject.targets.len() > 1 => {
                return fail("can't use an integer to iterate over more than one variable");
            }
            Data::Int(count) => Box::new((0..*count).map(|index| (Value::int(index), Value::int(index)))),
            Data::Int64(count) => Box::new((0..*count).map(|index| (Value::int(index), Value::from(index)))),
            _ => return fail(format!("range can't iterate over a value of type {}", subject.type_name())),
        };
        let mut empty = true;
        for (mut key, item) in turns {
            self.mark_key(&mut key);
            empty = false;
            self.step()?;
            let item = item.stored();
            self.note_read(&item);
            for (slot, value) in block.subject.targets.iter().rev().zip([&item, &key]) {
                self.variables[frame.base + slot] = value.clone();
            }
            self.turns.push(if matches!(key.data, Data::Str(_)) { key } else { item.clone() });
            let next = self.statements(&block.body, Frame { dot: &item, ..frame })?;
            self.turns.pop();
            if next == Next::Break {
                break;
            }
        }
        if empty { self.statements(&block.otherwise, frame) } else { Ok(Next::Proceed) }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, frame: Frame<'_>) -> Result<Value> {
        let mut value = None;
        for command in &pipeline.commands {
            let result = self.step().and_then(|()| self.evaluate(command, value.take(), frame));
            value = Some(nil_as_missing(result.map_err(|error| error.or_at(pipeline.at))?));
        }
        let value = value.unwrap_or_default();
        for slot in &pipeline.targets {
            let old = mem::replace(&mut self.variables[frame.base + slot], value.clone());
            // A list that `append` builds up in a loop counts once, not once for each turn.
            if let Data::List(list) = &old.data
                && Rc::strong_count(list) == 1
            {
                self.work = self.work.saturating_sub(size_of_val(list.items.as_slice()));
            }
        }
        Ok(value)
    }

    fn evaluate(&mut self, expression: &Expression, piped: Option<Value>, frame: Frame<'_>) -> Result<Value> {
        match expression {
            Expression::Constant(constant) => Ok(constant.value()),
            Expression::Dot => Ok(frame.dot.clone()),
            Expression::Variable(slot) => Ok(self.variables[frame.base + slot].clone()),
            Expression::Group(pipeline) => {
                self.depth += 1;
                let value = self.pipeline(pipeline, frame);
                self.depth -= 1;
                value
            }
            Expression::Invalid(message) => fail(message.as_str()),
            Expression::Field { at, base, path, arguments } => {
                let mut value = match base {
                    Some(base) => self.evaluate(base, None, frame)?,
                    None => frame.dot.clone(),
                };
                let given = self.arguments(arguments, piped, frame)?;
                for (index, name) in path.iter().enumerate() {
                    let given: &[Value] = if index + 1 == path.len() { &given } else { &[] };
                    if self.workspace.is_some() {
                        crate::helmfile::require_key(&value, name).map_err(|error| error.at(*at))?;
                    }
                    let member = value.member(name, given).map_err(|error| error.or_at(*at))?;
                    value = Value { origin: member.origin.with_secrecy_of(value.origin), ..member };
                }
                // Of `(fromYaml …).name`, only the field stays in memory.
                if !value.is_container() && arguments.is_empty() && base.as_deref().is_some_and(Expression::decodes) {
                    let kept = if let Data::Str(text) = &value.data { text.len() } else { 0 };
                    self.work = self.work.saturating_sub(self.decoded.saturating_sub(kept));
                }
                // A method, such as `.Files.Get`, makes its text anew.
                if let (Data::Str(text), false) = (&value.data, given.is_empty()) {
                    self.spend(text.len()).map_err(|error| error.or_at(*at))?;
                }
                self.recycle(given);
                self.note_read(&value);
                Ok(value)
            }
            Expression::Call { at, function, arguments } => {
                function.check_count(arguments.len() + usize::from(piped.is_some())).map_err(|error| error.at(*at))?;
                if let Flow::StopsAt(truth) = function.flow {
                    let mut last = Value::default();
                    for argument in arguments {
                        last = self.evaluate(argument, None, frame)?;
                        if last.is_true() == truth {
                            return Ok(last);
                        }
                    }
                    return Ok(piped.unwrap_or(last));
                }
                let given = self.arguments(arguments, piped, frame)?;
                self.callers.push(*at);
                let result = self.call(function, &given);
                self.callers.pop();
                self.recycle(given);
                result.map_err(|error| match function.flow {
                    Flow::Control => self.called_from(error, *at),
                    _ => error.context(format_args!("error calling {}", function.name)).at(*at),
                })
            }
        }
    }

    fn arguments(&mut self, arguments: &[Expression], piped: Option<Value>, frame: Frame<'_>) -> Result<Vec<Value>> {
        if arguments.is_empty() && piped.is_none() {
            return Ok(Vec::new());
        }
        let mut given = self.spare.pop().unwrap_or_default();
        for argument in arguments {
            given.push(self.evaluate(argument, None, frame)?);
        }
        given.extend(piped);
        Ok(given)
    }

    fn recycle(&mut self, mut given: Vec<Value>) {
        if given.capacity() > 0 {
            given.clear();
            self.spare.push(given);
        }
    }
}

/// A pipeline forgets the difference between nil and nothing.
fn nil_as_missing(mut value: Value) -> Value {
    if matches!(value.data, Data::Nil) {
        value.data = Data::Missing;
    }
    value
}
