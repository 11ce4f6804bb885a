//! A compiled file, and what it needs from its surroundings.

use std::rc::Rc;

use pkg_document::Str;

use crate::collections::freeze;
use crate::eval::{Frame, Scope};
use crate::syntax::ast::Definition;
use crate::{Args, Members, Result, Script, Thread, Value, syntax};

/// The surroundings of one running file. Its functions keep it, wherever they are called from.
pub trait Host {
    /// What the module named in a `load` statement exports.
    fn load(&self, thread: &Thread, module: &str) -> Result<Members>;

    /// Carries out an instruction of the [`Script`].
    fn instruction(&self, thread: &Thread, id: u32, args: Args) -> Result<()>;

    /// Called before a function that holds instructions runs. The result is passed to [`Host::end_output`].
    fn begin_output(&self) -> usize;

    /// What the function's instructions built. It is called even if the function fails.
    fn end_output(&self, mark: usize) -> Value;
}

pub struct Program {
    file: Definition,
    exports: Vec<(Str, usize)>,
}

impl Program {
    pub fn compile(script: &Script) -> Result<Self> {
        let mut file = syntax::parse(script)?;
        let exports = syntax::resolve(&mut file)?;
        Ok(Self { file, exports })
    }

    /// Runs the file and returns its public globals, frozen.
    pub fn run(&self, thread: &Thread, host: Rc<dyn Host>) -> Result<Members> {
        let scope = Scope::new(vec![None; self.file.slots], None);
        let frame = Frame { thread, scope: &scope, host: &host };
        thread.with_levels(self.file.nesting, || frame.block(&self.file.body))?;
        let slots = scope.slots.borrow();
        freeze(slots.iter().flatten().cloned().collect());
        Ok(self.exports.iter().filter_map(|(name, slot)| Some((name.clone(), slots[*slot].clone()?))).collect())
    }
}
