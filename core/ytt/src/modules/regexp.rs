//! `@ytt:regexp`, with Go's syntax.

use std::rc::Rc;

use pkg_starlark::{Result, Thread, Value, fail};
use regex::{Regex, RegexBuilder};

use super::{Member, function};
use crate::loader::Context;
use crate::workspace::Workspace;

/// How many compiled patterns are kept, and how large each may be.
const CACHED: usize = 64;
const MAX_COMPILED_BYTES: usize = 4 << 20;
/// A pattern that needs more is counted as one of the largest, since its length does not tell.
const SMALL_COMPILED_BYTES: usize = 128 << 10;

pub(super) fn members(context: &Context) -> Vec<Member> {
    let (first, second) = (context.environment.workspace.clone(), context.environment.workspace.clone());
    vec![
        function("regexp.match", move |thread, args| {
            let [pattern, text] = args.exactly()?;
            Ok(compile(thread, &first, pattern.as_str()?)?.is_match(text.as_str()?).into())
        }),
        function("regexp.replace", move |thread, args| {
            let [pattern, text, replacement] = args.exactly()?;
            replace(thread, &*compile(thread, &second, pattern.as_str()?)?, text.as_str()?, replacement)
        }),
    ]
}

fn replace(thread: &Thread, regex: &Regex, text: &str, replacement: &Value) -> Result<Value> {
    let template = (!replacement.is_callable()).then(|| replacement.as_str()).transpose()?;
    let references = template.map_or(0, |template| template.matches('$').count());
    let (mut out, mut end) = (String::new(), 0);
    for captures in regex.captures_iter(text) {
        let found = captures.get_match();
        thread.spend(1 + references)?;
        thread.check_size(out.len() + references.saturating_mul(found.len()))?;
        out.push_str(&text[end..found.start()]);
        match template {
            Some(template) => captures.expand(template, &mut out),
            None => out.push_str(replacement.call(thread, vec![found.as_str().into()])?.as_str()?),
        }
        end = found.end();
    }
    Ok((out + &text[end..]).into())
}

fn compile(thread: &Thread, workspace: &Workspace, pattern: &str) -> Result<Rc<Regex>> {
    let mut patterns = workspace.patterns.borrow_mut();
    if let Some(regex) = patterns.get(pattern) {
        return Ok(regex.clone());
    }
    thread.spend(1000 + pattern.len())?;
    let build = |room: usize| RegexBuilder::new(&translate(pattern)).octal(true).size_limit(room).build();
    let mut built = build(SMALL_COMPILED_BYTES);
    if matches!(built, Err(regex::Error::CompiledTooBig(_))) {
        thread.spend(MAX_COMPILED_BYTES / 32)?;
        built = build(MAX_COMPILED_BYTES);
    }
    let regex = match built {
        Ok(regex) => Rc::new(regex),
        // The last line is the cause. Those before it quote the pattern as translated.
        Err(error) => {
            return fail(format!(
                "invalid pattern: {}",
                error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
            ));
        }
    };
    if patterns.len() == CACHED {
        patterns.clear();
    }
    patterns.insert(pattern.to_owned(), regex.clone());
    Ok(regex)
}

/// Rewrites what Go reads differently: its `\d`, `\w`, `\s` and `\b` are ASCII, a stray brace is literal, and its
/// classes neither nest nor have set operators.
fn translate(mut rest: &str) -> String {
    let (mut out, mut in_class) = (String::new(), false);
    while let Some(c) = rest.chars().next() {
        let length = match c {
            '\\' => escape(rest, &mut out),
            '[' if !in_class => {
                in_class = true;
                let opening = if rest.starts_with("[^") { "[^" } else { "[" };
                let has_bracket = rest[opening.len()..].starts_with(']');
                out.extend([opening, if has_bracket { "\\]" } else { "" }]);
                opening.len() + usize::from(has_bracket)
            }
            '[' if rest.starts_with("[:") && rest.contains(":]") => copy_through(rest, ":]", &mut out),
            '{' if !in_class && is_repetition(rest) => copy_through(rest, "}", &mut out),
            _ => {
                let is_literal = matches!(c, '{' | '}' | '[' | '&' | '~') || (in_class && rest.starts_with("--"));
                in_class &= c != ']';
                out.extend(is_literal.then_some('\\').into_iter().chain([c]));
                c.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    out
}

fn copy_through(text: &str, end: &str, out: &mut String) -> usize {
    let length = text.find(end).map_or(text.len(), |found| found + end.len());
    out.push_str(&text[..length]);
    length
}

fn is_repetition(text: &str) -> bool {
    let after = text[1..].trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    text[1..].starts_with(|c: char| c.is_ascii_digit()) && after.starts_with('}')
}

/// Translates the escape at the start of `text`, and returns its length.
fn escape(text: &str, out: &mut String) -> usize {
    let length = 1 + text[1..].chars().next().map_or(0, char::len_utf8);
    out.push_str(match &text[1..length] {
        "d" => "[0-9]",
        "D" => "[^0-9]",
        "w" => "[0-9A-Za-z_]",
        "W" => "[^0-9A-Za-z_]",
        "s" => r"[\t\n\f\r ]",
        "S" => r"[^\t\n\f\r ]",
        "b" => r"(?-u:\b)",
        "<" | ">" => &text[1..length],
        "p" | "P" | "x" if text[length..].starts_with('{') => return copy_through(text, "}", out),
        "Q" => {
            let quoted = text[2..].split("\\E").next().unwrap_or_default();
            out.push_str(&regex::escape(quoted));
            return text.len().min(quoted.len() + 4);
        }
        _ => &text[..length],
    });
    length
}
