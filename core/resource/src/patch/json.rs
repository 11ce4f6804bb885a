//! JSON Patch (RFC 6902). Its errors name paths, never values.

use pkg_document::yaml::MAX_DEPTH;
use pkg_document::{Diagnostic, Node, Op, Origin, Sources, Value};

/// How many nodes one patch may write. A few copies of copies would otherwise fill any memory.
const MAX_NODES: usize = 1_000_000;

const OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonPatchRules {
    /// The RFC's rules; besides, an operation may have no unknown member.
    Strict,
    /// Kustomize's: `replace` also adds a key, an absent key tests as null, an absent `value` is null, and a negative
    /// index counts from the end.
    Kustomize,
}

/// Applies a list of operations. After an error `object` is as it was.
pub fn json_patch(
    sources: &Sources,
    object: &mut Node,
    operations: &Node,
    rules: JsonPatchRules,
) -> Result<(), Diagnostic> {
    let Some(operations) = operations.as_seq() else {
        let message = format!("a JSON patch is a list of operations, not a {}", operations.type_name());
        return Err(Diagnostic::error(message).at(operations.origin).without_excerpt());
    };
    let mut patcher = Patcher { sources, root: object.clone(), lenient: rules == JsonPatchRules::Kustomize, nodes: 0 };
    for operation in operations {
        patcher.apply(operation).map_err(|error| error.or_at(operation.origin).without_excerpt())?;
    }
    *object = patcher.root;
    Ok(())
}

/// A JSON pointer, as written and as steps.
struct Pointer<'a> {
    text: &'a str,
    steps: Vec<String>,
    origin: Origin,
}

impl<'a> Pointer<'a> {
    fn of(operation: &'a Node, member: &str) -> Result<Self, Diagnostic> {
        let origin = operation[member].origin;
        let Some(text) = operation[member].as_str() else {
            return Err(Diagnostic::error(format!("this operation needs a string as its `{member}`")).at(origin));
        };
        if !text.is_empty() && !text.starts_with('/') {
            let error = Diagnostic::error(format!("the path `{text}` must start with `/`")).at(origin);
            return Err(error.hint("write it as in `/spec/containers/0/image`, with `~1` for a `/` within a key"));
        }
        let steps = text.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        Ok(Self { text, steps, origin })
    }

    fn missing(&self, step: &str, parent: &Node) -> Diagnostic {
        let why = match &parent.value {
            Value::Map(_) => format!("there is no key `{step}`"),
            Value::Seq(items) => format!("`{step}` is no index in a list of {}", items.len()),
            _ => format!("`{step}` is looked for in a {}", parent.type_name()),
        };
        Diagnostic::error(format!("the path `{}` does not exist: {why}", self.text))
            .at(self.origin)
            .suggest(step, parent.fields().map(|(key, _)| key))
    }
}

struct Patcher<'a> {
    sources: &'a Sources,
    root: Node,
    lenient: bool,
    nodes: usize,
}

impl Patcher<'_> {
    fn apply(&mut self, operation: &Node) -> Result<(), Diagnostic> {
        let name = operation["op"].text();
        if !OPERATIONS.contains(&name) {
            let error = Diagnostic::error(format!("`op` must be one of {}", OPERATIONS.join(", ")));
            return Err(error.at(operation["op"].origin).suggest(name, OPERATIONS));
        }
        let members = ["op", "path", "from", "value"];
        if let Some((key, node)) = operation.fields().find(|(key, _)| !self.lenient && !members.contains(key)) {
            let error = Diagnostic::error(format!("unknown key `{key}` in an operation"));
            return Err(error.at(node.origin).suggest(key, members));
        }
        let path = Pointer::of(operation, "path")?;
        match name {
            "add" | "replace" => {
                let value = self.value(operation)?;
                self.write(&path, value, name == "replace")
            }
            "remove" => self.remove(&path).map(drop),
            "test" => self.test(&path, &self.value(operation)?),
            _ => self.transfer(&Pointer::of(operation, "from")?, &path, name == "move"),
        }
    }

    fn value(&self, operation: &Node) -> Result<Node, Diagnostic> {
        match operation.get("value") {
            Some(value) => Ok(value.clone()),
            None if self.lenient => Ok(Node::new(Value::Null, operation.origin)),
            None => Err(Diagnostic::error("this operation needs a `value`")),
        }
    }

    fn test(&mut self, path: &Pointer<'_>, expected: &Node) -> Result<(), Diagnostic> {
        let absent_passes = self.lenient && expected.is_null();
        match self.find(path, &path.steps) {
            Ok(found) if same(found, expected) => Ok(()),
            Ok(found) => Err(Diagnostic::error(format!("the test of `{}` failed", path.text))
                .at(expected.origin)
                .label(found.origin, "another value is set here")),
            Err(_) if absent_passes => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn transfer(&mut self, from: &Pointer<'_>, to: &Pointer<'_>, moves: bool) -> Result<(), Diagnostic> {
        if moves && to.steps.len() > from.steps.len() && to.steps.starts_with(&from.steps) {
            return Err(Diagnostic::error(format!("`{}` cannot be moved into itself", from.text)).at(to.origin));
        }
        let mut node = if moves { self.remove(from)? } else { self.find(from, &from.steps)?.clone() };
        node.origin = self.sources.replaced(from.origin, Op::Overlay, node.origin);
        self.write(to, node, false)
    }

    fn find(&mut self, path: &Pointer<'_>, steps: &[String]) -> Result<&mut Node, Diagnostic> {
        let lenient = self.lenient;
        let mut node = &mut self.root;
        for step in steps {
            let at = index(step, node.items().len(), lenient);
            if at.is_none() && node.get(step).is_none() {
                return Err(path.missing(step, node));
            }
            let child = match at {
                Some(at) => node.as_seq_mut().and_then(|items| items.get_mut(at)),
                None => node.get_mut(step),
            };
            node = child.expect("the child was just seen");
        }
        Ok(node)
    }

    fn remove(&mut self, path: &Pointer<'_>) -> Result<Node, Diagnostic> {
        let Some((last, steps)) = path.steps.split_last() else {
            return Err(Diagnostic::error("a JSON patch cannot remove the whole object").at(path.origin));
        };
        let lenient = self.lenient;
        let parent = self.find(path, steps)?;
        let removed = match index(last, parent.items().len(), lenient) {
            Some(at) => parent.as_seq_mut().map(|items| items.remove(at)),
            None => parent.remove(last),
        };
        removed.ok_or_else(|| path.missing(last, parent))
    }

    fn write(&mut self, path: &Pointer<'_>, node: Node, replaces: bool) -> Result<(), Diagnostic> {
        self.measure(&node, path.steps.len())?;
        let (sources, lenient) = (self.sources, self.lenient);
        let put = |slot: &mut Node, node: Node| {
            *slot = Node { origin: sources.replaced(node.origin, Op::Overlay, slot.origin), value: node.value };
        };
        let Some((last, steps)) = path.steps.split_last() else {
            put(&mut self.root, node);
            return Ok(());
        };
        let parent = self.find(path, steps)?;
        if let Some(items) = parent.as_seq_mut() {
            let end = items.len();
            let at =
                if last == "-" && !replaces { Some(end) } else { index(last, end + usize::from(!replaces), lenient) };
            match at {
                Some(at) if replaces => put(&mut items[at], node),
                Some(at) => items.insert(at, node),
                None => return Err(path.missing(last, parent)),
            }
        } else if let Some(slot) = parent.get_mut(last) {
            put(slot, node);
        } else if let Some(map) = parent.as_map_mut().filter(|_| lenient || !replaces) {
            map.insert(last.as_str(), node);
        } else {
            return Err(path.missing(last, parent));
        }
        Ok(())
    }

    fn measure(&mut self, node: &Node, depth: usize) -> Result<(), Diagnostic> {
        self.nodes += 1 + node.text().len() / 64;
        if self.nodes > MAX_NODES {
            return Err(Diagnostic::error(format!("this patch writes past the limit of {MAX_NODES} nodes")));
        }
        if depth > MAX_DEPTH {
            return Err(Diagnostic::error(format!("this patch nests past the limit of {MAX_DEPTH} levels")));
        }
        let mut children = node.items().iter().chain(node.fields().map(|(_, child)| child));
        children.try_for_each(|child| self.measure(child, depth + 1))
    }
}

/// The index below `length` that a step names.
fn index(step: &str, length: usize, lenient: bool) -> Option<usize> {
    let at: usize = match step.strip_prefix('-') {
        Some(back) if lenient => length.checked_sub(back.parse().ok()?)?,
        _ => step.parse().ok()?,
    };
    (at < length && (lenient || at.to_string() == step)).then_some(at)
}

/// Equality as the RFC has it, where `1` is `1.0`.
fn same(a: &Node, b: &Node) -> bool {
    match (&a.value, &b.value) {
        (Value::Int(whole), Value::Float(float)) | (Value::Float(float), Value::Int(whole)) => *whole as f64 == *float,
        (Value::Seq(a), Value::Seq(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same(a, b)),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
