//! Puts each plaintext in the place of its ciphertext, and takes the `sops` blocks out, without moving a line.

use std::fmt::Write;
use std::ops::Range;

use pkg_document::Value;

use crate::Decrypted;
use crate::cipher::Plaintext;
use crate::file::{File, Form, Item};

pub(crate) fn apply(file: &File, plaintexts: &[Option<Plaintext>]) -> Decrypted {
    let mut secrets = Vec::new();
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (item, plaintext) in file.items.iter().zip(plaintexts) {
        match plaintext {
            Some(Plaintext::Value(value)) => {
                let written = scalar(value);
                secrets.push(if let Value::Str(text) = value { text.to_string() } else { written.clone() });
                edits.push((item.span.clone(), written));
            }
            Some(Plaintext::Comment(text)) => edits.push(comment(file.text, item, text)),
            None => {}
        }
    }
    for (span, in_flow) in &file.metadata {
        edits.push((if *in_flow { with_comma(file.text, span) } else { span.clone() }, String::new()));
    }
    edits.sort_by_key(|(span, _)| span.start);

    let (mut text, mut copied) = (String::with_capacity(file.text.len()), 0);
    for (span, replacement) in edits {
        if span.end <= copied {
            continue;
        }
        let start = span.start.max(copied);
        text.push_str(&file.text[copied..start]);
        text.push_str(&replacement);
        text.extend(file.text[start..span.end].matches('\n'));
        copied = span.end;
    }
    text.push_str(&file.text[copied..]);
    restore_document_start(&mut text);
    Decrypted { text, secrets }
}

fn comment(source: &str, item: &Item, text: &str) -> (Range<usize>, String) {
    // A line break would turn the rest into values that the MAC does not cover.
    let text = text.trim_end_matches('\r').replace(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'], " ");
    match item.form {
        Form::ListComment { in_flow: true, .. } => {
            let after = source[item.span.end..].trim_start().strip_prefix(',');
            (item.span.start..after.map_or(item.span.end, |rest| source.len() - rest.len()), String::new())
        }
        Form::ListComment { empties_list, .. } => {
            let dash = source[..item.span.start].trim_end().strip_suffix('-').map_or(item.span.start, str::len);
            (dash..item.span.end, format!("{}#{text}", if empties_list { " [] " } else { "" }))
        }
        Form::Comment | Form::Value => (item.span.clone(), format!("#{text}")),
    }
}

/// The span of an entry of a flow map, with the comma before it or else the one after it.
fn with_comma(text: &str, span: &Range<usize>) -> Range<usize> {
    if let Some(before) = text[..span.start].trim_end().strip_suffix(',') {
        return before.len()..span.end;
    }
    span.start..text[span.end..].trim_start().strip_prefix(',').map_or(span.end, |rest| text.len() - rest.len())
}

/// A value on one line.
fn scalar(value: &Value) -> String {
    match value {
        Value::Str(text) => quoted(text),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::BigInt(digits) => digits.to_string(),
        Value::Float(f64::INFINITY) => ".inf".into(),
        Value::Float(f64::NEG_INFINITY) => "-.inf".into(),
        Value::Float(number) if number.is_nan() => ".nan".into(),
        Value::Float(number) => pkg_document::yaml::scalar::format_float(*number, 21),
        Value::Null | Value::Seq(_) | Value::Map(_) => "null".into(),
    }
}

/// A string that YAML and JSON both read.
fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            _ if character.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(character) => {
                let _ = write!(out, "\\u{:04x}", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    out + "\""
}

/// Puts back the `---` after the ytt annotations of the first document. Without it they would belong to its first key.
fn restore_document_start(text: &mut String) {
    let (mut offset, mut position) = (0, None);
    for line in text.split_inclusive('\n') {
        if line.starts_with("---") {
            return;
        }
        if !line.starts_with('#') && !line.trim().is_empty() {
            break;
        }
        offset += line.len();
        let name = line.split_whitespace().next().unwrap_or_default();
        let belongs = match position {
            None => matches!(name, "#@overlay/match" | "#@data/values" | "#@data/values-schema"),
            Some(end) => end + line.len() == offset && name == "#@overlay/match-child-defaults",
        };
        if belongs {
            position = Some(offset);
        }
    }
    let Some(position) = position else { return };
    // The `sops` block left empty lines. Giving one up keeps the later documents on their lines.
    let end = text[position..].find("\n---").map_or(text.len(), |found| position + found + 1);
    if text[position..end].ends_with("\n\n") {
        text.remove(end - 1);
    }
    text.insert_str(position, "---\n");
}
