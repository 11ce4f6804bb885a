//! Finds the values, the comments and the `sops` blocks of a file, with their positions.

use std::ops::Range;
use std::rc::Rc;

use granit_parser::{Event, Parser, StructureStyle};
use pkg_document::yaml::{self, Dialect, scalar};
use pkg_document::{Diagnostic, Value};

use crate::{cipher, damaged};

/// The keys that lead to a node. Lists add nothing to it.
pub(crate) type KeyPath = Rc<[Rc<str>]>;

pub(crate) struct File<'a> {
    pub(crate) text: &'a str,
    /// The values and comments outside the `sops` blocks, in order.
    pub(crate) items: Vec<Item>,
    /// Each document's `sops` key and its value, and whether the document is in flow style, as JSON is.
    pub(crate) metadata: Vec<(Range<usize>, bool)>,
}

pub(crate) struct Item {
    pub(crate) span: Range<usize>,
    /// For a comment, the path of the last key before it, of which its own path is a prefix.
    pub(crate) path: KeyPath,
    /// For a comment, the text after the `#`.
    pub(crate) value: Value,
    pub(crate) form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Value,
    Comment,
    /// An encrypted comment that is stored as an item of a list.
    ListComment {
        in_flow: bool,
        /// Whether it is the first item of a list that holds only comments.
        empties_list: bool,
    },
}

impl Item {
    pub(crate) fn text(&self) -> &str {
        if let Value::Str(text) = &self.value { text } else { "" }
    }

    pub(crate) fn is_ciphertext(&self) -> bool {
        self.text().starts_with(cipher::PREFIX)
    }
}

/// A list or map that is being read.
struct Open {
    is_map: bool,
    is_flow: bool,
    path: KeyPath,
    /// In a map, the path of the key whose value comes next.
    value_path: Option<KeyPath>,
    /// In a list, the first item that is a comment.
    first_comment: Option<usize>,
    has_values: bool,
}

impl<'a> File<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Diagnostic> {
        let file = File { text, items: Vec::new(), metadata: Vec::new() };
        let mut reader = Reader { file, open: Vec::new(), last_key: Rc::new([]), in_metadata: false };
        let mut nodes = 0;
        for event in Parser::new_from_str_with_options(text, yaml::parser_options()) {
            let (event, span) = event.map_err(|error| {
                damaged(format!("line {} is invalid YAML: {}", error.marker().line(), error.info()))
            })?;
            yaml::count_node(&mut nodes, &event)?;
            let line = span.start.line();
            reader
                .read(event, span.byte_range().unwrap_or_default())
                .map_err(|what| damaged(format!("line {line} has {what}, which SOPS does not write")))?;
        }
        Ok(reader.file)
    }

    pub(crate) fn line(&self, item: &Item) -> usize {
        1 + self.text[..item.span.start].matches('\n').count()
    }

    pub(crate) fn is_json(&self) -> bool {
        self.text.trim_start().starts_with('{')
    }
}

struct Reader<'a> {
    file: File<'a>,
    open: Vec<Open>,
    last_key: KeyPath,
    in_metadata: bool,
}

impl Reader<'_> {
    fn read(&mut self, event: Event<'_>, span: Range<usize>) -> Result<(), &'static str> {
        match event {
            Event::Comment { value, .. } => {
                let (path, value) = (self.last_key.clone(), value.as_ref().into());
                self.file.items.push(Item { span, path, value, form: Form::Comment });
            }
            Event::Scalar { value, style, tag, .. } => {
                self.extend_metadata(span.end);
                if self.open.last().is_some_and(|parent| parent.is_map && parent.value_path.is_none()) {
                    self.key(&value, span);
                } else {
                    // SOPS and Kustomize read YAML with the same library.
                    let value = scalar::of_event(&value, style, tag.as_deref(), Dialect::Kustomize);
                    self.value(value.map_err(|_| "a tag that does not fit its value")?, span)?;
                }
            }
            Event::MappingStart { style, .. } => self.open(true, style)?,
            Event::SequenceStart { style, .. } => self.open(false, style)?,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.close(span),
            Event::Alias { .. } => return Err("an alias"),
            _ => {}
        }
        Ok(())
    }

    fn key(&mut self, key: &str, span: Range<usize>) {
        let is_top = self.open.len() == 1;
        let Some(parent) = self.open.last_mut() else { return };
        self.last_key = parent.path.iter().cloned().chain([key.into()]).collect();
        parent.value_path = Some(self.last_key.clone());
        if is_top && key == "sops" {
            self.in_metadata = true;
            self.file.metadata.push((span, parent.is_flow));
        }
    }

    fn value(&mut self, value: Value, span: Range<usize>) -> Result<(), &'static str> {
        let Some(parent) = self.open.last_mut() else {
            return if value == Value::Null { Ok(()) } else { Err("a document that is not a map") };
        };
        let path = parent.value_path.take().unwrap_or_else(|| parent.path.clone());
        if self.in_metadata {
            self.in_metadata = self.open.len() > 1;
            return Ok(());
        }
        let mut item = Item { span, path, value, form: Form::Value };
        if !parent.is_map && cipher::is_comment(item.text()) {
            item.form = Form::ListComment { in_flow: parent.is_flow, empties_list: false };
            parent.first_comment.get_or_insert(self.file.items.len());
        } else {
            parent.has_values = true;
        }
        self.file.items.push(item);
        Ok(())
    }

    fn open(&mut self, is_map: bool, style: StructureStyle) -> Result<(), &'static str> {
        if self.open.len() >= yaml::MAX_DEPTH {
            return Err("too deep a nesting");
        }
        let path = match self.open.last_mut() {
            None if is_map => Rc::new([]),
            None => return Err("a document that is not a map"),
            Some(parent) => {
                parent.has_values = true;
                if parent.is_map {
                    parent.value_path.take().ok_or("a key that is not text")?
                } else {
                    parent.path.clone()
                }
            }
        };
        let is_flow = style == StructureStyle::Flow;
        self.open.push(Open { is_map, is_flow, path, value_path: None, first_comment: None, has_values: false });
        Ok(())
    }

    fn close(&mut self, span: Range<usize>) {
        let Some(closed) = self.open.pop() else { return };
        if closed.is_flow {
            // The span of a closing bracket can include the blanks and the comment after it.
            self.extend_metadata(span.end.min(span.start + 1));
        }
        self.in_metadata &= self.open.len() > 1;
        if let Some(first) = closed.first_comment.filter(|_| !closed.has_values) {
            self.file.items[first].form = Form::ListComment { in_flow: closed.is_flow, empties_list: true };
        }
    }

    fn extend_metadata(&mut self, end: usize) {
        if let Some((span, _)) = self.file.metadata.last_mut().filter(|_| self.in_metadata) {
            span.end = span.end.max(end);
        }
    }
}
