//! Data values schemas: a document whose values are defaults, and whose types follow from those.

mod check;
mod describe;
mod validate;

use indexmap::IndexMap;
use pkg_document::{Diagnostic, Node, Origin, Str, Value as Data};
use pkg_starlark::{Kind, Result, Thread, Value, fail};

pub(crate) use self::describe::describe;
use self::validate::Validation;
pub(crate) use self::validate::validate;
use crate::convert::{place, single};
use crate::tree::{Item, Key, Shape, Tree};

pub(crate) struct Type {
    kind: TypeKind,
    nullable: bool,
    pub(crate) default: Tree,
    /// The key that it is declared under, and where.
    key: Key,
    at: Origin,
    description: String,
    validation: Option<Validation>,
}

enum TypeKind {
    Any,
    /// By the name that [`Tree::type_name`] gives.
    Scalar(&'static str),
    Map(IndexMap<Str, Type>),
    List(Box<Type>),
}

fn invalid(problem: impl std::fmt::Display, at: Origin) -> Diagnostic {
    Diagnostic::error(format!("invalid schema: {problem}")).at(at)
}

impl Type {
    pub(crate) fn of_document(thread: &Thread, document: &Item) -> Result<Self> {
        if let Some(deprecated) = document.annotation("schema/deprecated") {
            return Err(invalid("a whole document cannot be deprecated, only its keys", deprecated.at));
        }
        Self::of(thread, document)
    }

    fn of(thread: &Thread, item: &Item) -> Result<Self> {
        let nullable =
            item.annotation("schema/nullable").map(|found| found.read(|args| args.keywords([]))).transpose()?;
        let kind = if is_any(item)? { TypeKind::Any } else { TypeKind::infer(thread, item)? };
        let origin = item.value.origin();
        let default = match &kind {
            _ if nullable.is_some() => Tree::Plain(Node::new(Data::Null, origin)),
            TypeKind::Map(fields) => Tree::new(Shape::Map, fields.values().map(Self::default_entry).collect(), origin),
            TypeKind::List(_) => Tree::new(Shape::List, Vec::new(), origin),
            TypeKind::Any | TypeKind::Scalar(_) => item.value.clone(),
        };
        let mut this = Self {
            kind,
            nullable: nullable.is_some(),
            default,
            key: item.key.clone(),
            at: item.at,
            description: description(item)?,
            validation: item.annotation("schema/validation").map(|found| Validation::of(thread, found)).transpose()?,
        };
        if let Some(annotation) = item.annotation("schema/default") {
            this.default = annotation.read(|args| this.instance(thread, &args.exactly::<1>()?[0], annotation.at))?;
        }
        if let Some(annotation) = item.annotation("schema/examples") {
            annotation.read(|args| {
                args.keywords([])?;
                this.check_examples(thread, &args.positional, annotation.at)
            })?;
        }
        Ok(this)
    }

    fn default_entry(&self) -> Item {
        Item { key: self.key.clone(), at: self.at, value: self.default.clone(), annotations: Vec::new() }
    }

    /// A value of this type that an annotation gives, with defaults for what it leaves out.
    fn instance(&self, thread: &Thread, value: &Value, at: Origin) -> Result<Tree> {
        let mut tree = single(place(thread, value, at, 0)?)?;
        self.check(thread, &mut tree)?;
        Ok(tree)
    }

    fn check_examples(&self, thread: &Thread, examples: &[Value], at: Origin) -> Result<()> {
        const FORM: &str = "expected one or more tuples of a description and a value";
        for example in examples {
            let Kind::Tuple(pair) = &example.kind else { return fail(FORM) };
            let [description, value] = &pair.items()[..] else { return fail(FORM) };
            description.as_str()?;
            self.instance(thread, value, at)?;
        }
        if examples.is_empty() { fail(FORM) } else { Ok(()) }
    }

    fn name(&self) -> String {
        let name = match &self.kind {
            TypeKind::Any => return "any".to_owned(),
            TypeKind::Scalar(name) => name,
            TypeKind::Map(_) => "map",
            TypeKind::List(_) => "list",
        };
        if self.nullable { format!("{name} or null") } else { name.to_owned() }
    }
}

impl TypeKind {
    fn infer(thread: &Thread, item: &Item) -> Result<Self> {
        match (item.value.shape(), &item.value.items()[..]) {
            (None, _) if item.value.is_null() => Err(invalid("null does not say what type a value has", item.at)
                .hint("give an example value, with `#@schema/nullable` above it to make the default null")
                .hint("to allow any value, use `#@schema/type any=True`")),
            (None, _) => Ok(Self::Scalar(item.value.type_name())),
            (Some(Shape::Map), fields) => {
                let field = |field: &Item| Ok((field.key.text.clone(), Type::of(thread, field)?));
                Ok(Self::Map(fields.iter().map(field).collect::<Result<_>>()?))
            }
            (_, [only]) => match only.annotation("schema/default") {
                Some(default) => {
                    Err(invalid("a list's item has no default", default.at).hint("annotate the list's key"))
                }
                None => Ok(Self::List(Box::new(Type::of(thread, only)?))),
            },
            (_, items) => Err(invalid(format!("a list must have exactly 1 item, not {}", items.len()), item.at).hint(
                "that item gives the type of the items; the default is empty, unless `#@schema/default` sets it",
            )),
        }
    }
}

fn is_any(item: &Item) -> Result<bool> {
    let Some(annotation) = item.annotation("schema/type") else { return Ok(false) };
    let is_any =
        annotation.read(|args| args.keywords(["any"])?[0].map_or(fail("expected any=True"), Value::as_bool))?;
    let constrains = |name: &str| matches!(name, "schema/type" | "schema/nullable" | "schema/default");
    match item.value.find_annotation(&constrains).filter(|_| is_any) {
        Some(inner) => Err(invalid(format!("@{} inside a value of any type", inner.name), inner.at)),
        None => Ok(is_any),
    }
}

fn description(item: &Item) -> Result<String> {
    let text =
        |name: &str| item.annotation(name).map(|found| found.read(|args| args.exactly::<1>()?[0].as_str())).transpose();
    let description = text("schema/desc")?.or(text("schema/title")?).unwrap_or_default();
    Ok(match text("schema/deprecated")? {
        Some(notice) => format!("{description} (deprecated: {notice})").trim_start().to_owned(),
        None => description.to_owned(),
    })
}

/// The path of a map's entry.
fn child_path(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

/// One error for several problems: the first in full, and a line for each of the next.
fn first_of(thread: &Thread, problems: Vec<Diagnostic>) -> Result<()> {
    const MOST_LISTED: usize = 20;
    let (count, mut problems) = (problems.len(), problems.into_iter());
    let Some(mut error) = problems.next() else { return Ok(()) };
    for other in problems.take(MOST_LISTED) {
        let place = thread.sources().locate(other.origin()).map(|location| format!(" ({location})"));
        error =
            error.note(format!("also: {}{}", other.to_string().replace("\nhint: ", "; "), place.unwrap_or_default()));
    }
    Err(if count > MOST_LISTED + 1 { error.note(format!("and {} more", count - MOST_LISTED - 1)) } else { error })
}
