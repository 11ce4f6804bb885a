//! Lays a plan or a comparison out for a person, as text or as Markdown. What is lost or restarted comes first, and one
//! change to many objects is shown once.

use std::collections::HashMap;
use std::fmt::Write;

use anstyle::Style;
use pkg_core::Change;
use pkg_document::{counted, some_of};

use super::fields::Line;
use super::{BOLD, DIM, GREEN, RED, YELLOW};

/// A change that this many objects share is shown once.
const MANY: usize = 3;
/// The verb of a hook's entry.
pub(super) const RUN: &str = "run";
/// How many objects a line of the summary names.
const NAMED: usize = 20;

pub(super) struct Sheet {
    pub(super) title: String,
    /// What Markdown has above the title. It holds no text of a package's.
    pub(super) heading: String,
    pub(super) context: Option<String>,
    pub(super) preamble: Vec<String>,
    pub(super) entries: Vec<Entry>,
    /// The hooks that are shown.
    pub(super) hooks: Vec<Entry>,
    /// Whether the text has an empty line before each entry.
    pub(super) is_spaced: bool,
    pub(super) totals: String,
    pub(super) folds: bool,
}

/// One object, or the changes that many share.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) change: Change,
    pub(super) verb: &'static str,
    pub(super) name: String,
    pub(super) remarks: String,
    pub(super) restarts: bool,
    /// The lines of each field that changes, or those of the whole object.
    pub(super) parts: Vec<Vec<Line>>,
}

impl Sheet {
    /// GitHub's limit on a comment.
    pub(super) const LONGEST_COMMENT: usize = 65_536;

    /// The objects that are deleted, recreated or restarted, on a line for each of the three.
    pub(super) fn risks<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> Vec<String> {
        let line = |label: &str, is_meant: fn(&Entry) -> bool| {
            let names: Vec<String> = entries.clone().filter(|it| is_meant(it)).map(|it| it.name.clone()).collect();
            (!names.is_empty()).then(|| format!("{label}: {}", some_of(&names, NAMED)))
        };
        let lines = [
            line("Deletions", |it| it.change == Change::Delete),
            line("Recreations", |it| it.change == Change::Recreate),
            line("Restarts", |it| it.restarts && it.change != Change::Recreate),
        ];
        lines.into_iter().flatten().collect()
    }

    fn opening(&self) -> Vec<String> {
        let context = self.context.iter().map(|context| format!("Context: {context}"));
        context.chain(Self::risks(self.entries.iter())).chain(self.preamble.iter().cloned()).collect()
    }

    /// The entries without the changes that many share, and then one entry for each set of objects that shares some.
    fn folded(&self) -> Vec<Entry> {
        let mut holders: HashMap<&Vec<Line>, Vec<usize>> = HashMap::new();
        let entries: Vec<&Entry> = self.entries.iter().chain(&self.hooks).collect();
        for (index, entry) in entries.iter().enumerate().filter(|(_, it)| self.folds && it.change == Change::Update) {
            entry.parts.iter().for_each(|part| holders.entry(part).or_default().push(index));
        }
        holders.retain(|_, all| all.len() >= MANY);
        let (mut own, mut shared) = (Vec::new(), Vec::<(&Vec<usize>, Entry)>::new());
        for (index, entry) in entries.iter().copied().enumerate() {
            let (common, rest): (Vec<_>, Vec<_>) =
                entry.parts.iter().partition(|it| entry.change == Change::Update && holders.contains_key(it));
            if common.is_empty()
                || !rest.is_empty()
                || entry.remarks.contains(';')
                || !entry.restarts && !entry.remarks.is_empty()
            {
                own.push(Entry { parts: rest.into_iter().cloned().collect(), ..entry.clone() });
            }
            for part in common.into_iter().filter(|part| holders[part][0] == index) {
                let all = &holders[part];
                if let Some((_, group)) = shared.iter_mut().find(|(others, _)| *others == all) {
                    group.parts.push(part.clone());
                    continue;
                }
                let names: Vec<String> = all.iter().map(|at| entries[*at].name.clone()).collect();
                let (name, remarks) = (format!("{} objects alike", all.len()), format!(" ({})", some_of(&names, MANY)));
                shared
                    .push((all, Entry { name, remarks, restarts: false, parts: vec![part.clone()], ..entry.clone() }));
            }
        }
        own.extend(shared.into_iter().map(|(_, entry)| entry));
        own.sort_by_key(|entry| entry.verb == RUN);
        own
    }

    pub(super) fn text(&self) -> String {
        let mut out = format!("{BOLD}{}{BOLD:#}\n", self.title);
        out.extend(self.opening().iter().map(|line| format!("{line}\n")));
        let gap = if self.entries.is_empty() && self.hooks.is_empty() { "" } else { "\n" };
        let (first, each) = if self.is_spaced { ("", gap) } else { (gap, "") };
        out.push_str(first);
        for Entry { change, verb, name, remarks, parts, .. } in self.folded() {
            let (sign, style) = match change {
                _ if verb == RUN => ('>', YELLOW),
                Change::Create => ('+', GREEN),
                Change::Update => ('~', YELLOW),
                Change::Recreate => ('!', RED),
                Change::Delete => ('-', RED),
                _ => ('=', DIM),
            };
            _ = write!(out, "{each}{style}{sign} {verb} {name}{style:#}{remarks}\n{}", coloured(&parts.concat()));
        }
        out + gap + &self.totals + "\n"
    }

    /// It takes at most `room` bytes if it folds, and then says what it has left out. Text from packages and clusters is
    /// only ever inside code, where it cannot be taken for markup.
    pub(super) fn markdown(&self, room: usize) -> String {
        /// What the last line may take.
        const RESERVE: usize = 200;
        let room = if self.folds { room.saturating_sub(RESERVE) } else { usize::MAX };
        let mut out = format!("### {}\n\n{}\n\n**{}**\n", self.heading, code(&self.title), self.totals);
        let mut entries = self.folded();
        entries.sort_by_key(|it| !matches!(it.change, Change::Delete | Change::Recreate) && !it.restarts);
        let sections = entries
            .into_iter()
            .map(|it| (format!("\n#### {} {}\n", it.verb, code(&(it.name + &it.remarks))), fenced(&it.parts.concat())));
        let opening = self.opening().into_iter().map(|line| (format!("\n{}\n", code(&line)), String::new()));
        let sections: Vec<(String, String)> = opening.chain(sections).collect();
        // Names are worth more than details, so up to half of the room is kept for the names that are still to come.
        let (mut to_come, mut left_out) = (sections.iter().map(|(heading, _)| heading.len()).sum::<usize>(), 0);
        for (heading, body) in &sections {
            to_come -= heading.len();
            let is_whole = out.len() + heading.len() + body.len() + to_come.min(room / 2) <= room;
            let is_named = out.len() + heading.len() <= room;
            out.extend(
                [(heading, is_named), (body, is_whole)]
                    .into_iter()
                    .filter(|(_, fits)| *fits)
                    .map(|(text, _)| text.as_str()),
            );
            left_out += usize::from(!is_named || !is_whole && !body.is_empty());
        }
        if left_out > 0 {
            let some = counted(left_out, "of the changes is", "of the changes are");
            _ = write!(out, "\n**To fit in a comment, {some} left out or only named.** `--full` prints them all.\n");
        }
        out
    }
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

pub(super) fn code(text: &str) -> String {
    let quote = "`".repeat(longest_run_of_backticks(text) + 1);
    format!("{quote} {} {quote}", text.replace(['\n', '\r'], " "))
}

fn fenced(lines: &[Line]) -> String {
    let lines: String = lines.iter().map(|(sign, text)| format!("{sign} {text}\n")).collect();
    let fence = "`".repeat(longest_run_of_backticks(&lines).max(2) + 1);
    if lines.is_empty() { lines } else { format!("\n{fence}diff\n{lines}{fence}\n") }
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|char| char != '`').map(str::len).max().unwrap_or(0)
}
