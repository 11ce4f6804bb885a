//! What the commands that change releases share: showing the plan, asking, and reporting the outcome.

use std::io::{IsTerminal, stderr, stdin};

use pkg_core::{Intent, Outcome, Plan, RunOptions};

use super::{Context, Result};
use crate::flags::RunFlags;
use crate::output::{Detail, Terminal};
use crate::signals::stop_on_signals;

/// From now on, a signal stops the runs that have these options.
pub(super) fn run_options(flags: &RunFlags) -> RunOptions {
    let mut options = flags.options();
    options.interactive = !flags.yes && stdin().is_terminal() && stderr().is_terminal();
    stop_on_signals(&options);
    options
}

pub(super) fn is_agreed(terminal: &Terminal, context: Option<&str>) -> bool {
    let cluster =
        context.map(|context| format!("This changes the cluster of the context {context}. ")).unwrap_or_default();
    terminal.confirm(&format!("{cluster}Go on?"))
}

pub(super) async fn deploy(Context { pkg, terminal, .. }: &Context<'_>, intent: Intent, flags: &RunFlags) -> Result {
    let intent = flags.allow.apply_to(intent);
    if flags.dry_run.is_some() {
        let plan = pkg.diff(&intent).await?;
        terminal.plan(&plan.summary(false), Detail::Full);
        return plan.obstacles().map_or(Ok(()), Err);
    }
    let options = run_options(flags);
    let review = |plan: &Plan| {
        let summary = plan.summary(false);
        terminal.plan(&summary, Detail::BeforeRun);
        let asks = options.interactive && plan.has_changes() && plan.obstacles().is_none();
        !asks || is_agreed(terminal, summary.context.as_deref())
    };
    let outcome = pkg.deploy(&intent, &options, review).await?;
    terminal.clear_progress();
    terminal.outcome(&outcome, || conclusion(&outcome, flags.hide_notes));
    Ok(())
}

pub(super) fn conclusion(outcome: &Outcome, hide_notes: bool) -> String {
    let (plan, revision) = (&outcome.plan, outcome.revision.unwrap_or_default());
    let release = format!("{} in namespace {}", plan.name, plan.namespace);
    let line = match (plan.operation.as_str(), plan.restores) {
        ("uninstall", _) => format!("Uninstalled {release}."),
        _ if !outcome.recorded => format!("{release} is up to date (revision {revision})."),
        (_, Some(restored)) => format!("Rolled {release} back to revision {restored} (now revision {revision})."),
        ("install", _) => format!("Installed {release} (revision {revision})."),
        _ => format!("Upgraded {release} (revision {revision})."),
    };
    let notes = outcome.notes.as_deref().filter(|_| !hide_notes);
    format!("{line}\n{}", notes.map(|notes| format!("\n{}\n", notes.trim())).unwrap_or_default())
}
