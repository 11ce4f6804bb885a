//! Checks values against a schema's types, and fills in the defaults that they leave out.

use pkg_document::{Diagnostic, ErrorKind};
use pkg_starlark::{Result, Thread};

use super::{Type, TypeKind, child_path, first_of};
use crate::tree::{Shape, Tree};

impl Type {
    pub(crate) fn check(&self, thread: &Thread, value: &mut Tree) -> Result<()> {
        let mut problems = Vec::new();
        self.visit(thread, value, &self.key.text, &mut problems)?;
        first_of(thread, problems)
    }

    fn visit(&self, thread: &Thread, value: &mut Tree, path: &str, problems: &mut Vec<Diagnostic>) -> Result<()> {
        thread.spend(1)?;
        match (&self.kind, value.shape()) {
            (TypeKind::Any, _) => {}
            _ if self.nullable && value.is_null() => {}
            (TypeKind::Scalar(name), _) if *name == value.type_name() => {}
            (TypeKind::Scalar("float"), _) if value.type_name() == "integer" => {}
            (TypeKind::List(item_type), Some(Shape::List)) => {
                for (index, item) in value.open().iter_mut().enumerate() {
                    item_type.visit(thread, &mut item.value, &format!("{path}[{index}]"), problems)?;
                }
            }
            (TypeKind::Map(fields), Some(Shape::Map)) => {
                let (entries, mut given) = (value.open(), vec![false; fields.len()]);
                for entry in entries.iter_mut() {
                    let path = child_path(path, &entry.key.text);
                    if let Some((index, _, field)) = fields.get_full(&entry.key.text) {
                        given[index] = true;
                        field.visit(thread, &mut entry.value, &path, problems)?;
                    } else {
                        let error =
                            Diagnostic::error(format!("unknown value `{path}`: the schema does not declare it"))
                                .of_kind(ErrorKind::UnknownValue);
                        problems.push(error.at(entry.at).without_excerpt().suggest(&entry.key.text, fields.keys()));
                    }
                }
                for (field, _) in fields.values().zip(given).filter(|(_, given)| !given) {
                    field.default.charge(thread, 0)?;
                    entries.push(field.default_entry());
                }
            }
            _ => problems.push(self.wrong_type(value, path)),
        }
        Ok(())
    }

    fn wrong_type(&self, value: &Tree, path: &str) -> Diagnostic {
        let subject = if path.is_empty() { "the document of values".to_owned() } else { format!("`{path}`") };
        let message = format!("{subject} has the wrong type: found {}, expected {}", value.type_name(), self.name());
        let error = Diagnostic::error(message).at(value.origin()).without_excerpt().label(self.at, "declared here");
        match self.kind {
            TypeKind::Scalar("string") if value.shape().is_none() && !value.is_null() => error.hint("quote the value"),
            _ => error,
        }
    }
}
