//! Shows events as they come: a live bar on a terminal, plain lines elsewhere.

use std::collections::{BTreeMap, HashSet};
use std::io::{IsTerminal, Write, stderr};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use pkg_core::{Event, ObjectName, ReleaseName, ReleaseResult};

use super::warnings::Folder;
use super::{DIM, GREEN, RED, YELLOW, indented};

/// How many waiting objects the bar lists.
const LISTED: usize = 6;

pub(super) struct Progress {
    verbose: bool,
    is_live: bool,
    /// The release's namespace, which names leave out.
    pub(super) home: String,
    /// Whether the events of a stack's releases are shown without saying whose they are.
    pub(super) is_apart: bool,
    /// Whether the bar counts releases, and not objects.
    is_stack: bool,
    bar: Option<ProgressBar>,
    /// The line for each object that is awaited, with its release if that is one of a stack.
    waiting: BTreeMap<(Option<ReleaseName>, ObjectName), String>,
    /// A run that plans twice, or a status that is watched, says each warning once.
    warned: HashSet<String>,
    folder: Folder,
}

impl Progress {
    pub(super) fn new(verbose: bool) -> Self {
        let (home, waiting, warned, folder) = Default::default();
        Self {
            verbose,
            is_live: stderr().is_terminal() && !verbose,
            home,
            is_apart: false,
            is_stack: false,
            bar: None,
            waiting,
            warned,
            folder,
        }
    }

    pub(super) fn say(&mut self, text: &str) {
        self.say_held_warnings();
        self.write(text);
    }

    pub(super) fn say_held_warnings(&mut self) {
        self.folder.take_lines().iter().for_each(|line| self.write(line));
    }

    fn write(&self, text: &str) {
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
            // Many releases of one chart would all say the same.
            Event::InRelease { detail, .. } => self.is_worth_a_line(detail),
            Event::Request { .. } | Event::Transfer { .. } => self.verbose,
            _ => true,
        }
    }

    pub(super) fn show(&mut self, event: &Event, folds: bool) {
        if self.is_live {
            self.draw(event);
        }
        if self.is_worth_a_line(event)
            && let Some(line) = self.line(event, &self.home)
        {
            let (release, own) = match event {
                Event::InRelease { release, detail } => (Some(format!("{release}:")), &**detail),
                event => (None, event),
            };
            match own {
                Event::Warning(report) if folds && self.folder.holds(release, report) => {}
                Event::Warning(_) => self.write(&line),
                _ => self.say(&line),
            }
        }
    }

    fn line(&self, event: &Event, home: &str) -> Option<String> {
        let name = |object: &ObjectName| object.seen_from(home);
        Some(match event {
            Event::InRelease { release, detail } => format!("{release}: {}", self.line(detail, &release.namespace)?),
            Event::ReleaseEnded { release, result } if *result != ReleaseResult::Unchanged => {
                let style = if matches!(result, ReleaseResult::Failed | ReleaseResult::Skipped) { RED } else { GREEN };
                format!("{release}: {style}{result}{style:#}")
            }
            Event::HookOutput { hook, text } => {
                format!("the hook {hook} printed:\n{}", indented("  ", text).trim_end())
            }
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
            _ => return None,
        })
    }

    fn draw(&mut self, event: &Event) {
        match event {
            Event::StackStarted { releases } => {
                self.clear();
                self.is_stack = true;
                self.bar
                    .insert(bar("{spinner} {bar:30} {pos}/{len} releases ({elapsed}){msg}"))
                    .set_length(*releases as u64);
            }
            Event::InRelease { release, detail } => self.track(Some(release), detail),
            Event::ReleaseEnded { release, .. } => {
                self.bar.iter().for_each(|bar| bar.inc(1));
                self.waiting.retain(|(own, _), _| own.as_ref() != Some(release));
                self.list_waiting();
            }
            _ if self.is_stack => {}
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
            Event::Done { .. } => {
                self.bar.iter().for_each(|bar| bar.inc(1));
                self.track(None, event);
            }
            _ => self.track(None, event),
        }
    }

    /// Keeps the list of awaited objects up to date.
    fn track(&mut self, release: Option<&ReleaseName>, event: &Event) {
        match event {
            Event::Waiting { object, state } => {
                let name = release
                    .map_or(object.seen_from(&self.home), |it| format!("{it}: {}", object.seen_from(&it.namespace)));
                self.waiting.insert((release.cloned(), object.clone()), format!("\n  {name}: {state}"));
            }
            Event::Done { object, .. } if self.waiting.remove(&(release.cloned(), object.clone())).is_some() => {}
            _ => return,
        }
        self.list_waiting();
    }

    fn list_waiting(&self) {
        let lines = self.waiting.values().take(LISTED).cloned();
        let more = self.waiting.len().checked_sub(LISTED + 1).map(|more| format!("\n  and {} more", more + 1));
        self.bar.iter().for_each(|bar| bar.set_message(lines.clone().chain(more.clone()).collect::<String>()));
    }
}

fn bar(template: &str) -> ProgressBar {
    let bar = ProgressBar::new(0).with_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
