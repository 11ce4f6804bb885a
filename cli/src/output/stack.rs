//! A stack's plan, its outcome and its status, as text.

use std::fmt::Write;

use pkg_core::{MemberOutcome, MemberPlan, MemberStatus, ReleaseName, StackOutcome, StackStatus, StackSummary};
use pkg_document::{counted, some_of};

use super::plan::{self, Detail};
use super::sheet::{Entry, Sheet, code};
use super::{BOLD, status, table};

/// Whether there is more to say of the release than that it is unchanged.
fn is_shown(release: &&MemberPlan) -> bool {
    let plan = &release.plan;
    release.changes
        || plan.from != plan.to
        || !(plan.values.is_empty() && plan.hooks.is_empty() && release.programs.is_empty())
}

fn heading(summary: &StackSummary) -> String {
    let name = summary.stack.as_ref().map_or("the stack".into(), |name| format!("the stack {name}"));
    format!("Plan for {name}{}", summary.context.as_ref().map(|context| format!(" on {context}")).unwrap_or_default())
}

/// What all the releases delete, recreate and restart. One release alone says so itself.
fn risks(summary: &StackSummary) -> Vec<String> {
    let of_release = |release: &MemberPlan| {
        let entries = plan::sheet(&release.plan, Detail::BeforeRun, true).entries.into_iter();
        entries.map(|it| Entry { name: format!("{} of {}", it.name, release.plan.name), ..it }).collect::<Vec<_>>()
    };
    let shown: Vec<_> = summary.releases.iter().filter(is_shown).map(of_release).collect();
    if shown.len() > 1 { Sheet::risks(shown.iter().flatten()) } else { Vec::new() }
}

fn remarks(release: &MemberPlan) -> impl Iterator<Item = String> {
    let adoption = release.from_helm.then(|| "It is first taken over from Helm, with its history.".to_owned());
    adoption.into_iter().chain(release.programs.iter().map(|hook| format!("Runs on this machine ({hook}).")))
}

fn totals(summary: &StackSummary) -> String {
    let changing = || summary.releases.iter().filter(is_shown);
    let count =
        |operation: &str| (changing().filter(|it| it.plan.operation == operation).count(), format!("to {operation}"));
    let counts = [
        count("install"),
        count("upgrade"),
        count("uninstall"),
        (summary.releases.len() - changing().count(), "unchanged".into()),
    ];
    let parts: Vec<String> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    format!("Releases: {}.", if parts.is_empty() { "none is installed".into() } else { parts.join(", ") })
}

fn leavers(left: &[ReleaseName]) -> Option<String> {
    let names: Vec<String> = left.iter().map(ToString::to_string).collect();
    let text =
        || format!("No longer in the stack, and still installed: {}. --prune uninstalls them.", some_of(&names, 50));
    (!left.is_empty()).then(text)
}

pub(super) fn text(summary: &StackSummary, detail: Detail, folds: bool) -> String {
    let mut out = format!("{BOLD}{}{BOLD:#}\n", heading(summary));
    out.extend(risks(summary).into_iter().map(|line| line + "\n"));
    for release in summary.releases.iter().filter(is_shown) {
        _ = write!(out, "\n{}", Sheet { context: None, ..plan::sheet(&release.plan, detail, folds) }.text());
        out.extend(remarks(release).map(|line| line + "\n"));
    }
    _ = writeln!(out, "\n{BOLD}{}{BOLD:#}", totals(summary));
    out.extend(leavers(&summary.left).map(|line| line + "\n"));
    out
}

pub(super) fn markdown(summary: &StackSummary, detail: Detail, folds: bool) -> String {
    let mut out = format!("## {}\n\n**{}**\n", code(&heading(summary)), totals(summary));
    out.extend(risks(summary).into_iter().chain(leavers(&summary.left)).map(|line| format!("\n{}\n", code(&line))));
    /// What a release's heading and totals may take, with the line that says what was left out.
    const LEAST: usize = 1500;
    let releases: Vec<_> = summary.releases.iter().filter(is_shown).collect();
    for (index, release) in releases.iter().enumerate() {
        let (room, count) = (Sheet::LONGEST_COMMENT.saturating_sub(out.len() + LEAST), releases.len() - index);
        let share = (room / count).max(LEAST);
        let mut section =
            format!("\n{}", Sheet { context: None, ..plan::sheet(&release.plan, detail, folds) }.markdown(share));
        section.extend(remarks(release).map(|line| format!("\n{}\n", code(&line))));
        if folds && section.len() > room {
            let rest = counted(count, "more release is", "more releases are");
            return out + &format!("\n**To fit in a comment, {rest} left out.** `--full` prints them all.\n");
        }
        out += &section;
    }
    out
}

pub(crate) fn outcome(outcome: &StackOutcome, hide_notes: bool) -> String {
    let mut out = String::new();
    for release in outcome.releases.iter().filter(|_| !hide_notes) {
        let notes = release.outcome.as_ref().and_then(|outcome| outcome.notes.as_ref());
        out.extend(notes.map(|notes| format!("\n{BOLD}Notes of {}{BOLD:#}\n{}\n", release.release, notes.trim())));
    }
    let row = |it: &MemberOutcome| {
        let own = it.outcome.as_ref();
        let revision = own.and_then(|own| own.revision).map(|number| number.to_string());
        let package = own.and_then(|own| own.plan.to.as_ref().or(own.plan.from.as_ref())).map(ToString::to_string);
        let ReleaseName { name, namespace } = it.release.clone();
        let details = it.reason.clone().or(package).unwrap_or_default();
        [name, namespace, it.result.to_string(), revision.unwrap_or_default(), details]
    };
    out + "\n" + &table(["NAME", "NAMESPACE", "RESULT", "REVISION", "DETAILS"], outcome.releases.iter().map(row))
}

/// A table of all the releases, and then the tree of each that is not healthy.
pub(crate) fn status(stack: &StackStatus) -> String {
    let row = |it: &MemberStatus| {
        let ReleaseName { name, namespace } = it.release.clone();
        let Some(own) = &it.status else {
            let (state, why) = it.error.clone().map_or(("not installed", String::new()), |error| ("unknown", error));
            return [name, namespace, String::new(), state.into(), String::new(), why];
        };
        let (latest, health) = (&own.latest, if own.healthy { "healthy" } else { "not healthy" });
        [name, namespace, latest.revision.to_string(), latest.status.clone(), health.into(), latest.package.to_string()]
    };
    let mut out =
        table(["NAME", "NAMESPACE", "REVISION", "STATUS", "HEALTH", "DETAILS"], stack.releases.iter().map(row));
    let troubled =
        stack.releases.iter().filter_map(|it| it.status.as_ref()).filter(|it| !it.healthy || it.latest.error.is_some());
    out.extend(troubled.map(|own| format!("\n{}", status::tree(own))));
    out
}
