//! Runs the templates in a release's own fields, and applies what the helmfile sets for all its releases.

use std::cell::OnceCell;

use pkg_document::{Diagnostic, Node};
use pkg_gotemplate::helmfile::{self, value_of};
use pkg_gotemplate::{Shape, Value};

use crate::merge::{self, either};
use crate::reader::Reader;
use crate::state::State;
use crate::template::{Renderer, record};
use crate::text::{self, Output};
use crate::{Result, schema};

/// How often the fields are rendered, each time with the last result as `.Release`.
const MAX_ROUNDS: usize = 6;

/// The fields that templates can read through `.Release`, besides `labels`.
const IDENTITY: [&str; 4] = ["name", "namespace", "chart", "version"];

/// Each template that gives a boolean, and the field that it sets.
const FLAG_TEMPLATES: [(&str, &str); 4] = [
    ("installedTemplate", "installed"),
    ("waitTemplate", "wait"),
    ("verifyTemplate", "verify"),
    ("conditionTemplate", "condition"),
];

/// A helmfile, as the templates of its releases see it.
pub(crate) struct Scope {
    pub(crate) state: State,
    /// Its place among the helmfiles of the run.
    pub(crate) order: usize,
    pub(crate) values: Node,
    /// `.Environment` and `.Values`, which are converted once for all releases.
    converted: OnceCell<(Value, Value)>,
}

impl Scope {
    pub(crate) fn new(state: State, order: usize) -> Self {
        Self { values: state.environment.merged(), state, order, converted: OnceCell::new() }
    }

    /// The `.` of a release's templates. `values` stands in for the environment's.
    pub(crate) fn template_data(&self, release: &Node, values: Option<&Node>) -> Value {
        let (environment, shared) =
            self.converted.get_or_init(|| (self.state.environment.to_value(), value_of(&self.values)));
        let values = values.map_or_else(|| shared.clone(), value_of);
        let fields = [
            ("Environment", environment.clone()),
            ("Release", release_value(release, "ChartVersion")),
            ("Values", values.clone()),
            ("StateValues", values),
            ("KubeContext", text_value(&self.state.spec["kubeContext"])),
            ("Namespace", text_value(&self.state.spec["namespace"])),
            ("Chart", text_value(&self.state.spec["chart"])),
        ];
        record("state.releaseTemplateData", fields)
    }

    pub(crate) fn condition_holds(&self, condition: &Node) -> Result<bool> {
        let text = condition.text();
        if condition.as_bool() == Some(false) || text.eq_ignore_ascii_case("false") {
            return Ok(false);
        }
        if text.is_empty() || text.eq_ignore_ascii_case("true") {
            return Ok(true);
        }
        let mut keys = text.split('.');
        if keys.next_back() != Some("enabled") {
            return Err(Diagnostic::error("a `condition` must end in `.enabled`").at(condition.origin));
        }
        let mut values = &self.values;
        for key in keys {
            if values[key].as_map().is_none() {
                let error = Diagnostic::error(format!("the environment's values have no map `{key}` for `{text}`"));
                return Err(error.at(condition.origin).suggest(key, values.fields().map(|(name, _)| name)));
            }
            values = &values[key];
        }
        Ok(values["enabled"].as_bool() == Some(true))
    }
}

/// A field that is not set is the empty string.
fn text_value(node: &Node) -> Value {
    if node.is_null() { "".into() } else { value_of(node) }
}

/// What templates see as `.Release`. Hooks have another name than the rest for the chart's version.
pub(crate) fn release_value(release: &Node, version_field: &'static str) -> Value {
    let labels = release["labels"].fields().map(|(key, label)| (key, text_value(label)));
    let fields = [
        ("Name", text_value(&release["name"])),
        ("Namespace", text_value(&release["namespace"])),
        ("Labels", Value::shaped(Shape::Strings, labels)),
        ("Chart", text_value(&release["chart"])),
        (version_field, text_value(&release["version"])),
        ("KubeContext", text_value(&release["kubeContext"])),
    ];
    record("state.releaseTemplateDataRelease", fields)
}

pub(crate) fn release(reader: &Reader, scope: &Scope, mut spec: Node) -> Result<Node> {
    let helmfile = &scope.state.spec;
    spec.set(&["kubeContext"], either(&spec["kubeContext"], &helmfile["helmDefaults"]["kubeContext"]).clone());
    spec.set(&["chart"], either(&spec["chart"], &spec["directory"]).clone());
    for (key, label) in helmfile["commonLabels"].fields() {
        spec.set(&["labels", key], label.clone());
    }
    let mut spec = render_until_settled(&Renderer { reader, directory: &scope.state.directory }, scope, &spec)?;
    for (template, key) in FLAG_TEMPLATES {
        if let Some(result) = spec.remove(template) {
            let flag = if result.text().trim().is_empty() { Some(false) } else { schema::flag(&result) };
            let error = || Diagnostic::error(format!("`{template}` must give true or false")).at(result.origin);
            spec.set(&[key], Node::new(flag.ok_or_else(error)?, result.origin));
        }
    }
    for key in ["name", "chart"] {
        if spec[key].text().is_empty() {
            return Err(Diagnostic::error(format!("the release has no `{key}`")).at(spec.origin));
        }
    }
    for key in ["kubeContext", "namespace"] {
        spec.set(&[key], either(&helmfile[key], &spec[key]).clone());
    }
    let chart = spec["chart"].text().rsplit('/').next().unwrap_or_default().to_owned();
    for (key, label) in
        [("name", spec["name"].text().to_owned()), ("namespace", spec["namespace"].text().to_owned()), ("chart", chart)]
    {
        spec.set(&["labels", key], label);
    }
    spec.set(&["chart"], either(&helmfile["chart"], &spec["chart"]).clone());
    Ok(spec)
}

fn render_until_settled(renderer: &Renderer, scope: &Scope, spec: &Node) -> Result<Node> {
    let mut previous = spec.clone();
    for _ in 0..MAX_ROUNDS {
        let next = render(renderer, spec, &scope.template_data(&previous, None))?;
        if IDENTITY.iter().chain(&["labels"]).all(|key| next[*key] == previous[*key]) {
            return Ok(next);
        }
        previous = next;
    }
    let error = Diagnostic::error("the templates in the release's fields refer to each other without end");
    Err(error.at(spec.origin).hint("look for a field, such as `name`, whose template reads that same field"))
}

fn render(renderer: &Renderer, spec: &Node, data: &Value) -> Result<Node> {
    let mut result = spec.clone();
    for key in IDENTITY {
        if let Some(field) = result.get_mut(key) {
            let rendered = renderer.field(field, data)?;
            *field = Node::new(rendered.text().trim(), rendered.origin);
        }
    }
    let mut templated = result.remove("valuesTemplate").unwrap_or_default();
    for entry in templated.as_seq_mut().into_iter().flatten().filter(|entry| entry.as_map().is_some()) {
        *entry = render_map(renderer, entry, data)?;
    }
    result.set(&["values"], merge::concat(&templated, &spec["values"]));

    let mut settings = result.remove("setTemplate").unwrap_or_default();
    for setting in settings.as_seq_mut().into_iter().flatten().filter_map(Node::as_map_mut) {
        setting.iter_mut().try_for_each(|(_, field)| render_strings(renderer, field, data))?;
    }
    result.set(&["set"], merge::concat(&settings, &spec["set"]));

    for key in ["values", "secrets", "needs", "postRendererArgs"].into_iter().chain(FLAG_TEMPLATES.map(|it| it.0)) {
        result.get_mut(key).map_or(Ok(()), |field| render_strings(renderer, field, data))?;
    }
    for (_, label) in result.get_mut("labels").and_then(Node::as_map_mut).into_iter().flat_map(|map| map.iter_mut()) {
        *label = renderer.field(label, data)?;
    }
    Ok(result)
}

/// Renders a string, or the strings of a list.
fn render_strings(renderer: &Renderer, node: &mut Node, data: &Value) -> Result<()> {
    for item in node.as_seq_mut().into_iter().flatten() {
        *item = renderer.field(item, data)?;
    }
    *node = renderer.field(node, data)?;
    Ok(())
}

/// helmfile writes the map as YAML, runs that text as one template, and reads the result.
fn render_map(renderer: &Renderer, map: &Node, data: &Value) -> Result<Node> {
    let template = helmfile::to_yaml(map).map_err(|error| error.at(map.origin))?;
    if !template.contains("{{") {
        return Ok(map.clone());
    }
    let buffer = renderer.text(&template, map, data)?;
    let documents =
        Output { sources: renderer.reader.sources, buffer: &buffer, origin: map.origin }.parse(|_| Ok(()))?;
    let mut rendered = documents
        .into_iter()
        .next()
        .filter(|it| it.as_map().is_some())
        .ok_or_else(|| Diagnostic::error("this entry of `valuesTemplate` does not give a map").at(map.origin))?;
    text::copy_origins(&mut rendered, map);
    // A secret below a key that is itself a template has moved to another path.
    let secrets = text::secrets_in([map]);
    text::mark_secret(renderer.reader.sources, &mut rendered, &|scalar| secrets.contains(&text::scalar_text(scalar)));
    Ok(rendered)
}
