//! What every stage of one build shares: the host, the schemas, the warnings and the limits.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashSet;
use pkg_document::yaml::{self, Dialect};
use pkg_document::{Budget, Diagnostic, NODE_BYTES, Node, Op, Origin, Source, Sources, Value};
use pkg_resource::Schemas;

use crate::openapi::OpenApi;
use crate::provenance::Metadata;
use crate::{Host, Options, Result};

/// How many kustomizations one build may load, counting each use of a base.
const MAX_KUSTOMIZATIONS: usize = 10_000;

/// How many objects one build may load or generate, patches included. Each kustomization that takes an object
/// from a base counts it again.
const MAX_OBJECTS: usize = 200_000;

/// How many bytes one build may read and copy. A node counts as [`NODE_BYTES`].
const MAX_BYTES: usize = 128 << 20;

/// With these weights, a build at one of its limits counts about as much as a template engine at its own.
const STEPS_PER_KUSTOMIZATION: usize = 400;
const STEPS_PER_OBJECT: usize = 20;

/// How far past the previous line a line of an inline document is looked for.
const INLINE_SEARCH: usize = 512;

pub(crate) struct Context<'a> {
    pub(crate) sources: &'a Sources,
    pub(crate) host: &'a dyn Host,
    pub(crate) options: &'a Options,
    /// Set by the first kustomization that has an `openapi` field.
    pub(crate) openapi: OnceCell<OpenApi>,
    /// Our own knowledge of list keys, with that of every CRD loaded so far.
    pub(crate) schemas: RefCell<Schemas>,
    metadata: Cell<Metadata>,
    warnings: RefCell<Vec<Diagnostic>>,
    warned: RefCell<HashSet<Rc<str>>>,
    kustomizations: Cell<usize>,
    objects: Cell<usize>,
    bytes: Cell<usize>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(sources: &'a Sources, host: &'a dyn Host, options: &'a Options) -> Self {
        let mut schemas = Schemas::new();
        schemas.add_crds(&options.crds);
        Self {
            sources,
            host,
            options,
            openapi: OnceCell::new(),
            schemas: RefCell::new(schemas),
            metadata: Cell::default(),
            warnings: RefCell::default(),
            warned: RefCell::default(),
            kustomizations: Cell::new(0),
            objects: Cell::new(0),
            bytes: Cell::new(0),
        }
    }

    pub(crate) fn metadata(&self) -> Metadata {
        self.metadata.get()
    }

    pub(crate) fn set_metadata(&self, metadata: Metadata) {
        self.metadata.set(metadata);
    }

    /// Records a warning once, however often the base that causes it is used.
    pub(crate) fn warn(&self, warning: Diagnostic) {
        let identity = format!("{:?} {}", self.sources.locate(warning.origin()), warning.message());
        if self.warned.borrow_mut().insert(identity.into()) {
            self.warnings.borrow_mut().push(warning);
        }
    }

    pub(crate) fn into_warnings(self) -> Vec<Diagnostic> {
        self.warnings.into_inner()
    }

    /// The origin of what the line `at` wrote in place of `previous`.
    pub(crate) fn replaced(&self, at: Origin, previous: Origin) -> Origin {
        if at == previous { at } else { self.sources.replaced(at, Op::Overlay, previous) }
    }

    pub(crate) fn overwrite(&self, node: &mut Node, value: impl Into<Value>, at: Origin) {
        *node = Node::new(value, self.replaced(at, node.origin));
    }

    /// Sets the field at `path`, making maps on the way.
    pub(crate) fn put(&self, node: &mut Node, path: &[&str], value: impl Into<Value>, at: Origin) {
        let previous = path.iter().fold(&*node, |node, key| &node[*key]).origin;
        node.set(path, Node::new(value, self.replaced(at, previous)));
    }

    /// Adds a file to the sources. One that may hold secret values is never quoted in messages.
    pub(crate) fn source(&self, name: String, bytes: &[u8]) -> Result<Source> {
        let text = Source::decode(&name, bytes)?;
        // The first mark matches both `secretGenerator` and `SecretGenerator`.
        let secret = ["ecretGenerator", "kind: Secret", "\"Secret\""].iter().any(|mark| text.contains(*mark));
        Ok(if secret { self.sources.add_unquoted(name, text) } else { self.sources.add(name, text) })
    }

    pub(crate) fn parse(&self, source: &Source, dialect: Dialect) -> Result<Vec<Node>> {
        let documents = self.keep_warnings(yaml::parse_with(source.text(), dialect, |offset| source.at(offset))?);
        documents.iter().try_for_each(|document| self.count_copy(document))?;
        Ok(documents)
    }

    /// Parses the YAML inside a string. Its nodes point at their own lines of the file that holds the string.
    pub(crate) fn parse_inline(&self, string: &Node, dialect: Dialect) -> Result<Vec<Node>> {
        let holder = self.sources.resolve(string.origin);
        let lines = holder.as_ref().map(|(source, start)| match_lines(string.text(), source.text(), *start));
        let lines = lines.unwrap_or_default();
        let parsed = yaml::parse_with(string.text(), dialect, |offset| {
            let before = lines.partition_point(|line| line.0 <= offset);
            match (&holder, before.checked_sub(1)) {
                (Some((source, _)), Some(line)) => source.at(lines[line].1 + offset - lines[line].0),
                _ => string.origin,
            }
        })?;
        Ok(self.keep_warnings(parsed))
    }

    fn keep_warnings(&self, parsed: yaml::Parsed) -> Vec<Node> {
        for warning in parsed.warnings {
            self.warn(warning);
        }
        parsed.documents
    }

    pub(crate) fn count_kustomization(&self) -> Result<()> {
        count(&self.kustomizations, 1, MAX_KUSTOMIZATIONS, "kustomizations")
    }

    pub(crate) fn count_object(&self) -> Result<()> {
        count(&self.objects, 1, MAX_OBJECTS, "objects")
    }

    /// Counts the work of this build towards the limit of the whole render, which may run many.
    pub(crate) fn report_steps(&self) -> Result<()> {
        let loaded = self.kustomizations.get() * STEPS_PER_KUSTOMIZATION + self.objects.get() * STEPS_PER_OBJECT;
        Budget::current().take_steps(loaded + self.bytes.get() / NODE_BYTES)
    }

    pub(crate) fn has_objects(&self) -> bool {
        self.objects.get() > 0
    }

    pub(crate) fn count_bytes(&self, bytes: usize) -> Result<()> {
        count(&self.bytes, bytes, MAX_BYTES, "bytes read and copied")
    }

    /// Accounts for a copy of `node`. Copies share memory, so a few could otherwise stand for an endless output.
    pub(crate) fn count_copy(&self, node: &Node) -> Result<()> {
        self.count_tree(node, 0)
    }

    fn count_tree(&self, node: &Node, depth: usize) -> Result<()> {
        check_depth(depth)?;
        self.count_bytes(NODE_BYTES + node.text().len())?;
        node.items().iter().try_for_each(|item| self.count_tree(item, depth + 1))?;
        node.fields().try_for_each(|(key, value)| {
            self.count_bytes(key.len())?;
            self.count_tree(value, depth + 1)
        })
    }
}

pub(crate) fn check_depth(depth: usize) -> Result<()> {
    if depth > yaml::MAX_DEPTH {
        return Err(Diagnostic::error(format!("nesting is past the limit of {} levels", yaml::MAX_DEPTH)));
    }
    Ok(())
}

fn count(counter: &Cell<usize>, more: usize, limit: usize, what: &str) -> Result<()> {
    counter.set(counter.get().saturating_add(more));
    if counter.get() > limit {
        return Err(Diagnostic::error(format!("the build is past the limit of {limit} {what}")));
    }
    Ok(())
}

/// For each line of `inline` that is found in `file` after `from`: its offset in the one and in the other.
fn match_lines(inline: &str, file: &str, mut from: usize) -> Vec<(usize, usize)> {
    let mut matched = Vec::new();
    let mut start = 0;
    for line in inline.split_inclusive('\n') {
        let content = line.trim();
        let window = &file[from..file.floor_char_boundary(from + line.len() + INLINE_SEARCH)];
        if let Some(found) = window.find(content).filter(|_| !content.is_empty()) {
            matched.push((start + line.len() - line.trim_start().len(), from + found));
            from += found + content.len();
        }
        start += line.len();
    }
    matched
}
