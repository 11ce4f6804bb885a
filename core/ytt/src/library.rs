//! Evaluates a directory of templates: first its schema, then its values, then its templates, then its overlays.

use std::collections::BTreeMap;
use std::rc::Rc;

use pkg_document::{Diagnostic, Node, Op, Source};
use pkg_starlark::{Members, Result, Thread};

use crate::Options;
use crate::loader::{Context, Environment};
use crate::overlay::{self, Patcher};
use crate::schema::{self, Type};
use crate::tree::{Item, Tree};
use crate::values::{Layer, Reference, Role, SCHEMA, VALUES};
use crate::workspace::{File, Language, Workspace};

/// The root directory, or a private library as `library.get` gives it.
#[derive(Clone)]
pub(crate) struct Library {
    pub(crate) workspace: Rc<Workspace>,
    pub(crate) directory: String,
    /// None for the root.
    pub(crate) reference: Option<Reference>,
    pub(crate) options: Options,
    pub(crate) validates: bool,
    /// What comes before, and what after, the layers in its own files.
    pub(crate) defaults: Vec<Layer>,
    pub(crate) layers: Vec<Layer>,
}

/// A library's final values.
pub(crate) struct ResolvedValues {
    pub(crate) schema: Option<Type>,
    pub(crate) values: Item,
    forwarded: Vec<Layer>,
}

pub(crate) struct Rendered {
    pub(crate) documents: Vec<Item>,
    /// The path of each loadable file, with its public names.
    pub(crate) exports: Vec<(String, Members)>,
}

impl Library {
    pub(crate) fn root(workspace: Rc<Workspace>, options: Options) -> Self {
        let (directory, defaults, layers) = Default::default();
        Self { workspace, directory, reference: None, options, validates: true, defaults, layers }
    }

    pub(crate) fn context(&self, values: Tree, forwarded: Vec<Layer>) -> Context {
        let environment = Environment {
            workspace: self.workspace.clone(),
            options: self.options,
            validates: self.validates,
            values,
            forwarded,
        };
        Context::new(environment, &self.directory)
    }

    /// Files of values and schemas see an empty `data.values`.
    fn bare_context(&self) -> Context {
        self.context(Tree::Plain(Node::empty_map()), Vec::new())
    }

    pub(crate) fn add_values_file(&mut self, thread: &Thread, source: &Source) -> Result<()> {
        let template = self.workspace.compile(source, Language::Yaml)?;
        let role = if template.has_documents_with(SCHEMA) { Role::Schema } else { Role::Overlay };
        self.layers.extend(Layer::all(self.bare_context().run(thread, template)?.documents, role)?);
        Ok(())
    }

    /// What a file holds, if that is not templates.
    fn role(&self, thread: &Thread, file: &File) -> Result<Option<Role>> {
        if file.language() != Some(Language::Yaml) || file.is_module() {
            return Ok(None);
        }
        let template = self.workspace.template(thread, file)?;
        let roles = [(SCHEMA, Role::Schema), (VALUES, Role::Overlay)];
        Ok(roles.into_iter().find(|role| template.has_documents_with(role.0)).map(|role| role.1))
    }

    /// Every layer of values and schema, lowest first.
    fn all_layers(&self, thread: &Thread) -> Result<Vec<Layer>> {
        self.workspace.prepare(thread, &self.directory);
        let mut layers = self.defaults.clone();
        let context = self.bare_context();
        for file in self.workspace.list(&self.directory) {
            if let Some(role) = self.role(thread, file)? {
                layers.extend(Layer::all(context.run_file(thread, file)?.documents, role)?);
            }
        }
        let Some(reference) = &self.reference else { return Ok([layers, self.layers.clone()].concat()) };
        let mut given: Vec<Layer> = self.layers.iter().filter_map(|layer| layer.deliver(reference)).collect();
        given.sort_by_key(|layer| layer.after_library_module);
        Ok([layers, given].concat())
    }

    pub(crate) fn resolve_values(&self, thread: &Thread) -> Result<ResolvedValues> {
        let (forwarded, own): (Vec<_>, Vec<_>) = self.all_layers(thread)?.into_iter().partition(Layer::is_addressed);
        let (schemas, layers): (Vec<_>, Vec<_>) = own.into_iter().partition(|layer| layer.role == Role::Schema);
        let patcher = Patcher::new(thread, Op::Override, false);
        let mut definition = None;
        schemas.iter().try_for_each(|layer| patcher.layer(&mut definition, layer))?;
        let schema = definition.map(|document| Type::of_document(thread, &document)).transpose()?;
        let mut values = schema.as_ref().map(|schema| Item::of(schema.default.clone()));
        for layer in &layers {
            patcher.layer(&mut values, layer)?;
            if let (Some(schema), Some(values)) = (&schema, &mut values) {
                schema.check(thread, &mut values.value)?;
            }
        }
        let values = values.unwrap_or_else(|| Item::of(Tree::Plain(Node::empty_map())));
        if self.validates {
            schema::validate(thread, schema.as_ref(), &values)?;
        }
        Ok(ResolvedValues { schema, values, forwarded })
    }

    pub(crate) fn evaluate(&self, thread: &Thread, resolved: &ResolvedValues) -> Result<Rendered> {
        let context = self.context(resolved.values.value.clone(), resolved.forwarded.clone());
        let (mut outputs, mut exports) = (BTreeMap::new(), Vec::new());
        // Output is in the order of paths, but a directory's own files run first: packages put their checks there.
        let mut files: Vec<_> = self.workspace.list(&self.directory).enumerate().collect();
        files.sort_by_key(|(_, file)| file.directory());
        for (position, file) in files {
            match file.language() {
                _ if file.is_module() => {
                    exports
                        .push((file.path[self.directory.len()..].to_owned(), context.run_file(thread, file)?.exports));
                }
                Some(Language::Yaml) if self.role(thread, file)?.is_none() => {
                    outputs.insert(position, context.run_file(thread, file)?.documents);
                }
                Some(Language::Text) if file.content.windows(2).any(|pair| pair == b"(@") => {
                    context.run_file(thread, file)?;
                    let name = self.workspace.display(file);
                    self.workspace.warn(Diagnostic::warning(format!("{name}: a text template's output is not used")));
                }
                _ => {}
            }
        }
        resolved.forwarded.iter().try_for_each(Layer::check_delivered)?;
        Ok(Rendered { documents: self.apply_overlays(thread, outputs.into_values().flatten().collect())?, exports })
    }

    fn apply_overlays(&self, thread: &Thread, documents: Vec<Item>) -> Result<Vec<Item>> {
        let (overlays, mut documents): (Vec<_>, Vec<_>) = documents.into_iter().partition(overlay::has_match);
        documents.retain(|document| !document.value.is_empty());
        // A library's documents may be overlays for whoever evaluates it.
        if self.reference.is_none() && self.workspace.strict {
            documents.iter().filter_map(overlay::stray_annotation).for_each(|stray| self.workspace.warn(stray));
        }
        let patcher = Patcher::new(thread, Op::Overlay, self.workspace.strict);
        let mut names = overlay::NameIndex::default();
        for overlay in &overlays {
            patcher.documents(&mut documents, &mut names, overlay)?;
        }
        if !overlays.is_empty() && self.reference.is_some() {
            documents.iter_mut().for_each(overlay::strip);
        }
        Ok(documents)
    }
}
