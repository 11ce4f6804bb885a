//! What a unit is rendered with, and the record of all that it has used.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_document::yaml::{self, Dialect};
use pkg_document::{Diagnostic, ErrorKind, Map, Node, Severity, Source, Sources};
use pkg_render::{Generated, Inputs, Package, Target};
use pkg_worker::{DEFAULT_KUBE_VERSION, Host};

use crate::Result;
use crate::fields::{given, is_on, scalar_text};
use crate::files::{Place, Reads};
use crate::index::{Index, Key};
use crate::repository::Repository;

pub(crate) struct Job<'a> {
    pub(crate) repository: &'a Arc<Repository>,
    /// The repository as this side of a comparison has it.
    pub(crate) root: Place,
    pub(crate) index: &'a Index,
    /// The namespace of the unit's own object.
    pub(crate) namespace: &'a str,
    /// Whether an optional object may still be rendered by another unit, and is worth waiting for.
    pub(crate) waits_for_optional: bool,
    pub(crate) used: Used,
}

#[derive(Clone, Default)]
pub(crate) struct Used {
    pub(crate) reads: Reads,
    /// The objects that it has looked for, and what it found.
    pub(crate) objects: RefCell<Vec<(Key, Option<Node>)>>,
    /// Whether it has failed for want of an object, which another unit may yet render.
    pub(crate) is_waiting: Cell<bool>,
    /// What its chart's random and clock functions gave, so that the other side gets the same.
    pub(crate) generated: RefCell<Generated>,
    /// What makes its result less than exact.
    pub(crate) caveats: RefCell<Vec<Diagnostic>>,
    /// What only a lint reports.
    pub(crate) findings: RefCell<Vec<Diagnostic>>,
    pub(crate) has_decrypted: Cell<bool>,
    /// The directories that the path's own unit was built without, by their paths in the repository.
    pub(crate) left_out: RefCell<BTreeMap<String, LeftOut>>,
}

/// A directory whose kustomization cannot be built, on one side of a comparison or on both.
#[derive(Clone)]
pub(crate) struct LeftOut {
    /// `None` if only the other side fails.
    pub(crate) error: Option<Diagnostic>,
    pub(crate) reads: Reads,
}

/// The objects of a unit, and where they go.
#[derive(Clone)]
pub(crate) struct Output {
    pub(crate) objects: Vec<Node>,
    /// The namespace of those that name none.
    pub(crate) namespace: String,
    /// Where the files are that they were written in.
    pub(crate) home: Option<Place>,
}

impl Job<'_> {
    pub(crate) fn sources(&self) -> &Sources {
        &self.repository.sources
    }

    pub(crate) fn caveat(&self, warning: Diagnostic) {
        self.used.caveats.borrow_mut().push(warning.with_severity(Severity::Warning));
    }

    /// `None` only once no other unit is left that could render it.
    pub(crate) fn find_optional(&self, key: Key) -> Result<Option<Node>> {
        let found = self.index.get(&key).cloned();
        self.used.objects.borrow_mut().push((key, found.clone()));
        self.used.is_waiting.set(found.is_none() && self.waits_for_optional);
        if self.used.is_waiting.get() { Err(Diagnostic::error("it waits for an optional object")) } else { Ok(found) }
    }

    /// The object that a reference with a `kind`, a `name` and perhaps a `namespace` and `optional` names.
    pub(crate) fn find(&self, reference: &Node, namespace: &str) -> Result<Option<Node>> {
        let key =
            [reference["kind"].text(), given(&reference["namespace"]).unwrap_or(namespace), reference["name"].text()];
        let found = self.find_optional(key.map(str::to_owned))?;
        if found.is_some() || is_on(&reference["optional"]) {
            return Ok(found);
        }
        self.used.is_waiting.set(true);
        let error = Diagnostic::error(format!("nothing in the tree makes the {} {}/{}", key[0], key[1], key[2]));
        Err(error
            .at(reference["name"].origin)
            .without_excerpt()
            .hint("if only the cluster has it, pass it with --given FILE"))
    }

    /// The keys of a ConfigMap or a Secret, as strings. One that is still encrypted has a stand-in that changes with it.
    pub(crate) fn data_of(&self, object: &Node) -> Node {
        let is_secret = object["kind"].text() == "Secret";
        let mut data = Map::default();
        for (section, (key, value)) in
            ["data", "stringData"].iter().flat_map(|it| object[*it].fields().map(move |field| (*it, field)))
        {
            let decoded = BASE64.decode(value.text()).ok().filter(|_| is_secret && section == "data");
            let mut text =
                decoded.map_or_else(|| scalar_text(value), |bytes| String::from_utf8_lossy(&bytes).into_owned());
            if text.starts_with("ENC[") || pkg_sops::is_encrypted(&text) {
                let mut hasher = DefaultHasher::new();
                text.hash(&mut hasher);
                text = format!("{STAND_IN}{:08x}", hasher.finish() as u32);
            }
            let mut value = Node::new(text, value.origin);
            if is_secret && !value.text().starts_with(STAND_IN) {
                self.sources().secrets().mark(&mut value);
            }
            data.insert(key, value);
        }
        data.into()
    }

    /// The YAML in a string, with origins in the file where the string was written. Empty if it is encrypted.
    pub(crate) fn values_in(&self, text: &Node) -> Result<Node> {
        if text.text().starts_with(STAND_IN) {
            self.caveat(
                Diagnostic::warning("it is rendered without the values that cannot be decrypted")
                    .at(text.origin)
                    .without_excerpt(),
            );
            return Ok(Node::empty_map());
        }
        let (content, written) = (text.text(), self.sources().resolve(text.origin));
        // The string is a whole file, or a block whose lines are those after its `|`.
        let first_line = written.as_ref().and_then(|(source, offset)| match &source.text()[*offset..] {
            _ if source.text() == content => Some(0),
            rest if rest.starts_with('|') => Some(offset + rest.find('\n')? + 1),
            _ => None,
        });
        let origins: Vec<_> = written.zip(first_line).map_or(Vec::new(), |((source, _), start)| {
            let lines = source.text()[start..].split_inclusive('\n').take(content.lines().count());
            lines
                .scan(start, |at, line| {
                    Some(
                        source
                            .at(std::mem::replace(at, *at + line.len()) + line.len()
                                - line.trim_start_matches(' ').len()),
                    )
                })
                .collect()
        });
        let breaks: Vec<usize> = content.match_indices('\n').map(|(at, _)| at).collect();
        let origin =
            |offset| origins.get(breaks.partition_point(|at| *at < offset)).copied().unwrap_or(text.origin).public();
        let parsed =
            yaml::parse_with(content, Dialect::Kubernetes, origin).map_err(|error| match text.origin.is_secret() {
                true => Diagnostic::error("the Secret's values are not valid YAML").at(text.origin).without_excerpt(),
                false => error.without_excerpt(),
            })?;
        let mut values = parsed.documents.into_iter().next().filter(|it| !it.is_null()).unwrap_or_else(Node::empty_map);
        if values.as_map().is_none() {
            return Err(Diagnostic::error("values must be a map").at(text.origin).without_excerpt());
        }
        if text.origin.is_secret() {
            self.sources().secrets().mark(&mut values);
        }
        Ok(values)
    }

    /// A file's text, decrypted if SOPS encrypted it. `None` if no key fits, which is noted.
    pub(crate) fn decrypted(&self, name: &str, text: &str) -> Result<Option<String>> {
        if !pkg_sops::is_encrypted(text) {
            return Ok(Some(text.to_owned()));
        }
        // A file could name any key service, so the `sops` program is never run.
        match pkg_sops::decrypt(name, text, &self.repository.settings().keys().with_program(None)) {
            Ok(decrypted) => {
                decrypted.secrets.iter().for_each(|secret| _ = self.sources().secrets().discover(secret));
                self.used.has_decrypted.set(true);
                Ok(Some(decrypted.text))
            }
            Err(error) if error.kind() == ErrorKind::MissingKey => {
                self.caveat(Diagnostic::warning(format!("no key at hand decrypts {name}")));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// A file of values. One that cannot be decrypted gives none.
    pub(crate) fn values_file(&self, name: String, text: &str) -> Result<pkg_render::Layer> {
        let text = self.decrypted(&name, text)?.unwrap_or_default();
        Ok(pkg_render::Layer::File { name, text, sensitivity: pkg_document::Sensitivity::NoExcerpt })
    }

    pub(crate) fn values_at(&self, place: &Place) -> Result<pkg_render::Layer> {
        self.values_file(place.name(), Source::decode(&place.name(), &place.read()?)?)
    }

    pub(crate) fn parse(&self, place: &Place) -> Result<Vec<Node>> {
        let source = self.sources().add_unquoted(place.name(), Source::decode(&place.name(), &place.read()?)?);
        Ok(yaml::parse(&source)?.documents)
    }

    /// The inputs of a render as the package's own tool does it. They have no evaluator for KCL, which can read files.
    pub(crate) fn inputs(&self, name: &str, namespace: &str) -> Inputs {
        let options = &self.repository.options;
        let target = Target {
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            kube_version: options.kube_version.as_deref().unwrap_or(DEFAULT_KUBE_VERSION).to_owned(),
            api_versions: [pkg_render::builtin_api_versions(), options.api_versions.clone()].concat(),
            revision: 1,
            is_upgrade: false,
        };
        let mut inputs =
            Inputs { target, raw: true, shows_secrets: true, are_layers_declared: true, ..Inputs::default() };
        inputs.chart.host = Some(Host::offline());
        inputs.chart.generated = self.used.generated.borrow().clone();
        inputs
    }

    pub(crate) fn render(&self, package: &Package, inputs: &Inputs) -> Result<Vec<Node>> {
        let rendered = pkg_render::render(self.sources(), package, inputs)?;
        self.used.findings.borrow_mut().extend(rendered.warnings);
        rendered.generated.into_iter().for_each(|generated| *self.used.generated.borrow_mut() = generated);
        Ok(pkg_resource::flatten_lists(rendered.documents.into_iter().filter(|document| !document.is_null())))
    }
}

/// What stands for an encrypted value begins with this.
const STAND_IN: &str = "encrypted-";
