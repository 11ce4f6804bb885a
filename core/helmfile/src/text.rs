//! Parses YAML as helmfile does, and traces what a template printed back to the template.

use std::collections::HashSet;
use std::ops::Range;

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Budget, Diagnostic, Entry, Map, Node, Origin, Severity, Source, Sources, Value};
use pkg_gotemplate::Buffer;

use crate::Result;

/// The documents in a part of a source. helmfile reads YAML with the same library as Kustomize.
pub(crate) fn parse(source: &Source, range: Range<usize>) -> Result<Vec<Node>> {
    let start = range.start;
    strictly(yaml::parse_with(&source.text()[range], Dialect::Kustomize, |offset| source.at(start + offset))?)
}

/// helmfile refuses a key that is given twice.
fn strictly(parsed: yaml::Parsed) -> Result<Vec<Node>> {
    match parsed.warnings.into_iter().next() {
        Some(warning) => Err(warning.with_severity(Severity::Error)),
        None => Ok(parsed.documents),
    }
}

/// What a template printed.
pub(crate) struct Output<'a> {
    pub(crate) sources: &'a Sources,
    pub(crate) buffer: &'a Buffer,
    /// The origin of text that has none of its own.
    pub(crate) origin: Origin,
}

impl Output<'_> {
    /// The documents, with origins in the template. `check` sees each one while its origins are still in the output.
    pub(crate) fn parse(&self, check: impl Fn(&mut Node) -> Result<()>) -> Result<Vec<Node>> {
        let printed = self.sources.add_unquoted("the template's output", &self.buffer.text);
        let mut starts = Vec::new();
        let parsed = yaml::parse_with(printed.text(), Dialect::Kustomize, |offset| {
            starts.push(offset);
            printed.at(offset)
        });
        let tracer = Tracer::new(self, printed.text(), starts);
        let mut documents = parsed
            .and_then(strictly)
            .map_err(|error| tracer.blame(error).note("the mistake is in the text that this template printed"))?;
        for document in &mut documents {
            check(document).map_err(|error| tracer.blame(error))?;
            tracer.trace(document);
        }
        Ok(documents)
    }

    /// The scalars, as Helm reads them, that a secret had a part in.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let ranges = self.buffer.secret_ranges();
        if ranges.is_empty() {
            return Vec::new();
        }
        let text = &self.buffer.text;
        let read = |origin: &mut dyn FnMut(usize) -> Origin| {
            Budget::new().enter(|| yaml::parse_with(text, Dialect::Kubernetes, origin))
        };
        let mut starts = Vec::new();
        _ = read(&mut |offset| {
            starts.push(offset);
            Origin::NONE
        });
        let tracer = Tracer::new(self, text, starts);
        match read(&mut |offset| if tracer.is_secret(offset) { Origin::NONE.secret() } else { Origin::NONE }) {
            Ok(parsed) => secrets_in(&parsed.documents),
            // The render reports the mistake, and must not quote these.
            Err(_) => ranges.into_iter().map(|range| text[range].to_owned()).collect(),
        }
    }
}

struct Tracer<'a> {
    output: &'a Output<'a>,
    /// How many bytes of the output come before the text that was parsed, which has no byte-order mark.
    skipped: usize,
    /// Where each key and node starts, sorted.
    starts: Vec<usize>,
    secret: Vec<Range<usize>>,
}

impl<'a> Tracer<'a> {
    fn new(output: &'a Output<'a>, parsed: &str, mut starts: Vec<usize>) -> Self {
        starts.sort_unstable();
        let skipped = output.buffer.text.len() - parsed.len();
        Self { output, skipped, starts, secret: output.buffer.secret_ranges() }
    }

    /// Whether a secret was printed between `offset` and the next node.
    fn is_secret(&self, offset: usize) -> bool {
        let next = self.starts.get(self.starts.partition_point(|start| *start <= offset));
        let range = self.secret.get(self.secret.partition_point(|range| range.end <= offset + self.skipped));
        range.is_some_and(|range| next.is_none_or(|next| range.start < next + self.skipped))
    }

    fn origin(&self, printed: Origin) -> Origin {
        let Some((_, offset)) = self.output.sources.resolve(printed) else { return self.output.origin };
        let start = offset + self.skipped;
        let written = self.output.buffer.spans_in(start..start + 1).first().map(|span| span.at).unwrap_or_default();
        let origin = written.or(self.output.origin).public();
        if self.is_secret(offset) { origin.secret() } else { origin }
    }

    fn blame(&self, error: Diagnostic) -> Diagnostic {
        let origin = self.origin(error.origin()).public();
        error.at(origin)
    }

    fn trace(&self, node: &mut Node) {
        node.origin = self.origin(node.origin);
        if let Some(items) = node.as_seq_mut() {
            items.iter_mut().for_each(|item| self.trace(item));
        } else if let Some(map) = node.as_map_mut() {
            let entry = |mut entry: Entry| {
                self.trace(&mut entry.node);
                Entry { key_origin: self.origin(entry.key_origin), ..entry }
            };
            *map = std::mem::replace(map, Map::new()).into_entries().into_iter().map(entry).collect();
        } else if !node.is_null() {
            if node.origin.is_secret() {
                self.output.sources.secrets().mark(node);
            }
            return;
        }
        node.origin = node.origin.public();
    }
}

/// The text of a field, if it has any.
pub(crate) fn given(node: &Node) -> Option<String> {
    node.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// A scalar as text.
pub(crate) fn scalar_text(node: &Node) -> String {
    node.as_str().map_or_else(|| node.to_json(), str::to_owned)
}

/// Calls `each` for every scalar that is not null.
pub(crate) fn each_scalar<'n>(node: &'n Node, each: &mut dyn FnMut(&'n Node)) {
    match &node.value {
        Value::Null => {}
        Value::Seq(items) => items.iter().for_each(|item| each_scalar(item, each)),
        Value::Map(map) => map.iter().for_each(|(_, child)| each_scalar(child, each)),
        _ => each(node),
    }
}

/// Marks the scalars for which `is_secret` holds.
pub(crate) fn mark_secret(sources: &Sources, node: &mut Node, is_secret: &dyn Fn(&Node) -> bool) {
    if let Some(items) = node.as_seq_mut() {
        items.iter_mut().for_each(|item| mark_secret(sources, item, is_secret));
    } else if let Some(map) = node.as_map_mut() {
        map.iter_mut().for_each(|(_, child)| mark_secret(sources, child, is_secret));
    } else if is_secret(node) {
        sources.secrets().mark(node);
    }
}

/// The texts of the secret scalars, each once.
pub(crate) fn secrets_in<'n>(nodes: impl IntoIterator<Item = &'n Node>) -> Vec<String> {
    let (mut secrets, mut seen) = (Vec::new(), HashSet::new());
    for node in nodes {
        each_scalar(node, &mut |scalar| {
            let text = scalar.origin.is_secret().then(|| scalar_text(scalar));
            secrets.extend(text.filter(|text| !text.is_empty() && seen.insert(text.clone())));
        });
    }
    secrets
}

/// Gives each node the origin of the one at the same path in `original`. What is secret stays so.
pub(crate) fn copy_origins(node: &mut Node, original: &Node) {
    node.origin = original.origin.or(node.origin).with_secrecy_of(node.origin);
    for (index, item) in node.as_seq_mut().into_iter().flatten().enumerate() {
        copy_origins(item, &original[index]);
    }
    for (key, child) in node.as_map_mut().into_iter().flat_map(Map::iter_mut) {
        copy_origins(child, &original[key]);
    }
}
