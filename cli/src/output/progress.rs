//! Shows events as they come: a live bar on a terminal, plain lines elsewhere.

use std::collections::{BTreeMap, HashSet};
use std::io::{IsTerminal, Write, stderr};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use pkg_core::{Event, ObjectName};

use super::{DIM, GREEN, YELLOW, indented};

/// How many waiting objects the bar lists.
const LISTED: usize = 6;

pub(super) struct Progress {
    verbose: bool,
    is_live: bool,
    /// The release's namespace, which names leave out.
    pub(super) home: String,
    bar: Option<ProgressBar>,
    waiting: BTreeMap<ObjectName, String>,
    /// A run that plans twice, or a status that is watched, says each warning once.
    warned: HashSet<String>,
}

impl Progress {
    pub(super) fn new(verbose: bool) -> Self {
        let (home, waiting, warned) = Default::default();
        Self { verbose, is_live: stderr().is_terminal() && !verbose, home, bar: None, waiting, warned }
    }

    pub(super) fn say(&self, text: &str) {
        let write = || _ = writeln!(anstream::stderr().lock(), "{text}");
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }

    pub(super) fn is_worth_a_line(&mut self, event: &Event) -> bool {
        match event {
            Event::Warning(report) => self.warned.insert(report.to_string()),
            Event::Request { .. } | Event::Transfer { .. } => self.verbose,
            _ => true,
        }
    }

    pub(super) fn show(&mut self, event: &Event) {
        if self.is_live {
            self.draw(event);
        }
        if !self.is_worth_a_line(event) {
            return;
        }
        let name = |object: &ObjectName| object.seen_from(&self.home);
        self.say(&match event {
            Event::Warning(report) => report.render(true),
            Event::Request { description } => format!("{DIM}{description}{DIM:#}"),
            Event::SlowSource { source, seconds } => format!("{YELLOW}waiting{YELLOW:#} for {source} ({seconds} s)"),
            Event::LockHeld { holder } => format!("{YELLOW}waiting{YELLOW:#} for the release's lock, held by {holder}"),
            Event::Hook { object, hook } => format!("running the {hook} hook {}", name(object)),
            Event::Written { object, change } if self.verbose => {
                format!("{}d {}", super::plan::verb(*change), name(object))
            }
            Event::Waiting { object, state } if !self.is_live => format!("waiting for {}: {state}", name(object)),
            Event::Done { object, note: Some(note), .. } => format!("not waiting for {}: {note}", name(object)),
            Event::Done { object, waited: true, .. } if !self.is_live => {
                format!("{GREEN}done{GREEN:#} with {}", name(object))
            }
            Event::Finding { object, finding } => {
                format!(
                    "{YELLOW}{} is not ready{YELLOW:#}\n{}",
                    name(object),
                    indented("  ", &finding.to_string()).trim_end()
                )
            }
            Event::RollingBack => format!("{YELLOW}the run has failed; undoing it{YELLOW:#}"),
            _ => return,
        });
    }

    fn draw(&mut self, event: &Event) {
        match event {
            Event::Transfer { done, total, .. } if Some(*done) == *total => self.clear(),
            Event::Transfer { name, done, total } => {
                let bar = self.bar.get_or_insert_with(|| bar("{spinner} {prefix} {bar:30} {bytes}/{total_bytes}"));
                bar.set_prefix(name.clone());
                bar.set_length(total.unwrap_or(*done));
                bar.set_position(*done);
            }
            Event::Started { objects } => {
                self.clear();
                self.waiting.clear();
                self.bar
                    .insert(bar("{spinner} {bar:30} {pos}/{len} done ({elapsed}){msg}"))
                    .set_length(*objects as u64);
            }
            Event::Hook { .. } => self.clear(),
            Event::Waiting { object, state } => {
                self.waiting.insert(object.clone(), state.clone());
                self.list_waiting();
            }
            Event::Done { object, .. } => {
                self.bar.iter().for_each(|bar| bar.inc(1));
                if self.waiting.remove(object).is_some() {
                    self.list_waiting();
                }
            }
            _ => {}
        }
    }

    fn list_waiting(&self) {
        let lines = self
            .waiting
            .iter()
            .take(LISTED)
            .map(|(object, state)| format!("\n  {}: {state}", object.seen_from(&self.home)));
        let more = self.waiting.len().checked_sub(LISTED + 1).map(|more| format!("\n  and {} more", more + 1));
        self.bar.iter().for_each(|bar| bar.set_message(lines.clone().chain(more.clone()).collect::<String>()));
    }
}

fn bar(template: &str) -> ProgressBar {
    let bar = ProgressBar::new(0).with_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
