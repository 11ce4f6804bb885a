//! Compiles text with `(@ code @)` and `(@= value @)` in it. A `-` inside either mark trims the space beside it.

use pkg_document::Diagnostic;
use pkg_starlark::Result;

use super::Instruction;
use super::compile::Compiler;

impl Compiler<'_> {
    /// `text` is the file, or a YAML string that is written somewhere after `offset`.
    pub(super) fn text(&mut self, mut text: &str, mut offset: usize) -> Result<()> {
        let source = self.source;
        // Quoting and indentation make offsets in a string differ from the file's, so marks are found again there.
        let find = |mark: &str, from: usize| source.text()[from..].find(mark).map_or(from, |found| from + found);
        let error = |message: &str, offset: usize| Err(Diagnostic::error(message).at(source.at(offset)));
        loop {
            let (literal, rest) = text.split_once("(@").map_or((text, None), |(literal, rest)| (literal, Some(rest)));
            if literal.contains("@)") {
                return error("unexpected code closing `@)`", find("@)", offset));
            }
            let trims = rest.is_some_and(|rest| rest.starts_with('-'));
            self.emit(Instruction::Text(if trims { literal.trim_end() } else { literal }.to_owned()), offset);
            let Some(rest) = rest else { return Ok(()) };
            offset = find("(@", offset);
            let Some((code, after)) = rest.split_once("@)").filter(|(code, _)| !code.contains("(@")) else {
                return error("missing code closing `@)`", offset);
            };
            self.piece_of_code(code, offset + 2);
            text = if code.ends_with('-') { after.trim_start() } else { after };
            offset = source.text().ceil_char_boundary(find("@)", offset) + 2);
        }
    }

    fn piece_of_code(&mut self, marked: &str, offset: usize) {
        let code = marked.strip_prefix('-').unwrap_or(marked);
        let offset = offset + marked.len() - code.len();
        let code = code.strip_suffix('-').unwrap_or(code);
        match code.strip_prefix('=') {
            Some(expression) => {
                let id = self.number(Instruction::Print);
                self.script.instruction_with_value(id, expression, offset + 1);
            }
            None => self.script.code(code, offset),
        }
    }
}
