//! A parsed template. Functions and variables are already resolved.

use std::ops::Range;
use std::sync::Arc;

use pkg_document::{Origin, Source, Str};

use crate::Value;
use crate::functions::Function;

/// One text's templates: its own, and those that it defines. Cloning is cheap.
#[derive(Clone)]
pub struct File {
    pub(crate) main: Arc<Template>,
    pub(crate) definitions: Arc<[(Str, Arc<Template>)]>,
}

/// The text of a template: a file, or a string given to `tpl`, which has no positions of its own.
#[derive(Clone)]
pub(crate) enum Code {
    File(Source),
    Inline(Str),
}

impl Code {
    pub(crate) fn text(&self) -> &str {
        match self {
            Code::File(source) => source.text(),
            Code::Inline(text) => text,
        }
    }

    pub(crate) fn at(&self, offset: usize) -> Origin {
        match self {
            Code::File(source) => source.at(offset),
            Code::Inline(_) => Origin::NONE,
        }
    }
}

pub(crate) struct Template {
    pub(crate) code: Code,
    pub(crate) body: Vec<Statement>,
    /// How many variables it has. The first is `$`.
    pub(crate) slots: usize,
}

impl Template {
    /// A blank template does not replace another of its name.
    pub(crate) fn is_blank(&self) -> bool {
        let blank = |range: &Range<usize>| self.code.text()[range.clone()].trim().is_empty();
        self.body.iter().all(|statement| matches!(statement, Statement::Text(range) if blank(range)))
    }
}

pub(crate) enum Statement {
    Text(Range<usize>),
    Action(Pipeline),
    If(Box<Block>),
    With(Box<Block>),
    Range(Box<Block>),
    Template(Str, Pipeline),
    Break,
    Continue,
}

pub(crate) struct Block {
    pub(crate) subject: Pipeline,
    pub(crate) body: Vec<Statement>,
    pub(crate) otherwise: Vec<Statement>,
}

pub(crate) struct Pipeline {
    pub(crate) at: Origin,
    /// The variables that it declares or assigns.
    pub(crate) targets: Vec<usize>,
    pub(crate) commands: Vec<Expression>,
}

/// A literal. Unlike a [`Value`], it can go from one thread to another.
pub(crate) enum Constant {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Str),
}

impl Constant {
    pub(crate) fn value(&self) -> Value {
        match self {
            Self::Nil => Value::default(),
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => Value::int(*value),
            Self::Float(value) => (*value).into(),
            Self::Str(text) => text.clone().into(),
        }
    }
}

pub(crate) enum Expression {
    Constant(Constant),
    Dot,
    Variable(usize),
    Group(Box<Pipeline>),
    Field {
        at: Origin,
        /// `None` for `.`.
        base: Option<Box<Expression>>,
        path: Box<[Str]>,
        arguments: Box<[Expression]>,
    },
    Call {
        at: Origin,
        function: &'static Function,
        arguments: Box<[Expression]>,
    },
    /// A mistake that Go reports only if it is reached.
    Invalid(String),
}

impl Expression {
    /// Whether it is a pipeline in parentheses that ends in `fromYaml` or its kin, and sets no variable.
    pub(crate) fn decodes(&self) -> bool {
        let Self::Group(pipeline) = self else { return false };
        pipeline.targets.is_empty()
            && matches!(pipeline.commands.last(), Some(Self::Call { function, .. }) if function.name.starts_with("from"))
    }
}
