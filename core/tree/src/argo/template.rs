//! Fills an ApplicationSet's parameters into its templates.

use pkg_document::{Budget, Map, Node};
use pkg_gotemplate::helmfile::value_of;
use pkg_gotemplate::{Engine, Generated};
use pkg_worker::Host;

use crate::Result;
use crate::fields::scalar_text;
use crate::job::Job;

#[derive(Clone, Copy)]
pub(super) struct Templates<'a> {
    pub(super) job: &'a Job<'a>,
    /// Whether they are Go's. Otherwise `{{name}}` is replaced, and parameters are flat, with dots in their names.
    pub(super) is_go: bool,
}

impl Templates<'_> {
    /// Fills each string, and each key.
    pub(super) fn fill(self, template: &Node, parameters: &Node) -> Result<Node> {
        let mut filled = template.clone();
        if let Some(text) = template.as_str().filter(|text| text.contains("{{")) {
            filled =
                Node::new(self.text(text, parameters).map_err(|error| error.or_at(template.origin))?, template.origin);
        } else if let Some(items) = filled.as_seq_mut() {
            *items = items.iter().map(|item| self.fill(item, parameters)).collect::<Result<_>>()?;
        } else if let Some(map) = filled.as_map_mut() {
            let fields =
                template.fields().map(|(key, value)| Ok((self.text(key, parameters)?, self.fill(value, parameters)?)));
            *map = fields.collect::<Result<Vec<_>>>()?.into_iter().collect::<Map>();
        }
        Ok(filled)
    }

    fn text(self, text: &str, parameters: &Node) -> Result<String> {
        if !text.contains("{{") {
            return Ok(text.to_owned());
        }
        // In a matrix, what one generator has filled in is a parameter of the next, so a text can grow at each level.
        let budget = Budget::current();
        if self.is_go {
            let (host, generated) = (Host::offline(), Generated::default());
            let mut engine = Engine::new(self.job.sources(), &*host, &generated);
            let output = engine.render_text(&text.into(), &value_of(parameters))?;
            budget.allocate(output.text.len())?;
            return engine.report_steps().map(|()| output.text);
        }
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, (name, after))) =
            rest.split_once("{{").and_then(|(before, tag)| Some((before, tag.split_once("}}")?)))
        {
            let value = parameters.get(name.trim()).map_or_else(|| format!("{{{{{name}}}}}"), scalar_text);
            budget.allocate(value.len())?;
            out += before;
            out += &value;
            rest = after;
        }
        Ok(out + rest)
    }

    /// The parameters in the form that these templates take.
    pub(super) fn shape(self, parameters: Node) -> Node {
        if self.is_go { parameters } else { flatten(&parameters) }
    }
}

/// Each scalar as a string, under its path.
pub(super) fn flatten(node: &Node) -> Node {
    fn add(flat: &mut Node, path: &str, node: &Node) {
        let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        node.fields().for_each(|(key, child)| add(flat, &below(key), child));
        node.items().iter().enumerate().for_each(|(index, item)| add(flat, &below(&index.to_string()), item));
        if node.as_map().is_none() && node.as_seq().is_none() {
            flat.set(&[path], Node::new(scalar_text(node), node.origin));
        }
    }
    let mut flat = Node::empty_map();
    add(&mut flat, "", node);
    flat
}
