//! Layers of data values and schemas, and the libraries that they are addressed to.

use std::cell::Cell;
use std::rc::Rc;

use pkg_document::{Diagnostic, Node};
use pkg_starlark::{Result, Value, fail};

use crate::tree::{Item, Tree};

pub(crate) const VALUES: &str = "data/values";
pub(crate) const SCHEMA: &str = "data/values-schema";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Schema,
    /// Values that merge as an overlay does.
    Overlay,
    /// Values whose maps merge, with any keys, and whose lists replace.
    Plain,
}

/// One document of values or of a schema.
#[derive(Clone)]
pub(crate) struct Layer {
    pub(crate) document: Item,
    pub(crate) role: Role,
    /// The libraries that it has yet to pass through, outermost first.
    route: Vec<Reference>,
    /// It applies after the values that code gives the library.
    pub(crate) after_library_module: bool,
    delivered: Rc<Cell<bool>>,
}

/// A library by its path, by an alias, or by both. What is left out is empty.
#[derive(Clone, Default)]
pub(crate) struct Reference {
    pub(crate) path: String,
    pub(crate) alias: String,
}

impl Layer {
    pub(crate) fn new(document: Item, role: Role) -> Self {
        Self { document, role, route: Vec::new(), after_library_module: false, delivered: Rc::default() }
    }

    /// None for an empty file.
    pub(crate) fn plain(node: &Node) -> Option<Self> {
        (!node.is_null()).then(|| Self::new(Item::of(Tree::Plain(node.clone())), Role::Plain))
    }

    /// The layers of a file whose documents are annotated as `role` requires.
    pub(crate) fn all(documents: Vec<Item>, role: Role) -> Result<Vec<Self>> {
        let name = if role == Role::Schema { SCHEMA } else { VALUES };
        let mut layers = Vec::new();
        for document in documents {
            match document.annotations.iter().filter(|annotation| annotation.name == name).count() {
                0 if document.value.is_empty() => {}
                1 => layers.push(Self::annotated(document, role)?),
                _ => {
                    let error = Diagnostic::error(format!("every document of this file must have one `#@{name}`"));
                    return Err(error.at(document.at).hint("values, schemas and templates go in files of their own"));
                }
            }
        }
        Ok(layers)
    }

    fn annotated(document: Item, role: Role) -> Result<Self> {
        let route = match document.annotation("library/ref") {
            Some(annotation) => annotation.read(|args| parse_route(args.exactly::<1>()?[0].as_str()?))?,
            None => Vec::new(),
        };
        let after_library_module = document.annotation(VALUES).map_or(Ok(false), |annotation| {
            annotation.read(|args| match args.keywords(["after_library_module"])? {
                [Some(_)] if route.is_empty() => fail("after_library_module needs a `#@library/ref`"),
                [flag] => flag.map_or(Ok(false), Value::as_bool),
            })
        })?;
        Ok(Self { route, after_library_module, ..Self::new(document, role) })
    }

    pub(crate) fn is_addressed(&self) -> bool {
        !self.route.is_empty()
    }

    /// The layer as `library` receives it, if it is meant for that library or for one inside it.
    pub(crate) fn deliver(&self, library: &Reference) -> Option<Self> {
        let Some((next, rest)) = self.route.split_first() else { return Some(self.clone()) };
        let path_fits = next.path == library.path || (next.path.is_empty() && !next.alias.is_empty());
        if !path_fits || (!next.alias.is_empty() && next.alias != library.alias) {
            return None;
        }
        self.delivered.set(true);
        Some(Self { route: rest.to_vec(), delivered: Rc::default(), ..self.clone() })
    }

    pub(crate) fn check_delivered(&self) -> Result<()> {
        let Some(next) = self.route.first().filter(|_| !self.delivered.get()) else { return Ok(()) };
        let alias = if next.alias.is_empty() { String::new() } else { format!("~{}", next.alias) };
        let message = format!("this document is for the library `@{}{alias}`, which nothing evaluates", next.path);
        Err(Diagnostic::error(message).at(self.document.at))
    }
}

fn parse_route(text: &str) -> Result<Vec<Reference>> {
    let invalid = || Diagnostic::error("expected `@path`, `@~alias` or `@path~alias`, one after another for nesting");
    let reference = |part: &str| match part.split_once('~') {
        Some((_, alias)) if alias.is_empty() || alias.contains('~') => Err(invalid()),
        Some((path, alias)) => Ok(Reference { path: path.to_owned(), alias: alias.to_owned() }),
        None => Ok(Reference { path: part.to_owned(), alias: String::new() }),
    };
    text.strip_prefix('@').ok_or_else(invalid)?.split('@').map(reference).collect()
}
