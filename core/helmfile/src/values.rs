//! A release's `values` and `secrets`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Budget, Diagnostic, Node, Origin};
use pkg_gotemplate::Value;
use pkg_gotemplate::helmfile::{refuse_secret_store, secret_store};
use serde::{Deserialize, Serialize};

use crate::expand::Scope;
use crate::merge::{self, either};
use crate::reader::Reader;
use crate::template::{Renderer, render_file};
use crate::text::{self, Output};
use crate::{Result, environment, paths};

/// Values or a patch.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct YamlFile {
    /// The path of a file that is taken as it is, so that its lines are the real ones. Otherwise a description.
    pub name: String,
    /// A file that SOPS encrypted is left so, unless it is a template.
    pub text: Arc<str>,
    /// The scalars of `text` that are made of secrets. They are in it as plaintext.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
}

impl fmt::Debug for YamlFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl YamlFile {
    pub(crate) fn documents(&self) -> Result<Vec<Node>> {
        let parsed = Budget::new().enter(|| yaml::parse_with(&self.text, Dialect::Kustomize, |_| Origin::NONE));
        Ok(parsed.map_err(|error| error.context(&self.name))?.documents)
    }

    /// The same file in plaintext.
    pub(crate) fn decrypted(self, reader: &Reader) -> Result<Self> {
        if !pkg_sops::is_encrypted(&self.text) {
            return Ok(self);
        }
        let decrypted = pkg_sops::decrypt(&self.name, &self.text, reader.host.keys())?;
        Ok(Self { name: self.name, text: decrypted.text.into(), secrets: decrypted.secrets })
    }

    /// A reference in a comment is none.
    fn refuse_secret_stores(&self) -> Result<()> {
        if secret_store(&self.text).is_none() {
            return Ok(());
        }
        self.documents()?.iter().try_for_each(refuse_secret_stores).map_err(|error| error.context(&self.name))
    }
}

pub(crate) fn refuse_secret_stores(node: &Node) -> Result<()> {
    let mut result = Ok(());
    text::each_scalar(node, &mut |scalar| {
        if result.is_ok() {
            result = refuse_secret_store(scalar.text()).map_err(|error| error.at(scalar.origin));
        }
    });
    result
}

/// Reads the files that one release names.
pub(crate) struct Files<'a> {
    pub(crate) reader: &'a Reader<'a>,
    pub(crate) scope: &'a Scope,
    pub(crate) spec: &'a Node,
}

impl Files<'_> {
    pub(crate) fn directory(&self) -> &Path {
        &self.scope.state.directory
    }

    pub(crate) fn template_data(&self) -> Value {
        self.scope.template_data(self.spec, None)
    }

    pub(crate) fn values(&self) -> Result<Vec<YamlFile>> {
        let (prefix, data) = (self.spec["valuesPathPrefix"].text(), self.template_data());
        let mut files = self.list("values", prefix, &data)?;
        for entry in self.spec["secrets"].items() {
            if entry.as_map().is_some() {
                let mut map = entry.clone();
                text::mark_secret(self.reader.sources, &mut map, &|_| entry.get("sops").is_none());
                files.push(self.inline("secrets", &map)?);
            } else if let Some(path) = self.path(entry, prefix, &self.spec["missingFileHandler"], "secrets file")? {
                files.push(self.secrets_file(&path, &data).map_err(|error| error.or_at(entry.origin))?);
            }
        }
        Ok(files)
    }

    /// The entries under `key`, each of which is a map, a file or a template.
    pub(crate) fn list(&self, key: &str, prefix: &str, data: &Value) -> Result<Vec<YamlFile>> {
        let handler = either(&self.spec["missingFileHandler"], &self.scope.state.spec["missingFileHandler"]);
        let mut files = Vec::new();
        for entry in self.spec[key].items() {
            if entry.as_map().is_some() {
                files.push(self.inline(key, entry)?);
            } else if let Some(path) = self.path(entry, prefix, handler, &format!("{key} file"))? {
                let file = self.file(&path, data).and_then(|file| file.refuse_secret_stores().map(|()| file));
                files.push(file.map_err(|error| error.or_at(entry.origin))?);
            }
        }
        Ok(files)
    }

    fn path(&self, entry: &Node, prefix: &str, handler: &Node, what: &str) -> Result<Option<PathBuf>> {
        let entry = Node::new(format!("{prefix}{}", entry.text()), entry.origin);
        let mut found = self.reader.matching(self.directory(), &entry, handler, what)?;
        if found.len() > 1 {
            let error =
                Diagnostic::error(format!("`{}` matches {} files, and may match one", entry.text(), found.len()));
            return Err(error.at(entry.origin).hint("list each file"));
        }
        Ok(found.pop())
    }

    fn inline(&self, key: &str, map: &Node) -> Result<YamlFile> {
        refuse_secret_stores(map)?;
        let place = self.reader.sources.locate(map.origin).map(|place| format!(" at {place}")).unwrap_or_default();
        let text = yaml::emit(map);
        Budget::current().allocate(text.len()).map_err(|error| error.at(map.origin))?;
        Ok(YamlFile { name: format!("({key}{place})"), text: text.into(), secrets: text::secrets_in([map]) })
    }

    pub(crate) fn file(&self, path: &Path, data: &Value) -> Result<YamlFile> {
        let name = path.display().to_string();
        if !paths::is_template(path) {
            return Ok(YamlFile { name, text: self.reader.text(path)?, secrets: Vec::new() });
        }
        let (source, buffer) = render_file(self.reader, path, data)?;
        let secrets = Output { sources: self.reader.sources, buffer: &buffer, origin: source.at(0) }.secrets();
        Ok(YamlFile { name: format!("{name} (rendered)"), text: buffer.text.into(), secrets })
    }

    fn secrets_file(&self, path: &Path, data: &Value) -> Result<YamlFile> {
        let reader = self.reader;
        let file = YamlFile { name: path.display().to_string(), text: reader.text(path)?, secrets: Vec::new() };
        if !paths::is_template(path) {
            if pkg_sops::is_encrypted(&file.text) {
                return Ok(file);
            }
            return Ok(YamlFile { secrets: text::secrets_in([&environment::decrypt(reader, path)?]), ..file });
        }
        let is_binary = pkg_sops::is_encrypted(&file.text) && file.text.trim_start().starts_with('{');
        let mut file = file.decrypted(reader)?;
        // SOPS takes a file with this ending for binary, and encrypts it as the one value `data`.
        let whole =
            if is_binary { file.documents()?.first().and_then(|it| it["data"].as_str().map(Arc::from)) } else { None };
        let source = reader.sources.add_unquoted(format!("{} (decrypted)", file.name), &whole.unwrap_or(file.text));
        let renderer = Renderer { reader, directory: &paths::parent(path) };
        file.text = renderer.part(&source, 0..source.text().len(), data)?.text.into();
        file.name += " (rendered)";
        let mut documents = file.documents()?;
        documents.iter_mut().for_each(|document| reader.sources.secrets().mark(document));
        Ok(YamlFile { secrets: text::secrets_in(&documents), ..file })
    }

    /// The files as one map, for what helmfile itself reads from a release's values.
    pub(crate) fn merged(&self, values: &[YamlFile]) -> Result<Node> {
        let mut merged = Node::empty_map();
        for file in values {
            let file = file.clone().decrypted(self.reader)?;
            for mut document in file.documents()?.into_iter().filter(|document| document.as_map().is_some()) {
                let is_secret = |scalar: &Node| file.secrets.contains(&text::scalar_text(scalar));
                text::mark_secret(self.reader.sources, &mut document, &is_secret);
                merge::replace(&mut merged, &document);
            }
        }
        Ok(merged)
    }
}
