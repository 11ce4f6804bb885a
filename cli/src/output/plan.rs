//! A plan as text, and as Markdown for a pull request.

use std::fmt::Write;
use std::time::Duration;

use anstyle::Style;
use pkg_core::{Change, FieldChange, HookRun, ObjectChange, Summary};
use pkg_document::{Node, some_of, yaml};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{BOLD, DIM, GREEN, RED, YELLOW};

/// How many paths of changed values are listed.
const LISTED: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// New objects are shown whole.
    Full,
    /// New objects are only named.
    BeforeRun,
}

pub(super) fn verb(change: Change) -> &'static str {
    match change {
        Change::Create => "create",
        Change::Update => "update",
        Change::Recreate => "recreate",
        Change::Delete => "delete",
        _ => "keep",
    }
}

/// One line of a diff, with its sign: `+`, `-` or a space.
pub(crate) type Line = (char, String);

pub(super) fn text(summary: &Summary, detail: Detail) -> String {
    let mut out = format!("{BOLD}{}{BOLD:#}\n", title(summary));
    out.extend(preamble(summary).iter().map(|line| format!("{line}\n")));
    let gap = if summary.objects.is_empty() && changed_hooks(summary, detail).is_empty() { "" } else { "\n" };
    out.push_str(gap);
    for object in &summary.objects {
        let (sign, style) = match object.change {
            Change::Create => ('+', GREEN),
            Change::Update => ('~', YELLOW),
            Change::Recreate => ('!', RED),
            Change::Delete => ('-', RED),
            _ => ('=', DIM),
        };
        _ = writeln!(
            out,
            "{style}{sign} {} {}{style:#}{}",
            verb(object.change),
            object.object.seen_from(&summary.namespace),
            remarks(object)
        );
        out.push_str(&coloured(&body(object, detail)));
    }
    for (name, lines) in changed_hooks(summary, detail) {
        _ = write!(out, "{YELLOW}> run {name}{YELLOW:#}\n{}", coloured(&lines));
    }
    out + gap + &totals(summary) + "\n"
}

pub(crate) fn coloured(lines: &[Line]) -> String {
    let paint = |(sign, text): &Line| {
        let style = match sign {
            '+' => GREEN,
            '-' => RED,
            _ => Style::new(),
        };
        format!("  {style}{sign} {text}{style:#}\n")
    };
    lines.iter().map(paint).collect()
}

/// Text from packages and clusters is only ever inside code, where it cannot be taken for markup.
pub(super) fn markdown(summary: &Summary, detail: Detail) -> String {
    let mut out = format!("### Plan for {}\n\n{}\n\n**{}**\n", summary.name, code(&title(summary)), totals(summary));
    out.extend(preamble(summary).iter().map(|line| format!("\n{}\n", code(line))));
    for object in &summary.objects {
        let heading = format!("{}{}", object.object.seen_from(&summary.namespace), remarks(object));
        _ = write!(out, "\n#### {} {}\n", verb(object.change), code(&heading));
        out.push_str(&fenced(&body(object, detail)));
    }
    for (name, lines) in changed_hooks(summary, detail) {
        _ = write!(out, "\n#### run {}\n{}", code(&name), fenced(&lines));
    }
    out
}

pub(super) fn code(text: &str) -> String {
    let quote = "`".repeat(longest_run_of_backticks(text) + 1);
    format!("{quote} {} {quote}", text.replace(['\n', '\r'], " "))
}

pub(super) fn fenced(lines: &[Line]) -> String {
    let lines: String = lines.iter().map(|(sign, text)| format!("{sign} {text}\n")).collect();
    let fence = "`".repeat(longest_run_of_backticks(&lines).max(2) + 1);
    if lines.is_empty() { lines } else { format!("\n{fence}diff\n{lines}{fence}\n") }
}

pub(super) fn listed(paths: &[String]) -> String {
    some_of(paths, LISTED)
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|char| char != '`').map(str::len).max().unwrap_or(0)
}

fn title(summary: &Summary) -> String {
    let package = match (&summary.from, &summary.to) {
        (Some(from), Some(to)) if from.name != to.name => format!("{from} → {to}"),
        (Some(from), Some(to)) if from.version != to.version => format!("{from} → {}", to.version),
        (_, Some(package)) | (Some(package), None) => package.to_string(),
        (None, None) => String::new(),
    };
    let target = summary.restores.map(|revision| format!(" to revision {revision}")).unwrap_or_default();
    format!("Plan: {} {} in namespace {}{target} ({package})", summary.operation, summary.name, summary.namespace)
}

fn preamble(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    if let (true, Some(from), Some(to)) = (summary.replaces_package, &summary.from, &summary.to) {
        lines.push(format!("This replaces the package {} with another package, {}.", from.name, to.name));
    }
    if !summary.values.is_empty() {
        lines.push(format!("Values that change: {}", listed(&summary.values)));
    }
    lines.extend(
        summary.hooks.iter().map(|hook| format!("Hook ({}): {}", hook.hook, hook.object.seen_from(&summary.namespace))),
    );
    lines
}

fn totals(summary: &Summary) -> String {
    let count = |change: Change| summary.objects.iter().filter(|object| object.change == change).count();
    let changes = [Change::Create, Change::Update, Change::Recreate, Change::Delete, Change::Keep];
    let mut parts: Vec<String> =
        changes.into_iter().filter(|it| count(*it) > 0).map(|it| format!("{} to {}", count(it), verb(it))).collect();
    let hooks = summary.hooks.iter().filter(|hook| hook.new || !hook.fields.is_empty()).count();
    parts.extend(
        (hooks > 0).then(|| format!("{hooks} new or changed {} to run", if hooks == 1 { "hook" } else { "hooks" })),
    );
    if parts.is_empty() {
        return "No object changes.".into();
    }
    parts.extend((summary.unchanged > 0).then(|| format!("{} unchanged", summary.unchanged)));
    parts.join(", ") + "."
}

fn remarks(object: &ObjectChange) -> String {
    let mut remarks: Vec<String> = object.restarts_pods.then(|| "restarts its Pods".to_owned()).into_iter().collect();
    remarks.extend(object.notes.iter().cloned());
    remarks.extend(object.unverified.as_ref().map(|why| format!("not verified: {why}")));
    if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) }
}

fn body(object: &ObjectChange, detail: Detail) -> Vec<Line> {
    match &object.content {
        Some(content) if detail == Detail::Full => signed('+', "", content),
        _ => object.fields.iter().flat_map(field).collect(),
    }
}

/// The heading and the lines of each hook that has changed, or that is shown whole since no plan has shown it yet.
fn changed_hooks(summary: &Summary, detail: Detail) -> Vec<(String, Vec<Line>)> {
    let describe = |hook: &HookRun| {
        let is_whole = (hook.new || summary.operation == "uninstall") && detail == Detail::Full;
        let lines: Vec<Line> =
            if is_whole { signed('+', "", &hook.content) } else { hook.fields.iter().flat_map(field).collect() };
        let heading = format!("{} ({} hook)", hook.object.seen_from(&summary.namespace), hook.hook);
        (!lines.is_empty()).then_some((heading, lines))
    };
    summary.hooks.iter().filter_map(describe).collect()
}

pub(super) fn signed(sign: char, indent: &str, value: &Value) -> Vec<Line> {
    yaml::emit(&Node::from(value.clone())).lines().map(|line| (sign, format!("{indent}{line}"))).collect()
}

pub(crate) fn field(change: &FieldChange) -> Vec<Line> {
    let drift = match change.drift.as_deref() {
        None => String::new(),
        Some([]) => " (drift: changed in the cluster)".into(),
        Some(managers) => format!(" (drift: changed by {})", managers.join(", ")),
    };
    let mut lines = vec![(' ', format!("{}{drift}", change.path))];
    match (&change.before, &change.after) {
        (Some(Value::String(before)), Some(Value::String(after)))
            if before.contains('\n') && after.contains('\n') && before != after =>
        {
            lines.extend(changed_lines(before, after));
        }
        (before, after) => {
            lines.extend(before.iter().flat_map(|value| signed('-', "  ", value)));
            lines.extend(after.iter().flat_map(|value| signed('+', "  ", value)));
        }
    }
    lines
}

/// The lines of a text that differ, with some around them.
fn changed_lines(before: &str, after: &str) -> Vec<Line> {
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(before, after);
    let mut lines = Vec::new();
    for (index, group) in diff.grouped_ops(2).iter().enumerate() {
        lines.extend((index > 0).then(|| (' ', "  …".to_owned())));
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let visible = |char: char| {
                if char.is_control() && char != '\t' { char.escape_default().to_string() } else { char.to_string() }
            };
            lines.push((
                sign,
                format!("  {}", change.value().trim_end_matches('\n').chars().map(visible).collect::<String>()),
            ));
        }
    }
    lines
}
