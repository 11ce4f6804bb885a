//! `replacements`: copies a field of one object into fields of others.

use pkg_document::yaml::{Dialect, scalar};
use pkg_document::{Diagnostic, Node, Op, Origin, Step, Value};

use crate::context::Context;
use crate::directory::Directory;
use crate::field_path::{self, Setter};
use crate::field_spec::unexpected;
use crate::resource::{Gvk, Resource};
use crate::selector::{self, Selector};
use crate::set::{ResourceSet, ambiguous};
use crate::shape::{self, Shape, Strictness, given, is_on};
use crate::{Result, spelling, syntax};

const DEFAULT_PATH: &str = "metadata.name";

pub(crate) fn apply(cx: &Context, directory: &Directory, set: &mut ResourceSet, entries: &[Node]) -> Result<()> {
    for entry in entries {
        for replacement in read(cx, directory, entry)? {
            replace(cx, set, &replacement).map_err(|error| error.or_at(replacement.origin))?;
        }
    }
    Ok(())
}

/// The entry itself, or the replacements in the file that it names.
fn read(cx: &Context, directory: &Directory, entry: &Node) -> Result<Vec<Node>> {
    if given(&entry["path"]).is_none() {
        return Ok(vec![entry.clone()]);
    }
    if entry.get("source").is_some() || !entry["targets"].items().is_empty() {
        return Err(Diagnostic::error("a replacement cannot have both a `path` and its own fields").at(entry.origin));
    }
    let content = directory.settings(cx, &entry["path"])?;
    let list = if content.as_seq().is_some() { content } else { Node::from(vec![content]) };
    let list = shape::conform(cx, &list, Shape::List(&syntax::REPLACEMENT), Strictness::Loose)?;
    Ok(list.items().iter().map(|item| Node::new(item.value.clone(), item.origin.or(entry.origin))).collect())
}

fn replace(cx: &Context, set: &mut ResourceSet, replacement: &Node) -> Result<()> {
    let value = match (replacement.get("source"), replacement.get("sourceValue")) {
        (Some(source), None) => source_value(cx, set, source).map_err(|error| error.or_at(source.origin))?,
        (None, Some(value)) => value.clone(),
        _ => return Err(Diagnostic::error("a replacement needs exactly one of `source` and `sourceValue`")),
    };
    let targets = replacement["targets"].items();
    if targets.is_empty() {
        return Err(Diagnostic::error("a replacement needs `targets`"));
    }
    targets.iter().try_for_each(|target| copy(cx, set, &value, target).map_err(|error| error.or_at(target.origin)))
}

fn source_value(cx: &Context, set: &ResourceSet, source: &Node) -> Result<Node> {
    let resource = source_object(set, source)?;
    let path = given(&source["fieldPath"]).unwrap_or(DEFAULT_PATH);
    let has_content = |node: &&Node| {
        !node.is_null() && (spelling::is_scalar(node) || !node.items().is_empty() || node.fields().next().is_some())
    };
    let Some(value) = field_path::get(&resource.node, &field_path::parse(path)?).filter(has_content) else {
        return Err(Diagnostic::error(format!("{} has no `{path}` to copy", resource.id)));
    };
    let Some(delimiter) = given(&source["options"]["delimiter"]) else { return Ok(value.clone()) };
    if !spelling::is_scalar(value) {
        return Err(unexpected("a scalar to split at the `delimiter`", value));
    }
    let index = source["options"]["index"].as_i64().unwrap_or_default();
    let text = spelling::written(cx, value);
    match usize::try_from(index).ok().and_then(|index| text.split(delimiter).nth(index)) {
        Some(part) => Ok(Node::new(part, value.origin)),
        None => Err(Diagnostic::error(format!("`{path}` of {} has no part at index {index}", resource.id))),
    }
}

fn source_object<'a>(set: &'a ResourceSet, source: &Node) -> Result<&'a Resource> {
    let (gvk, name, namespace) = (Gvk::read(source), given(&source["name"]), given(&source["namespace"]));
    let mut found = name.map_or_else(|| set.iter().collect(), |name| set.named(name));
    found.retain(|(_, resource)| {
        resource.ids().any(|id| {
            gvk.admits(&id.gvk)
                && name.is_none_or(|name| id.name == name)
                && namespace.is_none_or(|namespace| id.namespace == namespace)
        })
    });
    let wanted = selector::describe(source);
    match found.as_slice() {
        [] => Err(Diagnostic::error(format!("the source {wanted} matches no object"))),
        [(_, only)] => Ok(*only),
        [(_, first), (_, second), ..] => {
            Err(ambiguous(format!("the source {wanted} matches several objects"), first, second))
        }
    }
}

fn copy(cx: &Context, set: &mut ResourceSet, value: &Node, target: &Node) -> Result<()> {
    let select = target.get("select").ok_or_else(|| Diagnostic::error("a target needs `select`"))?;
    let rejects = target["reject"].items().iter().map(Selector::read).collect::<Result<Vec<_>>>()?;
    let found = Selector::read(select)?.replacement_targets(set, &rejects);
    if found.is_empty() {
        let message = format!("the target {} matches no object, so nothing is replaced", selector::describe(select));
        cx.warn(Diagnostic::warning(message).at(select.origin));
    }
    let default = [Node::new(DEFAULT_PATH, target.origin)];
    let paths = Some(target["fieldPaths"].items()).filter(|paths| !paths.is_empty()).unwrap_or(&default);
    for path in paths {
        let steps = field_path::parse(path.text()).map_err(|error| error.at(path.origin))?;
        let write = Write { cx, value, options: &target["options"], path };
        let change = |field: &mut Node| write.to(field);
        let setter = Setter { cx, create: is_on(&target["options"]["create"]), at: path.origin, change: &change };
        for &at in &found {
            set.edit(cx, at, |resource| match setter.set(&mut resource.node, &steps) {
                Ok(0) => Err(Diagnostic::error(format!("there is no `{}` to replace", path.text()))
                    .at(path.origin)
                    .hint("correct the path, or set `options.create` to add the field")),
                Ok(_) => Ok(()),
                Err(error) => Err(error.label(path.origin, "while replacing this field")),
            })?;
        }
    }
    Ok(())
}

/// Writes a value into the fields at one path.
struct Write<'a> {
    cx: &'a Context<'a>,
    value: &'a Node,
    options: &'a Node,
    path: &'a Node,
}

impl Write<'_> {
    fn to(&self, field: &mut Node) -> Result<()> {
        self.cx.count_copy(self.value)?;
        let delimiter = given(&self.options["delimiter"]);
        let value = match (spelling::is_scalar(field), spelling::is_scalar(self.value)) {
            (false, _) if delimiter.is_some() => return Err(unexpected("a scalar to split at the `delimiter`", field)),
            (false, _) => self.value.value.clone(),
            (true, false) if field.is_null() => self.value.value.clone(),
            (true, is_scalar) => {
                if !is_scalar {
                    let warning = Diagnostic::warning("Kustomize writes a list or map into a scalar as nothing");
                    self.cx.warn(warning.at(self.path.origin));
                }
                let text = spelling::written(self.cx, self.value);
                self.typed_like(field, &delimiter.map_or_else(|| text.to_string(), |d| self.splice(field, &text, d)))?
            }
        };
        *field = Node::new(value, self.origin_over(field.origin));
        Ok(())
    }

    fn origin_over(&self, previous: Origin) -> Origin {
        let at = self.path.origin;
        let previous = if previous == at { Origin::NONE } else { previous };
        self.cx.sources.derive(Step { at, op: Op::Overlay, from: self.value.origin, previous })
    }

    /// The field's text with one part replaced. An index out of range adds a part at that end.
    fn splice(&self, field: &Node, text: &str, delimiter: &str) -> String {
        let old = spelling::written(self.cx, field);
        let mut parts: Vec<&str> = old.split(delimiter).collect();
        match usize::try_from(self.options["index"].as_i64().unwrap_or_default()) {
            Err(_) => parts.insert(0, text),
            Ok(index) if index < parts.len() => parts[index] = text,
            Ok(_) => parts.push(text),
        }
        parts.join(delimiter)
    }

    /// A field keeps its type. A new one takes the type that its text has in YAML, whatever the source's was.
    fn typed_like(&self, field: &Node, text: &str) -> Result<Value> {
        if field.as_str().is_some() || self.path.text().starts_with("metadata.annotations.") {
            return Ok(text.into());
        }
        let new = Node::from(scalar::resolve(text, Dialect::Kustomize));
        let fits = field.is_null()
            || new.type_name() == field.type_name()
            || matches!((&field.value, &new.value), (Value::Float(_), Value::Int(_)));
        if !fits {
            let message = format!("the field is of type {}, and the value is not", field.type_name());
            return Err(Diagnostic::error(message).at(field.origin).without_excerpt());
        }
        Ok(new.value)
    }
}
