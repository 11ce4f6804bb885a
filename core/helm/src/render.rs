//! From a chart and the user's values to documents.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread;

use foldhash::HashMap;
use pkg_document::{Budget, Diagnostic, Node, Source, Sources, discard, free_discarded, parse_in_parallel, yaml};
use pkg_gotemplate::{Buffer, Engine, File, Shape, Value};

use crate::dependencies::{self, Instance};
use crate::files::Files;
use crate::manifest::Reader;
use crate::values::Coalescer;
use crate::{Chart, Check, HelmVersion, Input, Made, Notes, Output, Result, context, manifest};

/// Checking a schema recurses. All of a stack counts against a cap on memory, used or not.
const READER_STACK: usize = 32 << 20;

/// How many bytes of output may wait for the reader before the templates wait for it in turn.
const MAX_UNREAD: usize = 8 << 20;

/// One template's output, on its way to the reader.
struct Printed {
    name: String,
    output: Buffer,
    /// If there is one, the next template does not run until it is dropped.
    _receipt: Option<mpsc::Sender<()>>,
}

pub fn render(sources: &Sources, chart: &Chart, input: &Input<'_>) -> Result<Output> {
    free_discarded();
    check_installable(chart)?;
    let given = if input.values.is_null() { Node::empty_map() } else { input.values.clone() };
    let mut coalescer = Coalescer { sources, version: input.version, warnings: Vec::new() };
    let root = dependencies::resolve(chart, input.defaults.as_ref(), &given, &mut coalescer)?;
    let values = coalescer.coalesce(&root, given, false)?;
    let mut warnings = coalescer.warnings;

    // A second thread checks the values, and then reads each template's output while this one runs the next.
    let (sender, outputs) = mpsc::channel::<Printed>();
    let (check, version, budget) = (input.check, input.version, Budget::current());
    let read = || {
        let mut reader = Reader::new(sources, version);
        check_values(&root, &values, check, &mut reader.warnings)?;
        let outcome = outputs.into_iter().try_for_each(|printed| reader.read(&printed.name, &printed.output));
        Ok(outcome.map(|()| reader))
    };
    let mut engine = Engine::new(sources, input.host, input.generated);
    let mut crds = Vec::new();
    let (notes, reader) = thread::scope(|scope| {
        let reading = thread::Builder::new()
            .name("read".into())
            .stack_size(READER_STACK)
            .spawn_scoped(scope, || budget.enter(read));
        let reading = reading.map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
        let crds_read = if input.with_crds { read_crds(sources, &root, &mut crds) } else { Ok(()) };
        let installed = if input.sees_crds { crds.as_slice() } else { &[] };
        let notes = run_templates(sources, &mut engine, &root, (&values, installed), input, sender);
        // As in Helm, wrong values are reported first, then a template that fails, then wrong output.
        let checked: Result<Result<Reader>> = reading.join().unwrap_or_else(|panic| resume_unwind(panic));
        let reader = checked?;
        Ok::<_, Diagnostic>((notes?, crds_read.and(reader)?))
    })?;
    engine.report_steps()?;
    let Reader { documents, lasting, warnings: more, .. } = reader;
    warnings.extend(more);
    lasting.into_iter().for_each(|taint| engine.keep(taint));
    let mut made = Vec::new();
    for (template, documents) in &documents {
        made.extend(documents.iter().map(|document| {
            let [namespace, name] = ["namespace", "name"].map(|key| document["metadata"][key].text().into());
            Made { kind: document["kind"].text().into(), namespace, name, template: template.into() }
        }));
    }
    let documents = manifest::sort(documents.into_values().flatten(), &mut warnings);
    let (generated, more) = engine.finish();
    warnings.extend(more);
    Ok(Output { documents, made, crds, notes, values, generated, warnings })
}

/// Sends each template's name and output, and gives the notes.
fn run_templates(
    sources: &Sources,
    engine: &mut Engine<'_>,
    root: &Instance<'_>,
    (values, crds): (&Node, &[Node]),
    input: &Input<'_>,
    outputs: mpsc::Sender<Printed>,
) -> Result<Option<Notes>> {
    let mut collector = Collector {
        release: context::release(&input.release),
        capabilities: context::capabilities(root.chart, input, crds)?,
        shape: Shape::Values(if input.version == HelmVersion::Three { "chartutil.Values" } else { "common.Values" }),
        templates: BTreeMap::new(),
    };
    let top = collector.collect(root, &root.name, &Value::from_node(values, input.from_set))?;
    // Helm's order decides which definition wins, and which template sees another's changes to the values.
    let mut templates: Vec<_> = collector.templates.into_iter().rev().collect();
    templates.sort_by_cached_key(|(name, _)| Reverse(name.matches('/').count()));

    add_templates(engine, sources, &templates)?;
    let (mut notes, mut unread) = (None, 0);
    for (name, template) in templates.into_iter().filter(|(name, _)| !is_partial(name)) {
        let about = [("Name", Value::from(name.as_str())), ("BasePath", template.base.as_str().into())];
        template.dot.dict()?.insert("Template", Value::map(about));
        let output = engine.render(&name, &template.dot)?;
        if output.text.trim_start().is_empty() {
            continue;
        }
        if !name.ends_with("NOTES.txt") {
            unread += output.text.len() + size_of_val(output.spans.as_slice());
            let (receipt, was_read) = (unread > MAX_UNREAD).then(mpsc::channel).unzip();
            // If the reader has stopped, it has an error of its own to report.
            _ = outputs.send(Printed { name, output, _receipt: receipt });
            if let Some(was_read) = was_read {
                _ = was_read.recv();
                unread = 0;
            }
        } else if name == format!("{}/templates/NOTES.txt", root.name) {
            notes = Some(Notes { masked: output.masked(pkg_document::HIDDEN), text: output.text });
        }
    }
    discard(top);
    Ok(notes)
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

fn check_values(
    instance: &Instance<'_>,
    values: &Node,
    check: Check<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<()> {
    warnings.extend(check(&instance.chart.files, values)?);
    instance.children.iter().try_for_each(|child| {
        check_values(child, &values[child.name.as_str()], check, warnings)
            .map_err(|error| error.context(format_args!("subchart `{}`", child.name)))
    })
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
        // The parent and the subchart see one map, and so each other's changes.
        let (values, mut subcharts) = (values.retyped(self.shape)?, Vec::new());
        for child in &instance.children {
            let inner = values.dict()?.get(&child.name).unwrap_or_default();
            let dot = self.collect(child, &format!("{prefix}/charts/{}", child.name), &inner)?;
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

/// A template's text, which [`Chart::parse_templates`] may have parsed already.
enum Text<'c> {
    Parsed(&'c File),
    Unparsed(Result<Source>),
}

impl Text<'_> {
    fn bytes_to_parse(&self) -> usize {
        if let Text::Unparsed(Ok(source)) = self { source.text().len() } else { 0 }
    }

    fn parse(&self) -> Result<File> {
        match self {
            Text::Parsed(file) => Ok(File::clone(file)),
            Text::Unparsed(source) => File::parse(source.as_ref().map_err(Clone::clone)?),
        }
    }
}

/// Copies of one library's file, which many subcharts hold, are parsed once.
fn add_templates<'t>(
    engine: &mut Engine<'_>,
    sources: &Sources,
    templates: &'t [(String, Template<'_>)],
) -> Result<()> {
    let (mut places, mut texts) = (HashMap::<(&str, &str, &[u8]), usize>::default(), Vec::new());
    let place = |template: &'t Template<'_>| {
        *places.entry((template.chart.name(), template.path, template.content)).or_insert_with(|| {
            texts.push(match template.chart.parsed.get(template.path) {
                Some(file) => Text::Parsed(file),
                None => Text::Unparsed(template.chart.files.source(sources, template.path)),
            });
            texts.len() - 1
        })
    };
    let places: Vec<usize> = templates.iter().map(|(_, template)| template).map(place).collect();
    let bytes = texts.iter().map(Text::bytes_to_parse).sum();
    let files = parse_in_parallel(&texts, bytes, Text::parse, || {});
    let files = files.into_iter().collect::<Result<Vec<File>>>()?;
    templates.iter().zip(places).for_each(|((name, _), place)| engine.add(name, &files[place]));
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
