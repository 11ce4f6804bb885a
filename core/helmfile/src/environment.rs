//! An environment's values, which templates see as `.Values`.

use std::collections::HashSet;
use std::path::Path;

use pkg_document::{Diagnostic, Node};
use pkg_gotemplate::Value;
use pkg_gotemplate::helmfile::value_of;
use pkg_render::{Layer, Setting, SettingKind};

use crate::merge::{self, ByIndex};
use crate::reader::Reader;
use crate::template::{record, render_file};
use crate::text::{self, Output};
use crate::{Result, paths};

/// Its three layers are maps, lowest first.
#[derive(Clone, Debug)]
pub(crate) struct Environment {
    pub(crate) name: String,
    kube_context: String,
    /// From the top-level `values`.
    defaults: Node,
    values: Node,
    /// From `--state-values-set`.
    overrides: Node,
}

impl Environment {
    pub(crate) fn empty(reader: &Reader) -> Self {
        let (name, none) = (reader.environment_name().to_owned(), Node::empty_map());
        Self { name, kube_context: String::new(), defaults: none.clone(), values: none.clone(), overrides: none }
    }

    /// What the command line sets, if it sets anything.
    pub(crate) fn of_command_line(reader: &Reader) -> Result<Option<Self>> {
        let mut layers = Vec::new();
        for flag in &reader.options.state_values {
            let settings =
                Setting::parse(SettingKind::Auto, flag).map_err(|error| error.context("--state-values-set"))?;
            layers.extend(settings.into_iter().map(Layer::Set));
        }
        if layers.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { overrides: pkg_render::merge_layers(reader.sources, &layers)?, ..Self::empty(reader) }))
    }

    /// What an entry of `helmfiles` passes down, if it passes anything.
    pub(crate) fn of_nested(reader: &Reader, directory: &Path, entries: &[Node]) -> Result<Option<Self>> {
        let empty = Self::empty(reader);
        let loader = Loader { reader, directory, context: &empty };
        let values = loader.values(entries, &Node::default(), false)?;
        Ok((!entries.is_empty()).then_some(Self { values, ..empty }))
    }

    /// This environment with the values that one part of a helmfile declares.
    pub(crate) fn extended(&self, reader: &Reader, directory: &Path, helmfile: &Node) -> Result<Self> {
        let (loader, spec) =
            (Loader { reader, directory, context: self }, &helmfile["environments"][self.name.as_str()]);
        let first_wins = match spec["mergeStrategy"].text() {
            "" | "override" => false,
            "fallback" => true,
            _ => {
                let error = Diagnostic::error("`mergeStrategy` must be `override` or `fallback`");
                return Err(error.at(spec["mergeStrategy"].origin));
            }
        };
        let mut values = loader.values(spec["values"].items(), &spec["missingFileHandler"], first_wins)?;
        let handler = merge::either(&spec["missingFileHandler"], &helmfile["missingFileHandler"]);
        merge::replace(&mut values, &loader.secrets(spec["secrets"].items(), handler)?);

        let mut extended = self.clone();
        merge::layer(&mut extended.values, &values, ByIndex::IfSparse);
        merge::replace(&mut extended.defaults, &loader.values(helmfile["values"].items(), &Node::default(), false)?);
        if extended.kube_context.is_empty() {
            extended.kube_context = spec["kubeContext"].text().to_owned();
        }
        Ok(extended)
    }

    /// This environment under what the command line or a parent helmfile sets.
    pub(crate) fn overridden(mut self, upper: Option<&Self>) -> Self {
        if let Some(upper) = upper {
            merge::layer(&mut self.values, &upper.values, ByIndex::IfSparse);
            merge::layer(&mut self.overrides, &upper.overrides, ByIndex::Always);
        }
        self
    }

    /// All the layers as one.
    pub(crate) fn merged(&self) -> Node {
        let mut merged = self.defaults.clone();
        merge::layer(&mut merged, &self.values, ByIndex::IfSparse);
        merge::layer(&mut merged, &self.overrides, ByIndex::Always);
        merged
    }

    /// What templates see as `.Environment`.
    pub(crate) fn to_value(&self) -> Value {
        let fields = [
            ("Name", self.name.as_str().into()),
            ("KubeContext", self.kube_context.as_str().into()),
            ("Values", value_of(&self.values)),
            ("Defaults", value_of(&self.defaults)),
        ];
        record("environment.Environment", fields)
    }

    /// The `.` of a helmfile's own template, and of an environment's values file.
    pub(crate) fn template_data(&self, namespace: &str, values: &Node) -> Value {
        // Only here does `.Environment.Values` have what the command line sets.
        let mut environment = self.clone();
        merge::layer(&mut environment.values, &self.overrides, ByIndex::Always);
        let values = value_of(values);
        let fields = [
            ("Environment", environment.to_value()),
            ("Namespace", namespace.into()),
            ("Values", values.clone()),
            ("StateValues", values),
        ];
        record("*state.EnvironmentTemplateData", fields)
    }
}

/// Reads lists of values. Their templates see `context`, and not the entries before them.
struct Loader<'a> {
    reader: &'a Reader<'a>,
    directory: &'a Path,
    context: &'a Environment,
}

impl Loader<'_> {
    fn values(&self, entries: &[Node], handler: &Node, first_wins: bool) -> Result<Node> {
        let mut all = Node::empty_map();
        let add = |all: &mut Node, mut next: Node| {
            if first_wins {
                merge::layer(&mut next, all, ByIndex::IfSparse);
                *all = next;
            } else {
                merge::replace(all, &next);
            }
        };
        for entry in entries {
            if entry.as_map().is_some() {
                add(&mut all, entry.clone());
                continue;
            }
            for path in self.reader.matching(self.directory, entry, handler, "environment values file")? {
                let file = self.file(&path, first_wins.then_some(&all)).map_err(|error| error.or_at(entry.origin))?;
                add(&mut all, file);
            }
        }
        Ok(all)
    }

    /// With `mergeStrategy: fallback`, a template also sees the `earlier` files of its list.
    fn file(&self, path: &Path, earlier: Option<&Node>) -> Result<Node> {
        let reader = self.reader;
        refuse_hcl(path)?;
        if pkg_sops::is_encrypted(&reader.text(path)?) {
            return decrypt(reader, path);
        }
        let documents = if paths::is_template(path) {
            let mut values = earlier.cloned().unwrap_or_else(Node::empty_map);
            merge::replace(&mut values, &self.context.merged());
            let (source, buffer) = render_file(reader, path, &self.context.template_data("", &values))?;
            Output { sources: reader.sources, buffer: &buffer, origin: source.at(0) }.parse(|_| Ok(()))?
        } else {
            let source = reader.unquoted_source(path)?;
            text::parse(&source, 0..source.text().len())?
        };
        first_map(reader, path, documents)
    }

    fn secrets(&self, entries: &[Node], handler: &Node) -> Result<Node> {
        let mut all = Node::empty_map();
        for entry in entries {
            for path in self.reader.matching(self.directory, entry, handler, "environment secrets file")? {
                let file = refuse_hcl(&path).and_then(|()| decrypt(self.reader, &path));
                merge::replace(&mut all, &file.map_err(|error| error.or_at(entry.origin))?);
            }
        }
        Ok(all)
    }
}

fn refuse_hcl(path: &Path) -> Result<()> {
    if path.extension().is_some_and(|extension| extension == "hcl") {
        let error = Diagnostic::error(format!("{} holds values in HCL, which is not supported", path.display()));
        return Err(error.hint("write them as YAML, in a `.yaml.gotmpl` file if they are computed"));
    }
    Ok(())
}

/// The values of a secrets file, with those that were encrypted marked as secret. If none was, all are marked.
pub(crate) fn decrypt(reader: &Reader, path: &Path) -> Result<Node> {
    let (name, content) = (path.display().to_string(), reader.text(path)?);
    let (source, secrets) = if pkg_sops::is_encrypted(&content) {
        let decrypted = pkg_sops::decrypt(&name, &content, reader.host.keys())?;
        (reader.sources.add_unquoted(name, &decrypted.text), Some(HashSet::<String>::from_iter(decrypted.secrets)))
    } else {
        let warning = Diagnostic::warning(format!("{name} is listed under `secrets`, but is not encrypted"));
        reader.warn(warning.hint("encrypt it with `sops encrypt -i FILE`"));
        (reader.unquoted_source(path)?, None)
    };
    let mut values = first_map(reader, path, text::parse(&source, 0..source.text().len())?)?;
    let is_secret = |node: &Node| secrets.as_ref().is_none_or(|secrets| secrets.contains(&text::scalar_text(node)));
    text::mark_secret(reader.sources, &mut values, &is_secret);
    Ok(values)
}

fn first_map(reader: &Reader, path: &Path, documents: Vec<Node>) -> Result<Node> {
    if let Some(second) = documents.get(1) {
        let message = format!("only the first document of {} is read, as in helmfile", path.display());
        reader.warn(Diagnostic::warning(message).at(second.origin));
    }
    let first = documents.into_iter().next().unwrap_or_else(Node::empty_map);
    if first.as_map().is_none() {
        return Err(Diagnostic::error(format!("{} must hold a map of values", path.display())).at(first.origin));
    }
    Ok(first)
}
