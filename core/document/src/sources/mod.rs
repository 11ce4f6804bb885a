//! The texts of one run, and the table that gives origins their meaning.

mod transfer;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use crate::{Budget, Diagnostic, Op, Origin, Secrets, Sensitivity, Step, yaml};
pub use transfer::{Additions, Extent};

/// History beyond this many steps (64 MiB) is dropped: nodes keep only the place where they were written.
const MAX_STEPS: usize = 1 << 22;

/// Every text that one run has read. It only grows, and threads can share it.
#[derive(Default)]
pub struct Sources {
    table: Mutex<Table>,
    secrets: Secrets,
}

#[derive(Default)]
struct Table {
    /// Sorted by base.
    sources: Vec<Source>,
    used: u32,
    steps: Vec<Step>,
    /// The origins of the data that templates have looked at.
    read: HashSet<Origin>,
}

/// A named text. Cloning is cheap.
#[derive(Clone)]
pub struct Source(Arc<Text>);

struct Text {
    name: String,
    text: Arc<str>,
    /// Zero if the address space was used up; such a source has no positions.
    base: u32,
    sensitivity: Sensitivity,
    line_starts: OnceLock<Vec<usize>>,
}

/// A position as people read it. It displays as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A flag such as `--set size` is its own position.
        if self.file.starts_with("--") { f.write_str(&self.file) } else { write!(f, "{}:{}", self.file, self.line) }
    }
}

impl Sources {
    pub fn new() -> Self {
        Self::default()
    }

    /// A new table that starts with this one's texts and steps, so that the origins issued so far are valid in it.
    /// It shares no secrets, reads or later additions with this table or with other forks.
    pub fn fork(&self) -> Sources {
        let parent = self.table();
        let table = Table {
            sources: parent.sources.clone(),
            used: parent.used,
            steps: parent.steps.clone(),
            ..Table::default()
        };
        let secrets = Secrets::default();
        if table.sources.iter().any(|source| source.0.sensitivity == Sensitivity::Secret) {
            // Engines hand on the marks of an inherited secret text only if they know that secrets exist.
            secrets.note("");
        }
        Sources { table: Mutex::new(table), secrets }
    }

    /// Whether `source` was added to this table, or to its parent before the fork.
    pub fn contains(&self, source: &Source) -> bool {
        let table = self.table();
        let found = table.sources.binary_search_by_key(&source.0.base, |known| known.0.base);
        found.is_ok_and(|index| Arc::ptr_eq(&table.sources[index].0, &source.0))
    }

    /// Adds a text, without its byte-order mark.
    pub fn add(&self, name: impl Into<String>, text: &str) -> Source {
        self.insert(name.into(), text, Sensitivity::Public)
    }

    /// Adds a text that diagnostics point into but never quote, such as a `--set` flag.
    pub fn add_unquoted(&self, name: impl Into<String>, text: &str) -> Source {
        self.insert(name.into(), text, Sensitivity::NoExcerpt)
    }

    /// Adds a text of any sensitivity. All that is read from a secret one is secret.
    pub fn add_as(&self, name: impl Into<String>, text: &str, sensitivity: Sensitivity) -> Source {
        let source = self.insert(name.into(), text, sensitivity);
        if sensitivity == Sensitivity::Secret {
            // A message may quote a value before any render has marked it.
            let documents = Budget::new().enter(|| yaml::parse(&source)).map(|parsed| parsed.documents);
            documents
                .iter()
                .flatten()
                .for_each(|it| self.secrets.note_document(it, it["kind"].is_null() && it["spec"].is_null()));
            self.secrets.note("");
        }
        source
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Adds a file's content, which must be UTF-8.
    pub fn add_bytes(&self, name: impl Into<String>, bytes: &[u8]) -> Result<Source, Diagnostic> {
        let name = name.into();
        let text = Source::decode(&name, bytes)?;
        Ok(self.add(name, text))
    }

    fn insert(&self, name: String, text: &str, sensitivity: Sensitivity) -> Source {
        let text: Arc<str> = text.strip_prefix('\u{feff}').unwrap_or(text).into();
        let mut table = self.table();
        let end = u64::from(table.used) + text.len() as u64 + 1;
        let base = if end < u64::from(Origin::SECRET) { table.used + 1 } else { 0 };
        let source = Source(Arc::new(Text { name, text, base, sensitivity, line_starts: OnceLock::new() }));
        if base != 0 {
            table.used = end as u32;
            table.sources.push(source.clone());
        }
        source
    }

    /// Records a step, and returns the origin that stands for it. What was replaced has no part in its secrecy.
    pub fn derive(&self, step: Step) -> Origin {
        let second = if step.op == Op::Combine { step.previous } else { Origin::NONE };
        let marked =
            |origin: Origin| origin.with_secrecy_of(step.at).with_secrecy_of(step.from).with_secrecy_of(second);
        if step.from == Origin::NONE && step.previous == Origin::NONE {
            return step.at;
        }
        let mut table = self.table();
        if table.steps.len() >= MAX_STEPS {
            return marked(step.at);
        }
        table.steps.push(step);
        marked(Origin(Origin::FIRST_STEP + (table.steps.len() - 1) as u32))
    }

    /// Whether a node is secret for more than being written in a Secret.
    pub fn is_supplied_by_secret(&self, origin: Origin) -> bool {
        match self.step(origin) {
            _ if !origin.is_secret() => false,
            Some(step) => step.from.is_secret() || !step.at.is_secret() || self.is_supplied_by_secret(step.at),
            None => self.resolve(origin).is_none_or(|(source, _)| source.0.sensitivity != Sensitivity::Secret),
        }
    }

    /// Adds the plain positions of all that had a part in a node, besides what it replaced.
    pub fn add_suppliers(&self, origin: Origin, positions: &mut HashSet<Origin>) {
        let mut pending = vec![origin];
        while let Some(origin) = pending.pop() {
            if !origin.is_none()
                && positions.insert(origin.public())
                && let Some(Step { at, op, from, previous }) = self.step(origin)
            {
                pending.extend([at, from].into_iter().chain((op == Op::Combine).then_some(previous)));
            }
        }
    }

    /// The origin of a node written at `at` in place of one from `previous`.
    pub fn replaced(&self, at: Origin, op: Op, previous: Origin) -> Origin {
        self.derive(Step { at, op, from: Origin::NONE, previous })
    }

    /// The step that an origin stands for; `None` for a plain position.
    pub fn step(&self, origin: Origin) -> Option<Step> {
        self.table().steps.get(origin.step_index()?).copied()
    }

    /// The source and byte offset at which a node was last written.
    pub fn resolve(&self, origin: Origin) -> Option<(Source, usize)> {
        let table = self.table();
        let origin = table.written_at(origin);
        let after = table.sources.partition_point(|source| source.0.base <= origin.0);
        let source = &table.sources[after.checked_sub(1)?];
        let offset = (origin.0 - source.0.base) as usize;
        Some((source.clone(), source.text().floor_char_boundary(offset)))
    }

    /// The file and line at which a node was last written.
    pub fn locate(&self, origin: Origin) -> Option<Location> {
        self.resolve(origin).map(|(source, offset)| source.location(offset))
    }

    /// The file and line of the value that supplied a node, if a value did.
    pub fn locate_supplier(&self, origin: Origin) -> Option<Location> {
        let mut step = self.step(origin)?;
        while step.from.is_none() {
            step = self.step(step.at)?;
        }
        self.locate_supplier(step.from).or_else(|| self.locate(step.from))
    }

    /// The plain position at which a node was last written.
    pub fn written_at(&self, origin: Origin) -> Origin {
        self.table().written_at(origin)
    }

    /// Records that a template has looked at the data with this origin.
    pub fn note_read(&self, origin: Origin) {
        if !origin.is_none() {
            self.note_all_read(std::iter::once(origin));
        }
    }

    /// As [`Sources::note_read`], for many.
    pub fn note_all_read(&self, origins: impl ExactSizeIterator<Item = Origin>) {
        let mut table = self.table();
        table.read.reserve(origins.len());
        for origin in origins.filter(|origin| !origin.is_none()) {
            let at = table.written_at(origin);
            table.read.insert(at);
        }
    }

    /// The plain positions of all that has been read since the last call.
    pub fn take_read(&self) -> HashSet<Origin> {
        std::mem::take(&mut self.table().read)
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Table {
    fn written_at(&self, mut origin: Origin) -> Origin {
        while let Some(index) = origin.step_index() {
            origin = self.steps.get(index).map_or(Origin::NONE, |step| step.at.or(step.from));
        }
        origin.public()
    }
}

impl Source {
    /// Reads a file's bytes as UTF-8.
    pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str, Diagnostic> {
        str::from_utf8(bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
            Diagnostic::error(format!("{name}:{line}: the file is not UTF-8 text"))
                .hint("save it as UTF-8; some Windows tools write UTF-16 or a code page")
        })
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// Whether a message may show its lines.
    pub fn is_quotable(&self) -> bool {
        self.0.sensitivity == Sensitivity::Public
    }

    /// The origin of the byte at `offset`.
    pub fn at(&self, offset: usize) -> Origin {
        let position = match self.0.base {
            0 => Origin::NONE,
            base => Origin(base + offset.min(self.0.text.len()) as u32),
        };
        if self.0.sensitivity == Sensitivity::Secret { position.secret() } else { position }
    }

    pub fn location(&self, offset: usize) -> Location {
        let (line, start) = self.line_of(offset);
        let column = self.text().get(start..offset).map_or(0, |before| before.chars().count()) + 1;
        Location { file: self.0.name.clone(), line, column }
    }

    /// The number (from 1) and first offset of the line that holds `offset`.
    pub(crate) fn line_of(&self, offset: usize) -> (usize, usize) {
        let starts = self.0.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text().match_indices('\n').map(|(index, _)| index + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1])
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
