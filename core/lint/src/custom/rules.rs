//! Evaluates a CRD's CEL rules, as the server does when an object is created.
//!
//! A rule that cannot be evaluated here is named in a warning: it is never taken to hold, nor to fail.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use cel::{Context, Env, ExecutionError, Program, Value, extensions};
use pkg_document::{Diagnostic, Node, Value as Data};
use pkg_resource::Segment;
use pkg_resource::is_quantity;

use super::{is_set, schema_of};
use crate::finding::{Rule, Site};
use crate::scalars::{is_integer, number};

const MAX_LENGTH: usize = 4096;

const MAX_STEPS: usize = 10_000_000;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    // Were one refused, a rule that calls its functions would be reported as not checked.
    _ = environment.add_extension(extensions::strings);
    _ = environment.add_extension(extensions::lists);
    Arc::new(environment)
});

#[derive(Default)]
pub(super) struct Rules {
    /// `None` for one that does not compile.
    programs: HashMap<String, Option<Program>>,
}

impl Rules {
    pub(super) fn check(&mut self, site: &mut Site<'_>, node: &Node, schema: &Node) {
        let rules = schema["x-kubernetes-validations"].items();
        if !rules.is_empty() && !node.is_null() {
            let subject = Subject::new(node, schema);
            for rule in rules {
                self.check_rule(site, node, &subject, rule);
            }
        }
        for (index, item) in node.items().iter().enumerate() {
            site.within(Segment::Index(index), |site| self.check(site, item, &schema["items"]));
        }
        for (key, value) in node.fields() {
            if let Some(of) = schema_of(schema, key) {
                site.within_key(key, |site| self.check(site, value, of));
            }
        }
    }

    fn check_rule(&mut self, site: &mut Site<'_>, node: &Node, subject: &Subject, rule: &Node) {
        let text = rule["rule"].text().trim();
        let (id, problem) = match self.holds(subject, text, is_set(rule, "optionalOldSelf")) {
            Ok(true) => return,
            Ok(false) => {
                let said = rule["message"].as_str().map_or_else(|| format!("`{text}`"), |it| it.trim().to_owned());
                (Rule::Cel, Diagnostic::error(format!("{} fails a rule of the CRD: {said}", site.subject())))
            }
            Err(why) => {
                let message = format!("{} is not checked against the rule `{text}`", site.subject());
                (Rule::Unchecked, Diagnostic::warning(message).note(why))
            }
        };
        site.report(id, problem.at(node.origin).label(rule["rule"].origin, "the rule is here"));
    }

    /// The error says why there is no answer. It quotes none of the evaluator's, which hold values.
    fn holds(&mut self, subject: &Subject, text: &str, on_create: bool) -> Result<bool, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("it is past the limit of {MAX_LENGTH} bytes"));
        }
        let program = self.programs.entry(text.to_owned()).or_insert_with(|| ENVIRONMENT.compile(text).ok());
        let program = program.as_ref().ok_or("pkg cannot read it")?;
        let references = program.references();
        if references.has_variable("oldSelf") {
            return if on_create { Err("it reads an optional `oldSelf`".into()) } else { Ok(true) };
        }
        if let Some(name) = subject.shape.typed_strings.iter().find(|name| text.contains(name.as_str())) {
            return Err(format!("`{name}` is a time, a duration or bytes, which pkg does not convert"));
        }
        if references.has_function("range")
            || pkg_plan::cel_steps(program.expression(), subject.shape.widest) > MAX_STEPS
        {
            return Err(format!("it may take more than {MAX_STEPS} steps"));
        }
        let mut context = Context::with_env(ENVIRONMENT.clone());
        _ = context.add_function("isIP", |text: Arc<String>| text.parse::<IpAddr>().is_ok());
        _ = context.add_function("isQuantity", |text: Arc<String>| is_quantity(&text));
        context.add_variable_from_value("self", subject.value.clone());
        match program.execute(&context) {
            Ok(Value::Bool(holds)) => Ok(holds),
            // The server refuses an object that makes a rule fail in this way.
            Err(ExecutionError::NoSuchKey(_)) => Ok(false),
            Err(ExecutionError::UndeclaredReference(name)) => Err(format!("pkg does not have `{name}`")),
            _ => Err("pkg cannot evaluate it".into()),
        }
    }
}

/// What a rule calls `self`.
struct Subject {
    value: Value,
    shape: Shape,
}

#[derive(Default)]
struct Shape {
    /// The most items of any list or map.
    widest: usize,
    /// The fields that hold strings which the server gives to a rule as another type.
    typed_strings: Vec<String>,
}

impl Subject {
    fn new(node: &Node, schema: &Node) -> Self {
        let mut shape = Shape::default();
        Self { value: shape.convert("self", node, schema), shape }
    }
}

impl Shape {
    fn convert(&mut self, name: &str, node: &Node, schema: &Node) -> Value {
        match &node.value {
            Data::Null => Value::Null,
            Data::Bool(value) => Value::Bool(*value),
            Data::Str(text) => {
                if matches!(schema["format"].text(), "date" | "date-time" | "duration" | "byte") {
                    self.typed_strings.push(name.to_owned());
                }
                Value::from(text.as_str())
            }
            Data::Seq(items) => {
                self.widest = self.widest.max(items.len());
                Value::List(Arc::new(items.iter().map(|item| self.convert(name, item, &schema["items"])).collect()))
            }
            Data::Map(_) => self.convert_map(name, node, schema),
            _ if is_integer(node) && schema["type"].text() != "number" => {
                Value::Int(node.as_i64().unwrap_or_else(|| number(node).unwrap_or_default() as i64))
            }
            _ => Value::Float(number(node).unwrap_or_default()),
        }
    }

    fn convert_map(&mut self, name: &str, node: &Node, schema: &Node) -> Value {
        let mut map: HashMap<String, Value> = HashMap::new();
        for (key, child) in node.fields() {
            match schema["properties"].get(key) {
                Some(of) => {
                    let escaped = escape(key);
                    let value = self.convert(escaped.trim_matches('_'), child, of);
                    // A reserved word may be written either way.
                    map.insert(key.to_owned(), value.clone());
                    map.insert(escaped, value);
                }
                None => _ = map.insert(key.to_owned(), self.convert(name, child, &schema["additionalProperties"])),
            }
        }
        self.widest = self.widest.max(map.len());
        Value::from(map)
    }
}

/// A property's name as a rule spells it.
fn escape(name: &str) -> String {
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop package \
        namespace return var void while";
    if RESERVED.split(' ').any(|word| word == name) {
        return format!("__{name}__");
    }
    name.replace("__", "__underscores__").replace('.', "__dot__").replace('-', "__dash__").replace('/', "__slash__")
}
