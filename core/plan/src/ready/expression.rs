//! A readiness rule in CEL, in which `self` is the live object.

use std::fmt;
use std::sync::{Arc, LazyLock};

use cel::{Context, Env, Program};
use pkg_document::{Diagnostic, Node};

/// The parser recurses, so the length and the nesting of a rule bound its stack.
const MAX_LENGTH: usize = 1024;
const MAX_OPERATORS: usize = 64;
/// A rule runs on every change of its object, in the loop that carries the plan out.
const MAX_STEPS: usize = 1_000_000;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    text: String,
    program: Arc<Program>,
}

impl Expression {
    pub(crate) fn compile(text: &str) -> Result<Self, Diagnostic> {
        if text.len() > MAX_LENGTH || text.matches(['(', '[', '{', '!', '?', '+', '-']).count() > MAX_OPERATORS {
            let message =
                format!("the rule is past the limit of {MAX_LENGTH} bytes or {MAX_OPERATORS} brackets and operators");
            return Err(Diagnostic::error(message));
        }
        let program = ENVIRONMENT.compile(text).map_err(|error| Diagnostic::error(format!("invalid CEL: {error}")))?;
        Ok(Self { text: text.trim().to_owned(), program: Arc::new(program) })
    }

    /// The error says why it has no value, as when a field is not there yet.
    pub(crate) fn holds(&self, object: &Node) -> Result<bool, String> {
        self.holds_with(object, &[])
    }

    /// The same, with further variables, which are made of the object's parts.
    pub(super) fn holds_with(&self, object: &Node, variables: &[(&str, &Node)]) -> Result<bool, String> {
        if crate::cel_steps(self.program.expression(), widest(object)) > MAX_STEPS {
            return Err(format!("it may take more than the limit of {MAX_STEPS} steps on this object"));
        }
        let mut context = Context::with_env(ENVIRONMENT.clone());
        for (name, value) in [("self", object)].iter().chain(variables) {
            context.add_variable(*name, *value).map_err(|error| error.to_string())?;
        }
        match self.program.execute(&context).map_err(|error| error.to_string())? {
            cel::Value::Bool(holds) => Ok(holds),
            _ => Err("it is not a boolean".into()),
        }
    }
}

/// The most items of any list or map.
fn widest(node: &Node) -> usize {
    let children = || node.items().iter().chain(node.fields().map(|(_, child)| child));
    children().map(widest).fold(children().count(), usize::max)
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
