//! Writes a template's output, and notes where each part came from.

use std::ops::Range;

use pkg_document::{Diagnostic, Origin};

use super::Engine;
use crate::syntax::Code;
use crate::text::NO_VALUE;
use crate::{Data, Result, Span, Taint, Text, Value, check_text, format};

impl Engine<'_> {
    pub(super) fn literal(&mut self, code: &Code, range: Range<usize>) -> Result<()> {
        let before = self.out.footprint();
        let (text, base, mut start) = (&code.text()[range.clone()], self.out.text.len(), 0);
        while let rest @ [_, ..] = &text.as_bytes()[start..] {
            let line = &rest[..memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)];
            let at = code.at(range.start + start + line.len() - line.trim_ascii_start().len().max(1));
            self.out.spans.push(Span { start: (base + start) as u32, at, ..Span::default() });
            start += line.len();
        }
        self.out.text.push_str(text);
        self.check_output(before)
    }

    /// `before` is the output's footprint before the last write.
    fn check_output(&mut self, before: usize) -> Result<()> {
        check_text(self.out.text.len().max(self.out.spans.len() * size_of::<Span>()))?;
        self.spend(self.out.footprint() - before)
    }

    pub(super) fn print(&mut self, value: &Value, at: Origin) -> Result<()> {
        let before = self.out.footprint();
        match &value.data {
            Data::Missing | Data::Nil => {
                self.out.mark(at, value.origin, Taint::NONE);
                self.out.text.push_str(NO_VALUE);
            }
            Data::Str(text) => self.print_text(text, value, at),
            _ => {
                let taint = self.weigh(value)?;
                self.warn_of_exponent(value, at);
                self.out.mark(at, if self.weighed_secret { value.origin.secret() } else { value.origin }, taint);
                format::write_value(&mut self.out.text, value);
            }
        }
        self.check_output(before)
    }

    fn print_text(&mut self, text: &Text, value: &Value, at: Origin) {
        let base = self.out.text.len() as u32;
        self.out.mark(at, value.origin, value.taint);
        for span in text.spans() {
            let from = if span.at.is_none() { span.from.or(value.origin) } else { span.from };
            let from = from.with_secrecy_of(value.origin);
            let taint = self.ledger.join(span.taint, value.taint);
            self.out.spans.push(Span { start: base + span.start, at: span.at.or(at), from, taint });
        }
        self.out.text.push_str(text);
    }

    pub(crate) fn warn_of_exponent(&mut self, value: &Value, at: Origin) {
        let Data::Float(number) = value.data else { return };
        if number.fract() == 0.0 && (1e6..1e21).contains(&number.abs()) && self.warned.insert(at) {
            let warning = Diagnostic::warning("a large whole number is printed with an exponent, as in 2.5e+06");
            let warning = warning.at(at).hint("quote the value, or pipe it through `int64` in the template");
            self.warnings.push(if value.origin.is_none() {
                warning
            } else {
                warning.label(value.origin, "it is set here")
            });
        }
    }
}
