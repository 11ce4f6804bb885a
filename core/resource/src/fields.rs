//! The fields of the built-in kinds, read from `fields.txt` on first use.
//!
//! A line `api GROUP/VERSION` lists kinds, and a line `type NAME` lists fields. Each is written `name:TYPE`, then `!`
//! if the schema requires it, then `@FIRST-LAST` if only some minor versions have it. A type is a scalar's name or a
//! structure's, after `[` for a list of it, `{` for a map of it, or `~` where the server decodes it loosely.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use pkg_document::Node;

use crate::{Path, Segment};

pub static FIELDS: LazyLock<FieldTable> = LazyLock::new(|| FieldTable::read(include_str!("fields.txt")));

#[derive(Default)]
pub struct FieldTable {
    /// The minor versions whose servers the table was made from, in order.
    pub versions: Vec<u16>,
    pub apis: BTreeMap<&'static str, Vec<Field>>,
    pub types: BTreeMap<&'static str, Vec<Field>>,
}

/// A structure's field, or an API's kind.
pub struct Field {
    pub name: &'static str,
    pub of: &'static str,
    pub required: bool,
    pub versions: RangeInclusive<u16>,
}

impl FieldTable {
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

    pub fn is_in(&self, minor: u16) -> bool {
        self.versions.contains(&minor)
    }
}

/// Whether the field at `path` in `object` holds a quantity. A custom kind is taken to mean by `resources` what a
/// container does, as its webhooks then read and rewrite those.
pub fn is_quantity_field(object: &Node, path: &Path) -> bool {
    let is_resources = |segment: &Segment| matches!(segment, Segment::Key(key) if key.as_str() == "resources");
    let kinds = FIELDS.apis.get(object["apiVersion"].text());
    let start = match kinds.and_then(|kinds| type_among(kinds, object["kind"].text())) {
        Some(of) => Some((of, 0)),
        None => path.0.iter().rposition(is_resources).map(|at| ("core.v1.ResourceRequirements", at + 1)),
    };
    start.and_then(|(of, from)| path.0[from..].iter().try_fold(of, type_within)) == Some("quantity")
}

fn type_within(of: &'static str, segment: &Segment) -> Option<&'static str> {
    match segment {
        Segment::Key(key) => of.strip_prefix('{').or_else(|| type_among(FIELDS.types.get(of)?, key)),
        _ => of.strip_prefix('['),
    }
}

fn type_among(fields: &[Field], name: &str) -> Option<&'static str> {
    fields.iter().find(|field| field.name == name).map(|field| field.of)
}
