//! The text of a program, gathered from pieces of a template, with the way back to the template's positions.

use pkg_document::{Origin, Source};

/// Code after this many pieces has the position of the last.
const MAX_PIECES: usize = 1 << 20;

/// Code and host instructions, in the order in which they run.
pub struct Script {
    source: Source,
    pub(super) text: String,
    /// Where each piece starts in `text`, where in the source, and how long it is there.
    pieces: Vec<(usize, usize, usize)>,
    /// The offset of each instruction's `$` in `text`, and its number. Any other `$` is a syntax error.
    instructions: Vec<(usize, u32)>,
}

impl Script {
    pub fn new(source: &Source) -> Self {
        Self { source: source.clone(), text: String::new(), pieces: Vec::new(), instructions: Vec::new() }
    }

    /// Adds lines of code found at `offset`. As in ytt, lines lose their indentation even inside a long string,
    /// unless the line before ends with a backslash.
    pub fn code(&mut self, code: &str, mut offset: usize) {
        for line in code.split('\n') {
            let kept = if self.text.ends_with("\\\n") { line } else { line.trim_start() };
            self.push(kept.trim_end_matches('\r'), offset + line.len() - kept.len());
            self.text.push('\n');
            offset += line.len() + 1;
        }
    }

    /// Adds a statement that passes the host `id` and the call arguments written at `offset`.
    pub fn instruction(&mut self, id: u32, arguments: &str, offset: usize) {
        self.wrap(id, ["$(", "\n)\n"], arguments, offset);
    }

    /// Adds a statement that passes the host `id` and the value of the expression written at `offset`.
    pub fn instruction_with_value(&mut self, id: u32, expression: &str, offset: usize) {
        self.wrap(id, ["$((", "\n))\n"], expression, offset);
    }

    fn wrap(&mut self, id: u32, [open, close]: [&str; 2], code: &str, offset: usize) {
        self.instructions.push((self.text.len(), id));
        self.push("", offset);
        self.text.push_str(open);
        self.push(code, offset);
        self.text.push_str(close);
    }

    fn push(&mut self, code: &str, offset: usize) {
        if self.pieces.len() < MAX_PIECES {
            self.pieces.push((self.text.len(), offset, code.len()));
        }
        self.text.push_str(code);
    }

    /// The origin of an offset. `piece` remembers where the search for the last, smaller offset ended.
    pub(super) fn origin(&self, offset: usize, piece: &mut usize) -> Origin {
        while self.pieces.get(*piece + 1).is_some_and(|next| next.0 <= offset) {
            *piece += 1;
        }
        let (start, source_start, length) = self.pieces.get(*piece).copied().unwrap_or_default();
        self.source.at((source_start + (offset - start).min(length)).min(self.source.text().len()))
    }

    pub(super) fn instruction_at(&self, offset: usize) -> Option<u32> {
        let index = self.instructions.binary_search_by_key(&offset, |instruction| instruction.0).ok()?;
        Some(self.instructions[index].1)
    }
}
