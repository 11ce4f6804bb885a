//! The kinds of value that ytt adds to Starlark: YAML fragments and structs.

use std::cell::{OnceCell, RefCell};

use pkg_document::Str;
use pkg_starlark::{Dict, Object, Result, Thread, Value};

use crate::convert::{Form, key_of, key_value, to_value};
use crate::tree::{Item, Shape, Tree};

/// A piece of YAML, as a function of a template returns it.
pub(crate) struct Fragment {
    /// `overlay.apply` changes its first argument in place.
    pub(crate) tree: RefCell<Tree>,
    /// How code gets its parts.
    pub(crate) form: Form,
}

impl Fragment {
    pub(crate) fn value(tree: Tree, form: Form) -> Value {
        Value::object(Self { tree: RefCell::new(tree), form })
    }

    fn part(&self, thread: &Thread, part: &Tree) -> Result<Value> {
        if self.form == Form::AsWritten && part.is_computed() {
            part.charge(thread, 0)?;
        }
        Ok(to_value(part, self.form))
    }
}

impl Object for Fragment {
    fn type_name(&self) -> &'static str {
        "yamlfragment"
    }

    fn repr(&self) -> String {
        let kind = match self.tree.borrow().shape() {
            Some(Shape::Map) => "*yamlmeta.Map",
            Some(Shape::List) => "*yamlmeta.Array",
            Some(Shape::Documents) => "*yamlmeta.DocumentSet",
            None => "<nil>",
        };
        format!("yamlfragment({kind})")
    }

    fn size(&self) -> Option<usize> {
        Some(self.tree.borrow().size())
    }

    fn get(&self, thread: &Thread, key: &Value) -> Result<Option<Value>> {
        let tree = self.tree.borrow();
        let found = match tree.shape() {
            Some(Shape::Map) => tree.get(&key_of(key)?.text),
            Some(_) => usize::try_from(key.as_int()?).ok().and_then(|index| tree.nth(index)),
            None => None,
        };
        found.map(|found| self.part(thread, &found)).transpose()
    }

    fn elements(&self, thread: &Thread) -> Result<Option<Vec<Value>>> {
        let tree = self.tree.borrow();
        let is_map = tree.shape() == Some(Shape::Map);
        let element = |item: &Item| if is_map { Ok(key_value(&item.key)) } else { self.part(thread, &item.value) };
        tree.items().iter().map(|item| thread.account(element(item)?)).collect::<Result<_>>().map(Some)
    }

    fn entries(&self, thread: &Thread) -> Result<Option<Vec<(Value, Value)>>> {
        let tree = self.tree.borrow();
        let entry = |item: &Item| Ok((key_value(&item.key), thread.account(self.part(thread, &item.value)?)?));
        tree.shape()
            .is_none_or(|shape| shape == Shape::Map)
            .then(|| tree.items().iter().map(entry).collect())
            .transpose()
    }

    fn has_identity(&self) -> bool {
        false
    }
}

/// Named fields: `data.values`, a module, or an object such as a parsed URL.
pub(crate) struct Struct {
    /// Only a `"struct"` is data that can be written as YAML.
    pub(crate) type_name: &'static str,
    fields: OnceCell<Dict>,
    /// The map that gives the fields when they are first wanted. Each file gets all values anew, and reads few.
    source: Tree,
}

impl Struct {
    pub(crate) const DATA: &str = "struct";
    pub(crate) const MODULE: &str = "module";

    pub(crate) fn value<K: Into<Value>>(
        type_name: &'static str,
        fields: impl IntoIterator<Item = (K, Value)>,
    ) -> Value {
        let fields: Dict = fields.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Value::object(Self { type_name, fields: fields.into(), source: Tree::default() })
    }

    pub(crate) fn of_map(source: Tree) -> Value {
        Value::object(Self { type_name: Self::DATA, fields: OnceCell::new(), source })
    }

    pub(crate) fn fields(&self) -> &Dict {
        let field = |item: &Item| (item.key.text.clone().into(), to_value(&item.value, Form::Structs));
        self.fields.get_or_init(|| self.source.items().iter().map(field).collect())
    }

    fn is_collection(&self) -> bool {
        self.type_name != Self::MODULE
    }
}

impl Object for Struct {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn repr(&self) -> String {
        if self.is_collection() { "struct(...)" } else { "<module>" }.into()
    }

    fn size(&self) -> Option<usize> {
        self.is_collection().then(|| self.fields().size())
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        self.fields().field(name)
    }

    fn attribute_names(&self) -> Vec<Str> {
        self.fields().keys().iter().filter_map(|key| key.as_str().ok().map(Str::from)).collect()
    }

    fn get(&self, thread: &Thread, key: &Value) -> Result<Option<Value>> {
        Ok(self.fields().field(key.as_str()?).inspect(|found| thread.sources().note_read(found.origin)))
    }

    fn elements(&self, _: &Thread) -> Result<Option<Vec<Value>>> {
        Ok(self.is_collection().then(|| self.fields().keys()))
    }

    fn entries(&self, thread: &Thread) -> Result<Option<Vec<(Value, Value)>>> {
        let entries = self.is_collection().then(|| self.fields().entries());
        entries.iter().flatten().for_each(|(_, value)| thread.sources().note_read(value.origin));
        Ok(entries)
    }
}
