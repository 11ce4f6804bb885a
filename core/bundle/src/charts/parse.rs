//! Reads a chart repository's `index.yaml` from the parser's events, keeping only the fields that we use.
//!
//! Public indexes reach tens of megabytes, so no tree is built.

use std::collections::{BTreeMap, HashMap};

use granit_parser::{Event, Parser, ScalarStyle};
use pkg_document::{Diagnostic, FileSet, yaml};

use super::ChartVersion;
use crate::Result;

pub(super) type Charts = BTreeMap<String, Vec<ChartVersion>>;

pub(super) fn parse(name: &str, text: &str) -> Result<Charts> {
    let mut options = yaml::parser_options();
    options.set_emit_comments(false);
    let mut reader = Reader::default();
    for event in Parser::new_from_str_with_options(text.trim_start_matches('\u{feff}'), options) {
        let at = |line: usize, cause: &str| Diagnostic::error(format!("{name}:{line}: {cause}"));
        let (event, span) =
            event.map_err(|error| at(error.marker().line(), &format!("invalid YAML: {}", error.info())))?;
        reader.read(event).map_err(|cause| at(span.start.line(), cause))?;
    }
    if !reader.is_index {
        let error = Diagnostic::error(format!("{name} is not the index of a chart repository"));
        return Err(error.hint("check the repository's URL"));
    }
    Ok(reader.charts)
}

/// An open list or map.
struct Frame {
    is_map: bool,
    /// In a map, the key whose value comes next.
    key: Option<String>,
    anchor: usize,
}

// How many frames are open at each level of `entries: {CHART: [{FIELD: [ITEM]}]}`.
const IN_VERSIONS: usize = 3;
const IN_ENTRY: usize = 4;
const IN_FIELD: usize = 5;

#[derive(Default)]
struct Reader {
    frames: Vec<Frame>,
    /// The scalars that an anchor stands for: one, or the items of a list.
    anchors: HashMap<usize, Vec<String>>,
    aliased_bytes: u64,
    entry: ChartVersion,
    removed: bool,
    charts: Charts,
    is_index: bool,
}

impl Reader {
    fn read(&mut self, event: Event) -> std::result::Result<(), &'static str> {
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_null = matches!(style, ScalarStyle::Plain { .. }) && matches!(&*value, "~" | "null");
                self.scalar(if is_null { "" } else { &value }, anchor_id);
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id)?,
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if self.frames.len() >= yaml::MAX_DEPTH {
                    return Err("it is nested too deeply");
                }
                self.frames.push(Frame {
                    is_map: matches!(event, Event::MappingStart { .. }),
                    key: None,
                    anchor: anchor_id,
                });
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
            _ => {}
        }
        Ok(())
    }

    fn scalar(&mut self, text: &str, anchor: usize) {
        let list = self.frames.last().filter(|frame| !frame.is_map).map_or(0, |frame| frame.anchor);
        for anchor in [anchor, list].into_iter().filter(|anchor| *anchor != 0) {
            self.anchors.entry(anchor).or_default().push(text.into());
        }
        self.is_index |= self.frames.len() == 1 && self.frames[0].is_map && text == "entries";
        match self.frames.last_mut() {
            Some(Frame { is_map: true, key: key @ None, .. }) => *key = Some(text.into()),
            _ => {
                self.field(text);
                self.end_value();
            }
        }
    }

    fn alias(&mut self, anchor: usize) -> std::result::Result<(), &'static str> {
        if self.in_entries() && (self.frames.len() < IN_ENTRY || self.key(IN_ENTRY) == "<<") {
            return Err("an alias for a whole entry is not supported in an index");
        }
        for text in self.anchors.get(&anchor).cloned().unwrap_or_default() {
            self.aliased_bytes += text.len() as u64 + 64;
            if self.aliased_bytes > FileSet::MAX_BYTES {
                return Err("its aliases stand for too much text");
            }
            self.field(&text);
        }
        self.end_value();
        Ok(())
    }

    fn field(&mut self, text: &str) {
        let in_list = self.frames.len() == IN_FIELD && !self.frames[IN_FIELD - 1].is_map;
        if !self.in_entries() || !(self.frames.len() == IN_ENTRY || in_list) {
            return;
        }
        let entry = &mut self.entry;
        match self.frames[IN_ENTRY - 1].key.as_deref().unwrap_or_default() {
            "version" => entry.version = text.into(),
            "appVersion" => entry.app_version = text.into(),
            "description" => entry.description = text.into(),
            "digest" => entry.digest = text.into(),
            "keywords" => entry.keywords.push(text.into()),
            "urls" | "url" if entry.url.is_empty() => entry.url = text.into(),
            "deprecated" => entry.deprecated = text == "true",
            "removed" => self.removed = text == "true",
            _ => {}
        }
    }

    fn close(&mut self) {
        self.frames.pop();
        if self.in_entries() && self.frames.len() == IN_VERSIONS {
            let (entry, removed) = (std::mem::take(&mut self.entry), std::mem::take(&mut self.removed));
            if !removed {
                self.charts.entry(self.key(IN_VERSIONS - 1).into()).or_default().push(entry);
            }
        }
        self.end_value();
    }

    fn end_value(&mut self) {
        if let Some(frame) = self.frames.last_mut() {
            frame.key = None;
        }
    }

    fn in_entries(&self) -> bool {
        self.key(1) == "entries"
    }

    fn key(&self, level: usize) -> &str {
        self.frames.get(level - 1).and_then(|frame| frame.key.as_deref()).unwrap_or_default()
    }
}
