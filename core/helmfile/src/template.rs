//! Runs helmfile's templates.

use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use pkg_document::{Budget, Node, Source};
use pkg_gotemplate::helmfile::{MasterKeys, Workspace};
use pkg_gotemplate::{Buffer, Engine, Generated, Record, Value};

use crate::host::output_of;
use crate::reader::Reader;
use crate::{Command, EntryKind, Result, paths};

/// A Go struct with these fields.
pub(crate) fn record(type_name: &'static str, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let fields = fields.into_iter().map(|(name, value)| (name, name, value)).collect();
    Value::object(Record { type_name, fields, text: None })
}

/// Runs templates whose relative paths start at one directory.
pub(crate) struct Renderer<'a> {
    pub(crate) reader: &'a Reader<'a>,
    pub(crate) directory: &'a Path,
}

impl Renderer<'_> {
    /// Renders a part of a source.
    pub(crate) fn part(&self, source: &Source, range: Range<usize>, data: &Value) -> Result<Buffer> {
        let file = self.reader.template(source, range)?;
        self.run(|engine| {
            engine.add(source.name(), &file);
            engine.render(source.name(), data)
        })
    }

    /// Renders a text that stands for the node `at`.
    pub(crate) fn text(&self, text: &str, at: &Node, data: &Value) -> Result<Buffer> {
        self.run(|engine| engine.render_text(&text.into(), data)).map_err(|error| error.or_at(at.origin))
    }

    /// Renders a string of the helmfile. Any other node stays as it is.
    pub(crate) fn field(&self, node: &Node, data: &Value) -> Result<Node> {
        if !node.text().contains("{{") {
            return Ok(node.clone());
        }
        let output = self.text(node.text(), node, data)?;
        let origin = if output.secret_ranges().is_empty() { node.origin } else { node.origin.secret() };
        Ok(Node::new(output.text, origin))
    }

    fn run(&self, work: impl FnOnce(&mut Engine<'_>) -> Result<Buffer>) -> Result<Buffer> {
        let generated = Generated::default();
        let mut engine = Engine::new(self.reader.sources, self, &generated).in_workspace(self);
        self.reader.helpers(self.directory)?.iter().for_each(|helper| engine.add("", helper));
        let output = work(&mut engine)?;
        engine.report_steps()?;
        Budget::current().allocate(output.text.len())?;
        self.reader.changed_maps.borrow_mut().push(engine.into_changed_maps());
        Ok(output)
    }
}

/// Renders a whole file. Its relative paths start at its own directory.
pub(crate) fn render_file(reader: &Reader, path: &Path, data: &Value) -> Result<(Source, Buffer)> {
    let source = reader.source(path)?;
    let output = Renderer { reader, directory: &paths::parent(path) }.part(&source, 0..source.text().len(), data)?;
    Ok((source, output))
}

impl Workspace for Renderer<'_> {
    fn master_keys(&self) -> &MasterKeys {
        &self.reader.master_keys
    }

    fn variable(&self, name: &str) -> Result<Option<String>> {
        self.reader.host.variable(name)
    }

    fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        self.reader.host.read(&paths::join(self.directory, path))
    }

    fn is_directory(&self, path: &str) -> Result<Option<bool>> {
        Ok(self.reader.host.kind(&paths::join(self.directory, path))?.map(|kind| kind == EntryKind::Directory))
    }

    fn read_directory(&self, path: &str) -> Result<Vec<(String, bool)>> {
        let (host, directory) = (self.reader.host, paths::join(self.directory, path));
        let mut names = host.list(&directory)?;
        names.sort_unstable();
        let entry = |name: String| {
            let is_directory = host.kind(&paths::join(&directory, &name))? == Some(EntryKind::Directory);
            Ok((name, is_directory))
        };
        names.into_iter().map(entry).collect()
    }

    fn exec(
        &self,
        program: &str,
        arguments: Vec<String>,
        variables: Vec<(String, String)>,
        input: &[u8],
    ) -> Result<Vec<u8>> {
        self.reader.require_exec(format_args!("the call of `{program}`"))?;
        let (program, directory) = (program.to_owned(), self.directory.to_owned());
        output_of(self.reader.host, &Command { program, arguments, directory, variables, input: input.to_vec() })
    }
}

impl pkg_gotemplate::Host for Renderer<'_> {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        Err("a helmfile cannot read the cluster".into())
    }

    fn now(&self) -> SystemTime {
        self.reader.host.now()
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        self.reader.host.fill_random(bytes);
    }
}
