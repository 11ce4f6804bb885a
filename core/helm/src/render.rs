//! From a chart and the user's values to documents.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_gotemplate::{Engine, File, Shape, Value};

use crate::dependencies::{self, Instance};
use crate::files::Files;
use crate::values::Coalescer;
use crate::{Chart, HelmVersion, Input, Output, Result, context, manifest, schema};

pub fn render(sources: &Sources, chart: &Chart, input: &Input<'_>) -> Result<Output> {
    check_installable(chart)?;
    let given = if input.values.is_null() { Node::empty_map() } else { input.values.clone() };
    let mut coalescer = Coalescer { sources, version: input.version, warnings: Vec::new() };
    let root = dependencies::resolve(chart, input.defaults.as_ref(), &given, &mut coalescer)?;
    let values = coalescer.coalesce(&root, given, false)?;
    let mut warnings = coalescer.warnings;
    schema::check(&root, &values, &mut warnings)?;

    let mut collector = Collector {
        release: context::release(&input.release),
        capabilities: context::capabilities(chart, input)?,
        shape: Shape::Values(if input.version == HelmVersion::Three { "chartutil.Values" } else { "common.Values" }),
        templates: BTreeMap::new(),
    };
    collector.collect(&root, &root.name, &Value::from_node(&values, input.from_set))?;
    // Helm's order decides which definition wins, and which template sees another's changes to the values.
    let mut templates: Vec<_> = collector.templates.into_iter().rev().collect();
    templates.sort_by_key(|(name, _)| Reverse(name.matches('/').count()));

    let mut engine = Engine::new(sources, input.host, input.generated);
    add_templates(&mut engine, sources, &templates)?;
    let (mut notes, mut rendered) = (None, BTreeMap::new());
    for (name, template) in templates.iter().filter(|(name, _)| !is_partial(name)) {
        let about = [("Name", Value::from(name.as_str())), ("BasePath", template.base.as_str().into())];
        template.dot.dict()?.insert("Template", Value::map(about));
        let output = engine.render(name, &template.dot)?;
        if !name.ends_with("NOTES.txt") {
            rendered.insert(name, manifest::read(sources, &output, input.version, &mut engine, &mut warnings)?);
        } else if *name == format!("{}/templates/NOTES.txt", root.name) {
            notes = Some(output.text).filter(|text| !text.trim().is_empty());
        }
    }
    let documents = manifest::sort(rendered.into_values().flatten(), &mut warnings);
    let mut crds = Vec::new();
    if input.with_crds {
        read_crds(sources, &root, &mut crds)?;
    }
    let (generated, more) = engine.finish();
    warnings.extend(more);
    Ok(Output { documents, crds, notes, values, generated, warnings })
}

fn check_installable(chart: &Chart) -> Result<()> {
    if chart.is_library() {
        return Err(Diagnostic::error("library charts are not installable").at(chart.metadata()["type"].origin));
    }
    match chart.missing_dependencies().next() {
        Some(missing) => {
            Err(Diagnostic::error(format!("the dependency `{}` is missing from charts/", missing.name))
                .at(missing.origin))
        }
        None => Ok(()),
    }
}

fn is_partial(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
}

struct Template<'c> {
    chart: &'c Chart,
    path: &'c str,
    content: &'c [u8],
    base: String,
    /// Shared by all of a chart's templates.
    dot: Value,
}

struct Collector<'c> {
    release: Value,
    capabilities: Value,
    shape: Shape,
    templates: BTreeMap<String, Template<'c>>,
}

impl<'c> Collector<'c> {
    /// Gathers the templates of a chart and its subcharts, and gives the chart's `.`.
    fn collect(&mut self, instance: &Instance<'c>, prefix: &str, values: &Value) -> Result<Value> {
        let chart = instance.chart;
        let (own, mut subcharts) = (values.dict()?.pairs(), Vec::new());
        let values = Value::shaped(self.shape, own);
        for child in &instance.children {
            let inner = values.dict()?.get(&child.name).unwrap_or_default();
            let dot = self.collect(child, &format!("{prefix}/charts/{}", child.name), &inner)?;
            // The parent and the subchart see one map, and so each other's changes.
            values.dict()?.insert(child.name.as_str(), dot.dict()?.get("Values").unwrap_or_default());
            subcharts.push((child.name.as_str(), dot));
        }
        let dot = Value::map([
            ("Chart", context::chart(instance, !prefix.contains('/'))),
            ("Files", Files::of(chart)),
            ("Release", self.release.clone()),
            ("Capabilities", self.capabilities.clone()),
            ("Values", values),
            ("Subcharts", Value::map(subcharts)),
        ]);
        for (path, content) in chart.files.iter() {
            if path.starts_with("templates/") && (!chart.is_library() || is_partial(path)) {
                let template = Template { chart, path, content, base: format!("{prefix}/templates"), dot: dot.clone() };
                self.templates.insert(format!("{prefix}/{path}"), template);
            }
        }
        Ok(dot)
    }
}

/// Copies of one library's file, which many subcharts hold, are parsed once.
fn add_templates(engine: &mut Engine<'_>, sources: &Sources, templates: &[(String, Template<'_>)]) -> Result<()> {
    let mut parsed: HashMap<(&str, &str, &[u8]), File> = HashMap::default();
    for (name, template) in templates {
        let file = match parsed.entry((template.chart.name(), template.path, template.content)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(File::parse(&template.chart.files.source(sources, template.path)?)?),
        };
        engine.add(name, file);
    }
    Ok(())
}

fn read_crds(sources: &Sources, instance: &Instance<'_>, crds: &mut Vec<Node>) -> Result<()> {
    let files = &instance.chart.files;
    for path in files.paths().filter(|path| path.starts_with("crds/")) {
        if [".yaml", ".yml", ".json"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending)) {
            crds.extend(yaml::parse(&files.source(sources, path)?)?.documents);
        }
    }
    instance.children.iter().try_for_each(|child| read_crds(sources, child, crds))
}
