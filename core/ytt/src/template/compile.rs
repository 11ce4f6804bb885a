//! Turns a YAML template's outline into a program: its code, with an instruction for each item in between.
//!
//! A subtree without annotations takes one instruction, however large it is.

use std::collections::BTreeMap;

use pkg_document::{Diagnostic, Source, Value as Data};
use pkg_starlark::{Program, Result, Script};

use super::comments::{self, Comment, Owners, Role};
use super::outline::{Outline, Slot, siblings};
use super::{Instruction, Template};
use crate::tree::Shape;
use crate::values::{SCHEMA, VALUES};

/// The comments of each slot. Those at the end of the file come under the index after the last slot.
type Comments<'a> = BTreeMap<usize, Vec<Comment<'a>>>;

pub(super) fn yaml(source: &Source, outline: Outline, strict: bool) -> Result<Template> {
    let mut compiler = Compiler::new(source);
    let comments = compiler.assign_comments(&outline, strict)?;
    let slots = &outline.slots;
    if comments.is_empty() {
        let mistakes = slots.iter().filter(|slot| slot.repeats).map(repeated_key).collect();
        return Ok(Template { documents: outline.documents(), mistakes, ..Template::default() });
    }
    let mut dynamic: Vec<usize> = (0..slots.len()).filter(|&index| slots[index].repeats).collect();
    dynamic.extend(comments.keys());
    dynamic.sort_unstable();
    let file = File { slots, comments: &comments, dynamic: &dynamic };
    siblings(slots, 0, slots.len()).try_for_each(|index| compiler.slot(&file, index, false))?;
    for comment in comments.get(&slots.len()).into_iter().flatten() {
        if comment.role == Role::Code {
            compiler.script.code(comment.code, comment.code_offset);
        } else {
            compiler
                .report_mistake(Diagnostic::warning("nothing follows this annotation, so it does nothing"), comment);
        }
    }
    Ok(Template { slots: outline.slots, ..compiler.finish()? })
}

fn repeated_key(slot: &Slot) -> Diagnostic {
    Diagnostic::warning(format!("the key `{}` is given twice", slot.item.key.text)).at(slot.item.at).without_excerpt()
}

struct File<'a> {
    slots: &'a [Slot],
    comments: &'a Comments<'a>,
    /// The sorted indices of the slots that need instructions of their own.
    dynamic: &'a [usize],
}

impl File<'_> {
    fn has_dynamic_descendants(&self, index: usize) -> bool {
        let next = self.dynamic.get(self.dynamic.partition_point(|&other| other <= index));
        next.is_some_and(|&next| next < index + self.slots[index].extent)
    }
}

pub(super) struct Compiler<'a> {
    pub(super) source: &'a Source,
    pub(super) script: Script,
    template: Template,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        Self { source, script: Script::new(source), template: Template::default() }
    }

    pub(super) fn finish(self) -> Result<Template> {
        Ok(Template { program: Some(Program::compile(&self.script)?), ..self.template })
    }

    pub(super) fn number(&mut self, instruction: Instruction) -> u32 {
        self.template.instructions.push(instruction);
        self.template.instructions.len() as u32 - 1
    }

    pub(super) fn emit(&mut self, instruction: Instruction, offset: usize) {
        let id = self.number(instruction);
        self.script.instruction(id, "", offset);
    }

    fn report_mistake(&mut self, mistake: Diagnostic, comment: &Comment) {
        self.template.mistakes.push(mistake.at(self.source.at(comment.offset)));
    }

    fn error(&self, message: impl Into<String>, comment: &Comment) -> Diagnostic {
        Diagnostic::error(message).at(self.source.at(comment.offset))
    }

    fn assign_comments(&mut self, outline: &Outline, strict: bool) -> Result<Comments<'a>> {
        let (text, owners) = (self.source.text(), Owners::new(&outline.slots));
        let mut comments = Comments::new();
        for &offset in &outline.comments {
            let content = text[offset + 1..].lines().next().unwrap_or_default();
            let (owner, follows_item) = owners.of(text, offset);
            let slot = owner.map(|index| &outline.slots[index]);
            let on_block_header = follows_item && slot.is_some_and(|slot| slot.is_block_scalar);
            if let Some(content) = content.strip_prefix('@') {
                let comment = Comment::new(content, offset, follows_item);
                if on_block_header {
                    self.report_mistake(Diagnostic::warning("ytt ignores a comment after `|` or `>`"), &comment);
                    continue;
                } else if slot.is_some_and(|slot| slot.is_copy) {
                    let mistake = Diagnostic::warning("ytt computes this value only in the last alias of its anchor");
                    self.report_mistake(mistake.hint("use a function instead of an anchor"), &comment);
                }
                comments.entry(owner.unwrap_or(outline.slots.len())).or_default().push(comment);
            } else if strict && comments::is_mistyped(content) {
                let error = Diagnostic::error("this comment looks like an annotation, but does not start with `#@`");
                return Err(error.at(self.source.at(offset)).hint("write `#@` without a space, or `#!` for a comment"));
            } else if !content.starts_with('!') && !on_block_header {
                self.template.ordinary_comment.get_or_insert(self.source.at(offset));
            }
        }
        Ok(comments)
    }

    fn slot(&mut self, file: &File, index: usize, mut templated: bool) -> Result<()> {
        let slot = &file.slots[index];
        let offset = slot.offset.unwrap_or_default();
        let comments = file.comments.get(&index).map_or(&[][..], Vec::as_slice);
        let needs_end = self.code(comments)?;
        for comment in comments {
            if let Role::Annotation(name) = comment.role {
                self.annotation(slot, name, comment)?;
                templated |= name == "yaml/text-templated-strings";
            }
        }
        let is_template = |text: &str| templated && (text.contains("(@") || text.contains("@)"));
        if is_template(&slot.item.key.text) {
            self.string(&slot.item.key.text, offset, Instruction::TextAsKey)?;
        }
        if file.has_dynamic_descendants(index) || (templated && slot.extent > 1) {
            self.emit(Instruction::Open(index), offset);
            siblings(file.slots, index + 1, index + slot.extent)
                .try_for_each(|child| self.slot(file, child, templated))?;
        } else {
            self.emit(Instruction::Copy(index), offset);
        }
        match slot.item.value.scalar() {
            Some(Data::Str(text)) if is_template(text) => self.string(text, offset, Instruction::TextAsValue)?,
            _ => {}
        }
        for comment in comments.iter().filter(|comment| comment.role == Role::Value) {
            if !slot.item.value.is_null() {
                let error = self.error("this item has both a YAML value and a computed one", comment);
                return Err(error.hint("remove the YAML value, or put the code on a line of its own"));
            }
            let id = self.number(Instruction::Set);
            self.script.instruction_with_value(id, comment.code, comment.code_offset);
        }
        if needs_end {
            self.script.code("end", offset);
        }
        Ok(())
    }

    /// Adds the statements before an item. Returns whether the last was of the `if/end` kind, which the item closes.
    fn code(&mut self, comments: &[Comment]) -> Result<bool> {
        let mut needs_end = false;
        for comment in comments.iter().filter(|comment| comment.role == Role::Code) {
            if needs_end {
                return Err(self.error("unexpected code after `/end`: a YAML item must follow it", comment));
            }
            let head = comment.code.split_once("/end").map(|(head, _)| head.trim_start());
            needs_end = matches!(head, Some("if" | "elif" | "else" | "for" | "def"));
            let code = if needs_end { &comment.code.replacen("/end", "    ", 1) } else { comment.code };
            self.script.code(code, comment.code_offset);
        }
        Ok(needs_end)
    }

    fn annotation(&mut self, slot: &Slot, name: &str, comment: &Comment) -> Result<()> {
        if let Some(mistake) = comments::unknown_annotation(name) {
            self.report_mistake(mistake, comment);
        }
        if slot.within == Shape::Documents {
            self.template.document_annotations.push(name.into());
        } else if name == VALUES || name == SCHEMA {
            let error = self.error(format!("only documents can be annotated with @{name}"), comment);
            return Err(error.hint("put `---` on the next line"));
        }
        let id = self.number(Instruction::Annotate(name.into(), self.source.at(comment.offset)));
        self.script.instruction(id, comment.code, comment.code_offset);
        Ok(())
    }

    fn string(&mut self, text: &str, offset: usize, end: Instruction) -> Result<()> {
        self.emit(Instruction::BeginText, offset);
        self.text(text, offset)?;
        self.emit(end, offset);
        Ok(())
    }
}
