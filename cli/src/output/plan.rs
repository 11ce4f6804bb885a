//! What a plan says, as a sheet.

use pkg_core::{Change, HookRun, ObjectChange, Summary};
use pkg_document::{counted, some_of};

use super::fields::{field, signed};
use super::sheet::{Entry, RUN, Sheet};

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

pub(super) fn text(summary: &Summary, detail: Detail, folds: bool) -> String {
    sheet(summary, detail, folds).text()
}

pub(super) fn markdown(summary: &Summary, detail: Detail, folds: bool) -> String {
    sheet(summary, detail, folds).markdown(Sheet::LONGEST_COMMENT)
}

pub(super) fn sheet(summary: &Summary, detail: Detail, folds: bool) -> Sheet {
    let entry = |object: &ObjectChange| Entry {
        change: object.change,
        verb: verb(object.change),
        name: object.object.seen_from(&summary.namespace),
        remarks: remarks(object),
        restarts: object.restarts_pods,
        parts: match &object.content {
            Some(content) if detail == Detail::Full => vec![signed('+', "", content)],
            _ => object.fields.iter().map(|change| field(change, folds)).collect(),
        },
    };
    Sheet {
        title: title(summary),
        heading: format!("Plan for {}", summary.name),
        context: summary.context.clone(),
        preamble: preamble(summary),
        entries: summary.objects.iter().map(entry).collect(),
        hooks: changed_hooks(summary, detail, folds),
        is_spaced: false,
        totals: totals(summary),
        folds,
    }
}

pub(super) fn listed(paths: &[String]) -> String {
    some_of(paths, LISTED)
}

fn title(summary: &Summary) -> String {
    let package = match (&summary.from, &summary.to) {
        (Some(from), Some(to)) if from.name != to.name => format!("{from} → {to}"),
        (Some(from), Some(to)) if from.version != to.version => format!("{from} → {}", to.version),
        (_, Some(package)) | (Some(package), None) => package.to_string(),
        (None, None) => String::new(),
    };
    let target = summary.restores.map(|revision| format!(" to revision {revision}")).unwrap_or_default();
    let package = if package.is_empty() { package } else { format!(" ({package})") };
    format!("Plan: {} {} in namespace {}{target}{package}", summary.operation, summary.name, summary.namespace)
}

fn preamble(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    if let (true, Some(from), Some(to)) = (summary.replaces_package, &summary.from, &summary.to) {
        lines.push(format!("This replaces the package {} with another package, {}.", from.name, to.name));
    }
    if !summary.values.is_empty() {
        lines.push(format!("Values that change: {}", listed(&summary.values)));
    }
    for hooks in summary.hooks.chunk_by(|one, next| one.hook == next.hook) {
        let names: Vec<String> = hooks.iter().map(|hook| hook.object.seen_from(&summary.namespace)).collect();
        lines.push(format!("Hook ({}): {}", hooks[0].hook, names.join(", ")));
    }
    lines
}

fn totals(summary: &Summary) -> String {
    let count = |change: Change| summary.objects.iter().filter(|object| object.change == change).count();
    let changes = [Change::Create, Change::Update, Change::Recreate, Change::Delete, Change::Keep];
    let mut parts: Vec<String> =
        changes.into_iter().filter(|it| count(*it) > 0).map(|it| format!("{} to {}", count(it), verb(it))).collect();
    let hooks = summary.hooks.iter().filter(|hook| hook.new || !hook.fields.is_empty()).count();
    parts.extend((hooks > 0).then(|| counted(hooks, "new or changed hook", "new or changed hooks") + " to run"));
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

/// Each hook that has changed, or that is shown whole since no plan has shown it yet.
fn changed_hooks(summary: &Summary, detail: Detail, folds: bool) -> Vec<Entry> {
    let describe = |hook: &HookRun| {
        let is_whole = (hook.new || summary.operation == "uninstall") && detail == Detail::Full;
        let (change, parts) = if is_whole {
            (Change::Create, vec![signed('+', "", &hook.content)])
        } else {
            (Change::Update, hook.fields.iter().map(|change| field(change, folds)).collect())
        };
        let name = format!("{} ({} hook)", hook.object.seen_from(&summary.namespace), hook.hook);
        (!parts.is_empty()).then_some(Entry { change, verb: RUN, name, remarks: String::new(), restarts: false, parts })
    };
    summary.hooks.iter().filter_map(describe).collect()
}
