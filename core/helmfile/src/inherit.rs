//! Merges a release with the templates that it inherits.

use std::collections::{HashMap, HashSet};

use pkg_document::{Budget, Diagnostic, NODE_BYTES, Node};

use crate::merge::{self, Lists};
use crate::reader::Reader;
use crate::{MAX_DEPTH, Result};

const EXCEPTIONS: [&str; 7] = ["labels", "values", "valuesTemplate", "set", "setString", "setTemplate", "secrets"];

pub(crate) struct Inheritance<'a> {
    reader: &'a Reader<'a>,
    helmfile: &'a Node,
    /// Each template with all that it inherits.
    resolved: HashMap<String, Node>,
    /// The templates that are being resolved, outermost first.
    chain: Vec<String>,
}

impl<'a> Inheritance<'a> {
    pub(crate) fn new(reader: &'a Reader<'a>, helmfile: &'a Node) -> Self {
        Self { reader, helmfile, resolved: HashMap::new(), chain: Vec::new() }
    }

    pub(crate) fn resolve(&mut self, release: &Node) -> Result<Node> {
        let own = release["inherit"].items();
        let mut listed: HashSet<&str> = own.iter().map(|entry| entry["template"].text()).collect();
        let defaults = self.helmfile["defaultInherit"].items().iter().filter(|name| listed.insert(name.text()));
        let defaults =
            defaults.map(|name| Node::new(pkg_document::Map::from_iter([("template", name.clone())]), name.origin));
        self.merged(release, &defaults.chain(own.iter().cloned()).collect::<Vec<_>>())
    }

    fn merged(&mut self, spec: &Node, entries: &[Node]) -> Result<Node> {
        let mut merged = Node::new(pkg_document::Map::new(), spec.origin);
        for entry in entries.iter().filter(|entry| !entry["template"].text().is_empty()) {
            let mut template = self.template(&entry["template"])?;
            for key in entry["except"].items() {
                if !EXCEPTIONS.contains(&key.text()) {
                    let error = Diagnostic::error(format!("`except` cannot name `{}`", key.text())).at(key.origin);
                    return Err(error.note(format!("it takes {}", EXCEPTIONS.join(", "))));
                }
                template.remove(key.text());
            }
            self.add(&mut merged, &template).map_err(|error| error.at(entry.origin))?;
        }
        self.add(&mut merged, spec).map_err(|error| error.at(spec.origin))?;
        merged.remove("inherit");
        Ok(merged)
    }

    fn add(&self, merged: &mut Node, upper: &Node) -> Result<()> {
        // Lists are appended, so they can double with each level.
        Budget::current().allocate(upper.fields().map(|(_, field)| field.items().len() * NODE_BYTES).sum())?;
        for (key, field) in upper.fields() {
            if field.as_bool() == Some(false) && merged[key].as_bool() == Some(true) {
                let message = format!("`{key}: false` does not replace the `true` that is inherited, as in helmfile");
                let warning =
                    Diagnostic::warning(message).at(field.origin).label(merged[key].origin, "this one counts");
                self.reader.warn(warning.hint("take the key out of the template"));
            }
        }
        merge::fields(merged, upper, Lists::Append);
        Ok(())
    }

    fn template(&mut self, reference: &Node) -> Result<Node> {
        let (name, templates) = (reference.text(), &self.helmfile["templates"]);
        if let Some(resolved) = self.resolved.get(name) {
            return Ok(resolved.clone());
        }
        let error = |message: String| Diagnostic::error(message).at(reference.origin);
        let Some(template) = templates.get(name) else {
            let error = error(format!("there is no release template `{name}`"));
            return Err(error.suggest(name, templates.fields().map(|(name, _)| name)));
        };
        if self.chain.iter().any(|outer| outer == name) {
            return Err(error(format!("release templates inherit in a cycle: {} -> {name}", self.chain.join(" -> "))));
        }
        if self.chain.len() >= MAX_DEPTH {
            return Err(error(format!("release templates inherit past the limit of {MAX_DEPTH} levels")));
        }
        self.chain.push(name.to_owned());
        let resolved = self.merged(template, template["inherit"].items())?;
        self.chain.pop();
        self.resolved.insert(name.to_owned(), resolved.clone());
        Ok(resolved)
    }
}
