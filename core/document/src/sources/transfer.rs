//! Copies a table of sources to another process, and brings back what was added to it there.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Source, Sources, Table, Text};
use crate::secrecy::Texts;
use crate::{Diagnostic, Origin, Sensitivity, Step};

/// How far a table has grown. The default is that of an empty one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    sources: usize,
    steps: usize,
}

/// What a table has gained since some extent, with all that it knows to be secret or read.
#[derive(Serialize, Deserialize)]
pub struct Additions {
    since: Extent,
    /// Each has a name, a content, a base and a sensitivity.
    texts: Vec<(String, Arc<str>, u32, Sensitivity)>,
    used: u32,
    steps: Vec<(Origin, crate::Op, Origin, Origin)>,
    read: HashSet<Origin>,
    secrets: Option<Texts>,
}

impl Table {
    fn extent(&self) -> Extent {
        Extent { sources: self.sources.len(), steps: self.steps.len() }
    }
}

impl Sources {
    pub fn extent(&self) -> Extent {
        self.table().extent()
    }

    pub fn additions(&self, since: Extent) -> Additions {
        let table = self.table();
        let text = |Source(text): &Source| (text.name.clone(), text.text.clone(), text.base, text.sensitivity);
        Additions {
            since,
            texts: table.sources[since.sources..].iter().map(text).collect(),
            used: table.used,
            steps: table.steps[since.steps..].iter().map(|it| (it.at, it.op, it.from, it.previous)).collect(),
            read: table.read.clone(),
            secrets: self.secrets.export(),
        }
    }

    /// Makes the origins of a copy of this table valid here. It fails if this one has grown since it was copied.
    pub fn extend(&self, additions: Additions) -> Result<(), Diagnostic> {
        let Additions { since, texts, used, steps, read, secrets } = additions;
        let mut table = self.table();
        if table.extent() != since {
            return Err(Diagnostic::error("two renders overlapped, which is a fault in pkg itself; please report it"));
        }
        for (name, text, base, sensitivity) in texts {
            table.sources.push(Source(Arc::new(Text { name, text, base, sensitivity, line_starts: OnceLock::new() })));
        }
        table.steps.extend(steps.into_iter().map(|(at, op, from, previous)| Step { at, op, from, previous }));
        (table.used, table.read) = (used, read);
        self.secrets.import(secrets);
        Ok(())
    }

    /// Takes over a diagnostic of an unrelated table, with the texts that it points into and that table's secrets.
    pub fn adopt(&self, diagnostic: Diagnostic, other: &Sources) -> Diagnostic {
        self.secrets.import(other.secrets.export());
        let mut copies = HashMap::new();
        diagnostic.map_origins(|origin| {
            let Some((Source(text), offset)) = other.resolve(origin) else { return Origin::NONE };
            let copy = || self.insert(text.name.clone(), &text.text, text.sensitivity);
            copies.entry(text.base).or_insert_with(copy).at(offset).with_secrecy_of(origin)
        })
    }
}
