//! All that the program prints. Results go to stdout; progress, warnings and errors to stderr.

mod compare;
pub(crate) mod explain;
mod fields;
mod hunks;
mod plan;
mod progress;
mod sheet;
pub(crate) mod stack;
pub(crate) mod status;
mod warnings;

use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anstyle::{AnsiColor, Style};
use pkg_core::{Documents, Error, Event, StackSummary, Summary};
use pkg_document::{Diagnostic, Node, yaml};
use serde::Serialize;

pub(crate) use plan::Detail;
use progress::Progress;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Yaml,
    Markdown,
    Sarif,
}

/// Lays a plan out, folded or not.
type Layout<T> = fn(&T, Detail, bool) -> String;

static ASKING: AtomicBool = AtomicBool::new(false);

/// Whether the program is waiting for an answer, with nothing yet changed.
pub(crate) fn is_asking() -> bool {
    ASKING.load(Ordering::Relaxed)
}

#[derive(Clone)]
pub(crate) struct Terminal {
    format: Format,
    /// Whether diffs leave out what is repeated or unchanged.
    folds: bool,
    progress: Arc<Mutex<Progress>>,
    /// The first failure to write to stdout. A run goes on regardless.
    unwritten: Arc<OnceLock<io::Error>>,
}

impl Terminal {
    pub(crate) fn new(format: Format, verbose: bool) -> Self {
        Self { format, folds: true, progress: Arc::new(Mutex::new(Progress::new(verbose))), unwritten: Arc::default() }
    }

    pub(crate) fn folding(self, folds: bool) -> Self {
        Self { folds, ..self }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Prints text as it is.
    pub(crate) fn print_data(&self, text: &str) {
        self.write(io::stdout().lock(), text);
    }

    /// Prints text for people, with its colours if stdout shows them.
    fn print(&self, text: &str) {
        self.write(anstream::stdout().lock(), text);
    }

    fn write(&self, mut out: impl Write, text: &str) {
        self.clear_progress();
        if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            _ = self.unwritten.set(error);
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.unwritten.get().is_some()
    }

    /// A reader that has seen enough, such as `head`, is no failure; a full disk is.
    pub(crate) fn check_written(&self) -> Result<(), Error> {
        match self.unwritten.get().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            Some(error) => Err(Diagnostic::error(format!("cannot write the output: {error}")).into()),
            None => Ok(()),
        }
    }

    /// Prints a value as JSON or YAML if one was asked for, and tells whether it was.
    fn structured(&self, value: &impl Serialize) -> bool {
        match self.format {
            Format::Json => self.print_data(&(serde_json::to_string_pretty(value).unwrap_or_default() + "\n")),
            Format::Yaml => {
                self.print_data(&format!("---\n{}", yaml::emit(&Node::from_serde(value).unwrap_or_default())))
            }
            Format::Text | Format::Markdown | Format::Sarif => return false,
        }
        true
    }

    pub(crate) fn wants_sarif(&self) -> bool {
        self.format == Format::Sarif
    }

    fn refuse_markdown(&self) -> Result<(), Error> {
        match self.format {
            Format::Markdown => Err(Diagnostic::error("only plans and comparisons have a Markdown form")
                .hint("use -o json or -o yaml")
                .into()),
            _ => Ok(()),
        }
    }

    pub(crate) fn result(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<(), Error> {
        self.refuse_markdown()?;
        if !self.structured(value) {
            self.print(&text());
        }
        Ok(())
    }

    /// In JSON they are an array, unless there is by nature only one.
    pub(crate) fn documents(&self, documents: &Documents, single: bool) -> Result<(), Error> {
        self.refuse_markdown()?;
        match self.format {
            Format::Json if single && documents.to_json().len() == 1 => {
                _ = self.structured(&documents.to_json().first())
            }
            Format::Json => _ = self.structured(&documents.to_json()),
            _ => self.print_data(&documents.to_yaml()),
        }
        Ok(())
    }

    /// Prints YAML whose comments matter, and which therefore has no other form.
    pub(crate) fn commented(&self, yaml: &str) -> Result<(), Error> {
        if !matches!(self.format, Format::Text | Format::Yaml) {
            return Err(Diagnostic::error("origins are YAML comments")
                .hint("for data, use `pkg explain -o json`")
                .into());
        }
        self.print_data(yaml);
        Ok(())
    }

    /// A run's structured result holds its plan, so there the plan goes to stderr for whoever is watching.
    pub(crate) fn plan(&self, summary: &Summary, detail: Detail) {
        self.progress().home.clone_from(&summary.namespace);
        self.any_plan(summary, detail, plan::text, plan::markdown);
    }

    pub(crate) fn stack_plan(&self, summary: &StackSummary, detail: Detail) {
        self.any_plan(summary, detail, stack::text, stack::markdown);
    }

    fn any_plan<T: Serialize>(&self, summary: &T, detail: Detail, text: Layout<T>, markdown: Layout<T>) {
        match (self.format, detail) {
            (Format::Text, _) => self.print(&text(summary, detail, self.folds)),
            (Format::Markdown, _) => self.print(&markdown(summary, detail, self.folds)),
            (_, Detail::Full) => _ = self.structured(summary),
            (Format::Json, Detail::BeforeRun) => self.json_line("plan", summary),
            (_, Detail::BeforeRun) => self.progress().say(text(summary, detail, self.folds).trim_end()),
        }
    }

    /// Whether the events of a stack's releases are shown as those of a release that runs alone.
    pub(crate) fn report_releases_apart(&self, is_apart: bool) {
        self.progress().is_apart = is_apart;
    }

    pub(crate) fn outcome(&self, outcome: &impl Serialize, text: impl FnOnce() -> String) {
        if !self.structured(outcome) {
            self.print(&text());
        }
    }

    fn json_line(&self, event: &str, body: &impl Serialize) {
        #[derive(Serialize)]
        struct Line<'a, T> {
            event: &'a str,
            #[serde(flatten)]
            body: T,
        }
        self.progress().say(&serde_json::to_string(&Line { event, body }).unwrap_or_default());
    }

    pub(crate) fn event(&self, event: &Event) {
        let mut progress = self.progress();
        let event = match event {
            Event::StackStarted { .. } | Event::ReleaseEnded { .. } if progress.is_apart => return,
            Event::InRelease { release, detail } if progress.is_apart => {
                progress.home.clone_from(&release.namespace);
                detail
            }
            event => event,
        };
        match self.format {
            Format::Json if progress.is_worth_a_line(event) => {
                progress.say(&serde_json::to_string(event).unwrap_or_default())
            }
            Format::Json => {}
            _ => progress.show(event, self.folds),
        }
    }

    pub(crate) fn note(&self, text: &str) {
        if self.format != Format::Json {
            self.progress().say(&format!("{BOLD}note:{BOLD:#} {text}"));
        }
    }

    pub(crate) fn error(&self, error: &Error) {
        for report in error.reports() {
            match self.format {
                Format::Json => self.json_line("error", report),
                _ => self.progress().say(&report.render(true)),
            }
        }
    }

    /// One line from the user; empty if there is none.
    pub(crate) fn ask(&self, question: &str) -> String {
        self.clear_progress();
        _ = write!(io::stderr(), "{question}");
        let mut answer = String::new();
        ASKING.store(true, Ordering::Relaxed);
        _ = io::stdin().read_line(&mut answer);
        ASKING.store(false, Ordering::Relaxed);
        answer.trim().to_owned()
    }

    /// Asks a question that is answered with yes or no. The default is no.
    pub(crate) fn confirm(&self, question: &str) -> bool {
        matches!(self.ask(&format!("{question} [y/N] ")).to_lowercase().as_str(), "y" | "yes")
    }

    pub(crate) fn clear_progress(&self) {
        let mut progress = self.progress();
        progress.say_held_warnings();
        progress.clear();
    }
}

pub(crate) fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
    table.trim_fmt() + "\n"
}

/// Replaces control characters, so that a text fits in a table's cell and cannot steer the terminal.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Each line of `text` after a prefix.
fn indented(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

/// Draws texts of one or more lines each as the children of what stands above.
pub(crate) fn branches(children: Vec<String>) -> String {
    let mut out = String::new();
    for (index, child) in children.iter().enumerate() {
        let (first, below) = if index + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let (head, rest) = child.split_once('\n').unwrap_or((child, ""));
        out += &format!("{first}{head}\n{}", indented(below, rest));
    }
    out
}

/// A plan without colour, for a resource's status.
pub(crate) fn plain_plan(summary: &Summary) -> String {
    anstream::adapter::strip_str(&plan::text(summary, Detail::Full, true)).to_string()
}
