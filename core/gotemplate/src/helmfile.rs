//! Templates as helmfile runs them: an absent key is an error, and functions reach files, variables and programs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use pkg_document::{Diagnostic, Node, Source, Value as Yaml};

use crate::syntax::Code;
use crate::value::Changed;
use crate::{Buffer, Data, Engine, File, Result, Shape, Value, fail, functions, parse};

/// What helmfile's functions can reach. A relative path starts at the directory of the template.
pub trait Workspace {
    /// The same for all the templates of a run.
    fn master_keys(&self) -> &MasterKeys;
    fn variable(&self, name: &str) -> Result<Option<String>>;
    fn read_file(&self, path: &str) -> Result<Vec<u8>>;
    /// `None` if nothing is at `path`.
    fn is_directory(&self, path: &str) -> Result<Option<bool>>;
    /// The names in a directory, sorted, each with whether it is a directory.
    fn read_directory(&self, path: &str) -> Result<Vec<(String, bool)>>;
    /// Runs a program with more variables in its environment, and gives what it printed.
    fn exec(
        &self,
        program: &str,
        arguments: Vec<String>,
        variables: Vec<(String, String)>,
        input: &[u8],
    ) -> Result<Vec<u8>>;
}

/// The keys that `derivePassword` has computed, by password and salt.
#[derive(Default)]
pub struct MasterKeys(pub(crate) RefCell<HashMap<PasswordAndSalt, [u8; 64]>>);

type PasswordAndSalt = (Vec<u8>, Vec<u8>);

/// Keeps alive the maps that templates have changed, so that values can outlive an engine. Dropping it empties them.
pub struct ChangedMaps(#[expect(dead_code, reason = "it is held to be dropped")] Changed);

/// Parses a part of a source, with helmfile's functions.
pub fn parse(source: &Source, range: Range<usize>) -> Result<File> {
    parse::parse(&Code::File(source.clone()), range, functions::helmfile_table())
}

/// Converts a tree as helmfile reads it, where an integer is Go's `int`.
pub fn value_of(node: &Node) -> Value {
    let value = match &node.value {
        Yaml::Int(number) => Value::int(*number),
        Yaml::Seq(items) => items.iter().map(value_of).collect::<Vec<_>>().into(),
        Yaml::Map(map) => Value::map(map.entries().iter().map(|entry| (entry.key.clone(), value_of(&entry.node)))),
        _ => return Value::from_node(node, &|_| true),
    };
    Value { origin: node.origin, ..value }
}

/// What helmfile's `toYaml` gives.
pub fn to_yaml(node: &Node) -> Result<String> {
    functions::encoding::to_helmfile_yaml(&value_of(node))
}

/// The store that a reference such as `ref+vault://path` names, if the text has one.
pub fn secret_store(text: &str) -> Option<&str> {
    text.match_indices("ref+").find_map(|(start, prefix)| {
        let rest = &text[start + prefix.len()..];
        let length = rest.find(|character: char| !character.is_ascii_alphanumeric())?;
        (length > 0 && rest[length..].starts_with("://")).then(|| &text[start..start + prefix.len() + length])
    })
}

/// Fails if the text refers to a secret store.
pub fn refuse_secret_store(text: &str) -> Result<()> {
    let Some(store) = secret_store(text) else { return Ok(()) };
    let error = Diagnostic::error(format!("the secret store `{store}://` is not supported")).without_excerpt();
    Err(error.hint("put the value in a file that SOPS encrypted and list that under `secrets`, or use `requiredEnv`"))
}

/// Go's `missingkey=error`.
pub(crate) fn require_key(value: &Value, key: &str) -> Result<()> {
    match &value.data {
        Data::Missing => fail(format!("nil data; no entry for key {key:?}")),
        Data::Map(map) if !matches!(map.shape, Shape::Values(_)) && !map.entries.borrow().contains_key(key) => {
            let error = Diagnostic::error(format!("map has no entry for key {key:?}"));
            let error = error.suggest(key, map.entries.borrow().keys());
            Err(error.hint(format!("for a value that may be absent, write `get {key:?} DEFAULT MAP`")))
        }
        _ => Ok(()),
    }
}

impl<'a> Engine<'a> {
    /// Has the engine follow helmfile's rules. Its files must come from [`parse`].
    pub fn in_workspace(mut self, workspace: &'a dyn Workspace) -> Self {
        self.workspace = Some(workspace);
        self
    }

    /// Runs a text that has no positions of its own.
    pub fn render_text(&mut self, text: &Value, dot: &Value) -> Result<Buffer> {
        let output = self.tpl(text, dot)?;
        let output = output.text()?;
        Ok(Buffer { text: output.to_string(), spans: output.spans().to_vec() })
    }

    pub fn into_changed_maps(self) -> ChangedMaps {
        ChangedMaps(self.changed)
    }
}
