//! A comparison as text, and as Markdown for a pull request.

use std::fmt::Write;

use anstyle::Style;
use pkg_core::{Change, Comparison, Difference};

use super::plan::{Line, code, coloured, fenced, field, listed, signed};
use super::{BOLD, Format, GREEN, RED, Terminal, YELLOW};

impl Terminal {
    pub(crate) fn comparison(&self, comparison: &Comparison) {
        match self.format {
            Format::Text | Format::Sarif => self.print(&text(comparison)),
            Format::Markdown => self.print(&markdown(comparison)),
            Format::Json | Format::Yaml => _ = self.structured(comparison),
        }
    }
}

fn look(change: Change) -> (char, &'static str, Style) {
    match change {
        Change::Create => ('+', "added", GREEN),
        Change::Delete => ('-', "removed", RED),
        _ => ('~', "changed", YELLOW),
    }
}

fn text(comparison: &Comparison) -> String {
    let mut out = format!("{BOLD}Comparing {}{BOLD:#}\n", sides(comparison));
    out.extend(values(comparison).map(|line| line + "\n"));
    for object in &comparison.objects {
        let (sign, word, style) = look(object.change);
        _ = writeln!(out, "\n{style}{sign} {word} {}{style:#}", object.object.seen_from(&comparison.namespace));
        out.push_str(&coloured(&body(object)));
    }
    out + if comparison.objects.is_empty() { "" } else { "\n" } + &totals(comparison) + "\n"
}

fn markdown(comparison: &Comparison) -> String {
    let mut out = format!("### Comparing {}\n\n**{}**\n", code(&sides(comparison)), totals(comparison));
    out.extend(values(comparison).map(|line| format!("\n{}\n", code(&line))));
    for object in &comparison.objects {
        let name = code(&object.object.seen_from(&comparison.namespace));
        _ = write!(out, "\n#### {} {name}\n{}", look(object.change).1, fenced(&body(object)));
    }
    out
}

fn sides(Comparison { from, to, .. }: &Comparison) -> String {
    if from.to_string() == to.to_string() { format!("two variants of {from}") } else { format!("{from} with {to}") }
}

fn values(comparison: &Comparison) -> Option<String> {
    (!comparison.values.is_empty()).then(|| format!("Values that differ: {}", listed(&comparison.values)))
}

fn body(object: &Difference) -> Vec<Line> {
    match &object.content {
        Some(content) => signed(look(object.change).0, "", content),
        None => object.fields.iter().flat_map(field).collect(),
    }
}

fn totals(comparison: &Comparison) -> String {
    if comparison.objects.is_empty() {
        return "No object differs.".into();
    }
    let count = |change: Change| (comparison.objects.iter().filter(|it| it.change == change).count(), look(change).1);
    let counts = [Change::Create, Change::Update, Change::Delete].map(count);
    let counts = counts.into_iter().chain([(comparison.unchanged, "alike")]).filter(|(count, _)| *count > 0);
    counts.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ") + "."
}
