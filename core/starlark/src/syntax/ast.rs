//! The syntax tree that the evaluator walks.

use std::rc::Rc;

use pkg_document::{Origin, Str};

use crate::Value;

pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    pub(crate) at: Origin,
}

pub(crate) enum ExprKind {
    Literal(Value),
    Variable(Variable),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Comprehension(Box<Comprehension>),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<[Expr; 2]>),
    /// The condition, then the two branches.
    Conditional(Box<[Expr; 3]>),
    Attribute(Box<Expr>, Str),
    Index(Box<[Expr; 2]>),
    /// The operand, start, stop and step. What is left out is `None`.
    Slice(Box<[Expr; 4]>),
    Call(Box<Expr>, Vec<Argument>),
    Function(Rc<Definition>),
}

/// A name, and after resolution its slot in the scope `hops` functions further out.
pub(crate) struct Variable {
    pub(crate) name: Str,
    pub(crate) hops: usize,
    pub(crate) slot: usize,
}

pub(crate) enum Argument {
    Positional(Expr),
    Named(Str, Expr),
    Spread(Expr),
    SpreadNamed(Expr),
}

pub(crate) struct Comprehension {
    /// Present for a dict.
    pub(crate) key: Option<Expr>,
    pub(crate) value: Expr,
    pub(crate) clauses: Vec<Clause>,
}

pub(crate) enum Clause {
    For(Expr, Expr),
    If(Expr),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unary {
    Not,
    Minus,
    Plus,
    Invert,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binary {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    In,
    NotIn,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
}

/// The precedence of prefix `not`, and of comparisons, which do not chain.
pub(crate) const NOT: u8 = 3;
pub(crate) const COMPARISON: u8 = 4;

const OPERATORS: [(&str, Binary, u8); 21] = [
    ("or", Binary::Or, 1),
    ("and", Binary::And, 2),
    ("==", Binary::Equal, COMPARISON),
    ("!=", Binary::NotEqual, COMPARISON),
    ("<", Binary::Less, COMPARISON),
    (">", Binary::Greater, COMPARISON),
    ("<=", Binary::LessEqual, COMPARISON),
    (">=", Binary::GreaterEqual, COMPARISON),
    ("in", Binary::In, COMPARISON),
    ("not", Binary::NotIn, COMPARISON),
    ("|", Binary::BitOr, 5),
    ("^", Binary::BitXor, 6),
    ("&", Binary::BitAnd, 7),
    ("<<", Binary::ShiftLeft, 8),
    (">>", Binary::ShiftRight, 8),
    ("+", Binary::Add, 9),
    ("-", Binary::Subtract, 9),
    ("*", Binary::Multiply, 10),
    ("/", Binary::Divide, 10),
    ("//", Binary::FloorDivide, 10),
    ("%", Binary::Remainder, 10),
];

impl Binary {
    /// The operator that starts with `symbol`, and its precedence.
    pub(crate) fn parse(symbol: &str) -> Option<(Self, u8)> {
        OPERATORS.iter().find(|row| row.0 == symbol).map(|row| (row.1, row.2))
    }

    pub(crate) fn symbol(self) -> &'static str {
        if self == Self::NotIn { "not in" } else { OPERATORS[self as usize].0 }
    }
}

pub(crate) struct Statement {
    pub(crate) kind: StatementKind,
    pub(crate) at: Origin,
}

pub(crate) enum StatementKind {
    Expression(Expr),
    Assign(Expr, Expr),
    Update(Binary, Expr, Expr),
    If(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    For(Expr, Expr, Vec<Statement>),
    While(Expr, Vec<Statement>),
    Break,
    Continue,
    Return(Option<Expr>),
    /// A module, and each variable with the exported name that it takes.
    Load(Str, Vec<(Expr, Str)>),
    Instruction(u32, Vec<Argument>),
}

/// A function as written. Its first slots are `parameters`, then `rest` and `named_rest` if it has them.
#[derive(Default)]
pub(crate) struct Definition {
    pub(crate) name: Str,
    pub(crate) parameters: Vec<(Str, Option<Expr>)>,
    /// How many of the parameters may be given by position.
    pub(crate) positional: usize,
    pub(crate) rest: Option<Str>,
    pub(crate) named_rest: Option<Str>,
    pub(crate) body: Vec<Statement>,
    pub(crate) slots: usize,
    /// Whether it holds instructions, and so returns what they build.
    pub(crate) has_output: bool,
    /// How deep its tree is at most, which bounds the stack that a call takes.
    pub(crate) nesting: usize,
}
