//! Reads `table.txt`, on first use.
//!
//! A line `api GROUP/VERSION` lists kinds, and a line `type NAME` lists fields. Each is written `name:TYPE`, then `!`
//! if the schema requires it, then `@FIRST-LAST` if only some minor versions have it. A type is a scalar's name or a
//! structure's, after `[` for a list of it, `{` for a map of it, or `~` where the server decodes it loosely.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use pkg_document::Diagnostic;

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(|| Table::read(include_str!("table.txt")));

#[derive(Default)]
pub(crate) struct Table {
    /// The minor versions whose servers the table was made from, in order.
    versions: Vec<u16>,
    pub(crate) apis: BTreeMap<&'static str, Vec<Field>>,
    pub(crate) types: BTreeMap<&'static str, Vec<Field>>,
}

/// A structure's field, or an API's kind.
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) of: &'static str,
    pub(crate) required: bool,
    pub(crate) versions: RangeInclusive<u16>,
}

impl Table {
    fn read(text: &'static str) -> Self {
        let mut table = Self::default();
        for line in text.lines() {
            let mut words = line.split(' ');
            let section = match words.next() {
                Some("api") => &mut table.apis,
                Some("type") => &mut table.types,
                Some("versions") => {
                    table.versions = words.filter_map(|word| word.parse().ok()).collect();
                    continue;
                }
                _ => continue,
            };
            section.insert(words.next().unwrap_or_default(), words.filter_map(Field::read).collect());
        }
        table
    }
}

impl Field {
    fn read(word: &'static str) -> Option<Self> {
        let (name, rest) = word.split_once(':')?;
        let (of, span) = rest.split_once('@').unwrap_or((rest, "-"));
        let (first, last) = span.split_once('-')?;
        let versions = first.parse().unwrap_or(0)..=last.parse().unwrap_or(u16::MAX);
        Some(Self { name, of: of.trim_end_matches('!'), required: of.ends_with('!'), versions })
    }

    pub(crate) fn is_in(&self, version: Version) -> bool {
        self.versions.contains(&version.0)
    }
}

/// A minor version of Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub(crate) u16);

impl Version {
    /// The newest whose schemas are built in.
    pub fn newest() -> Self {
        Self(TABLE.versions.last().copied().unwrap_or_default())
    }

    /// Reads `1.34`, `v1.34.2` or `v1.34.2-gke.1`.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse::<u16>().ok());
        let oldest = TABLE.versions.first().copied().unwrap_or_default();
        match minor {
            Some(minor) if minor >= oldest => Ok(Self(minor)),
            Some(_) => Err(Diagnostic::error(format!("the schemas start at Kubernetes 1.{oldest}, after {text}"))),
            None => Err(Diagnostic::error(format!("`{text}` is not a version of Kubernetes"))
                .hint(format!("write it as {}", Self::newest()))),
        }
    }

    /// What it serves, as a chart's `.Capabilities.APIVersions` has it: `apps/v1` and `apps/v1/Deployment`.
    pub fn api_versions(self) -> Vec<String> {
        let mut names = BTreeSet::new();
        for (api, kinds) in TABLE.apis.iter().filter(|(api, _)| !api.contains("alpha")) {
            for kind in kinds.iter().filter(|kind| kind.is_in(self)) {
                names.extend([(*api).to_owned(), format!("{api}/{}", kind.name)]);
            }
        }
        names.into_iter().collect()
    }

    /// What to tell the user if this version's own schemas are not built in.
    pub fn caveat(self) -> Option<Diagnostic> {
        let later = TABLE.versions.binary_search(&self.0).err()?;
        let earlier = TABLE.versions.get(later.checked_sub(1)?)?;
        let instead = match TABLE.versions.get(later) {
            Some(later) => format!("whatever 1.{earlier} or 1.{later} has is accepted"),
            None => format!("those of 1.{earlier} are used, and a field or API that they lack is a warning"),
        };
        Some(Diagnostic::warning(format!("the schemas of Kubernetes {self} are not built in")).note(instead))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
