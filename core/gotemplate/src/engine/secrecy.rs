//! Hands the mark of secrecy from a function's arguments on to its result.
//!
//! A string is secret as a whole if its origin is, and in part if some of its spans are. A function that only puts its
//! arguments into a longer text keeps the parts apart, so that the rest of that text can still be shown. The result of
//! any other function is secret as a whole.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashSet;
use pkg_document::{Diagnostic, Origin};

use super::{Engine, visit};
use crate::functions::{Flow, Function};
use crate::{Buffer, Data, Span, Text, Value, format};

/// These write their arguments into their result. Where one escapes or changes a secret, that is not found there again,
/// and the whole result is secret.
const EMBEDDING: [&str; 17] = [
    "cat",
    "join",
    "mustToJson",
    "print",
    "printf",
    "println",
    "quote",
    "regexReplaceAll",
    "replace",
    "squote",
    "toJson",
    "toPrettyJson",
    "toRawJson",
    "toString",
    "toYamlPretty",
    "tpl",
    "trunc",
];
/// These keep their argument's spans, or give each value that they write a span.
const TRACING: [&str; 8] = ["indent", "mustToYaml", "nindent", "toYaml", "trim", "trimAll", "trimPrefix", "trimSuffix"];

impl Value {
    /// Whether it is a secret scalar, or a string with a secret part. What a list or map holds does not count.
    pub(crate) fn is_secret(&self) -> bool {
        self.origin.is_secret()
            || matches!(&self.data, Data::Str(text) if text.spans().iter().any(|it| it.from.is_secret()))
    }

    /// The secret parts of a scalar, as text.
    fn secret_parts(&self) -> Vec<String> {
        match &self.data {
            Data::Str(Text::Traced(buffer)) if !self.origin.is_secret() => {
                buffer.secret_ranges().into_iter().map(|range| buffer.text[range].to_owned()).collect()
            }
            _ if self.origin.is_secret() && !self.is_container() => vec![format::display(self).trim().to_owned()],
            _ => Vec::new(),
        }
    }
}

impl Buffer {
    /// The parts that secret values supplied, without the space and the YAML marks around them.
    pub fn secret_ranges(&self) -> Vec<Range<usize>> {
        let ends = self.spans.iter().skip(1).map(|next| next.start as usize).chain([self.text.len()]);
        let secret = self.spans.iter().zip(ends).filter(|(span, _)| span.from.is_secret());
        let trimmed = |(span, end): (&Span, usize)| {
            let text = self.text.get(span.start as usize..end)?;
            let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
            let is_header = first.starts_with(['|', '>']) && first.len() <= 3 && !rest.is_empty();
            let content = if is_header { rest.trim_start() } else { text.trim() };
            let start = span.start as usize + text.trim_end().len() - content.len();
            Some(start..start + content.len()).filter(|range| !range.is_empty())
        };
        secret.filter_map(trimmed).collect()
    }

    /// The text, with `mask` in place of each secret part.
    pub fn masked(&self, mask: &str) -> String {
        let (mut shown, mut start) = (String::new(), 0);
        for range in self.secret_ranges() {
            shown.extend([&self.text[start..range.start], if start > 0 && start == range.start { "" } else { mask }]);
            start = range.end;
        }
        shown + &self.text[start..]
    }
}

/// The text with each occurrence of the `parts` marked. `None` if one of them does not occur.
fn with_marked_parts(text: &Text, parts: &[String]) -> Option<Buffer> {
    let mut is_secret = vec![false; text.len()];
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let found = text.match_indices(part.as_str()).map(|(at, _)| is_secret[at..at + part.len()].fill(true)).count();
        (found > 0).then_some(())?;
    }
    let (mut spans, mut old, mut current) = (Vec::new(), text.spans().iter().peekable(), Span::default());
    for at in 0..text.len() {
        let mut begins = at == 0 || is_secret[at] != is_secret[at - 1];
        while let Some(span) = old.next_if(|span| span.start as usize <= at) {
            (current, begins) = (*span, true);
        }
        let from = if is_secret[at] { current.from.secret() } else { current.from };
        spans.extend(begins.then_some(Span { start: at as u32, from, ..current }));
    }
    Some(Buffer { text: text.to_string(), spans })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty())
}

impl Engine<'_> {
    /// The secret parts of all that the values hold. Their size has been checked, unless `is_deep` is off.
    fn secret_parts(&self, values: &[Value], is_deep: bool) -> Vec<String> {
        let mut parts = Vec::new();
        let mut add = |value: &Value, _| {
            parts.extend(value.secret_parts());
            if let Data::Map(map) = &value.data {
                let entries = map.entries.borrow();
                parts.extend(self.secret_keys.iter().filter(|key| entries.contains_key(*key)).map(ToString::to_string));
            }
            Ok(())
        };
        values.iter().for_each(|value| _ = if is_deep { visit(value, 0, &mut add) } else { add(value, 0) });
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    /// Marks what `function` has made of secret arguments. `holds_secret` tells that one lies deep inside them.
    pub(super) fn carry_secrecy(
        &mut self,
        function: &Function,
        given: &[Value],
        holds_secret: bool,
        result: &mut Value,
    ) {
        let name = function.name;
        match (name, &mut result.data) {
            ("dict" | "set", _) => {
                let keys = given.iter().skip(usize::from(name == "set")).step_by(2).filter(|key| key.is_secret());
                return self.secret_keys.extend(keys.map(|key| format::display(key).into()));
            }
            ("keys", Data::List(list)) => {
                return Rc::get_mut(list).into_iter().flat_map(|list| &mut list.items).for_each(|it| self.mark_key(it));
            }
            _ => {}
        }
        let given = if name == "tpl" { &given[..1] } else { given };
        let makes_text = matches!(function.flow, Flow::Derives) || EMBEDDING.contains(&name) || TRACING.contains(&name);
        let counts = matches!(result.data, Data::Int(_)) && result.origin.is_none();
        if (makes_text || counts) && (holds_secret || given.iter().any(Value::is_secret)) {
            let parts = self.secret_parts(given, holds_secret);
            // helmfile's `toYaml` makes no spans.
            let embeds = EMBEDDING.contains(&name) || name == "toYaml" && self.workspace.is_some();
            match &result.data {
                Data::Str(_) if result.origin.is_secret() => {}
                Data::Str(text) if TRACING.contains(&name) && !text.spans().is_empty() => {
                    let keys = self.secret_keys.iter().map(ToString::to_string).filter(|key| parts.contains(key));
                    let keys: Vec<String> = keys.collect();
                    if let Some(marked) = (!keys.is_empty()).then(|| with_marked_parts(text, &keys)).flatten() {
                        result.data = Data::Str(marked.into());
                    }
                }
                Data::Str(text) => match embeds.then(|| with_marked_parts(text, &parts)).flatten() {
                    Some(marked) => result.data = Data::Str(marked.into()),
                    None => result.origin = result.origin.secret(),
                },
                _ => self.mark_contents(result, &PublicText::of(given, &parts)),
            }
        }
        if makes_text {
            result.secret_parts().iter().for_each(|part| self.sources.secrets().note(part));
        }
    }

    /// Marks a map's key if it was made of a secret.
    pub(super) fn mark_key(&self, key: &mut Value) {
        let is_secret = !self.secret_keys.is_empty() && key.str().is_ok_and(|key| self.secret_keys.contains(key));
        key.origin = if is_secret { key.origin.secret() } else { key.origin.public() };
    }

    /// Marks a new value as secret, or the scalars and keys in it. Those from the public part of the input stay public.
    fn mark_contents(&mut self, value: &mut Value, public: &PublicText<'_>) {
        match &mut value.data {
            Data::List(list) => {
                let items = Rc::get_mut(list).into_iter().flat_map(|list| &mut list.items);
                items.for_each(|item| self.mark_contents(item, public));
            }
            Data::Map(map) => {
                for (key, item) in Rc::get_mut(map).and_then(|map| map.entries.own()).into_iter().flatten() {
                    // The keys of a text that is secret as a whole are its shape, like those of a values Secret.
                    self.secret_keys.extend((!public.words.is_empty() && !public.has(key)).then(|| key.clone()));
                    self.mark_contents(item, public);
                }
            }
            Data::Missing | Data::Nil => {}
            _ => {
                let text = format::display(value).to_string();
                if !public.has(&text) {
                    value.origin = value.origin.secret();
                    self.sources.secrets().note(&text);
                }
            }
        }
    }

    /// The failure of a call, without the secret arguments that it may quote in any form.
    pub(super) fn conceal(&self, error: Diagnostic, function: &Function, given: &[Value], is_deep: bool) -> Diagnostic {
        let parts = self.secret_parts(given, is_deep);
        match function.flow {
            Flow::Control => parts.iter().for_each(|part| self.sources.secrets().note_quoted(part)),
            _ if parts.is_empty() => {}
            _ => return Diagnostic::error("the cause is not shown, because an argument is secret"),
        }
        error
    }
}

/// The words of a function's arguments that no secret supplied.
struct PublicText<'a> {
    words: HashSet<&'a str>,
    secret_parts: &'a [String],
}

impl<'a> PublicText<'a> {
    fn of(given: &'a [Value], secret_parts: &'a [String]) -> Self {
        let mut public = HashSet::default();
        for value in given.iter().filter(|value| !value.origin.is_secret()) {
            let Data::Str(Text::Traced(buffer)) = &value.data else { continue };
            let mut start = 0;
            for range in buffer.secret_ranges().into_iter().chain(std::iter::once(buffer.text.len()..buffer.text.len()))
            {
                public.extend(words(&buffer.text[start..range.start]));
                start = range.end;
            }
        }
        Self { words: public, secret_parts }
    }

    fn has(&self, text: &str) -> bool {
        let is_part = |part: &String| part == text || part.len() > 1 && text.contains(part.as_str());
        text.is_empty()
            || !self.words.is_empty()
                && words(text).all(|word| self.words.contains(word))
                && !self.secret_parts.iter().any(is_part)
    }
}

/// The origin of a value that a random function made.
pub(crate) const RANDOM: Origin = Origin::NONE.secret();
