//! Pipes the template steps of an App, and warns where kapp-controller's way loses something.

use std::collections::HashMap;

use pkg_document::{Diagnostic, FileSet, Node, Sensitivity, Severity, yaml};
use pkg_resource::{ObjectId, Schemas, flatten_lists};

use super::directory::{in_order, joined, select};
use super::{Attached, Helm, Inline, Recipe, Step, Ytt, kbld, values};
use crate::package::is_yaml;
use crate::source::{self, Job, Output};
use crate::{Generated, Inputs, Kind, Layer, OverlayEffect, Package, Target, merge_layers, overlay};

/// The path that stands for the output of the step before.
const PIPE: &str = "-";

struct Pipe<'a> {
    job: &'a Job<'a>,
    inputs: &'a Inputs,
    fetched: &'a [FileSet],
    /// The output of the step before, if there was one.
    piped: Option<Vec<Node>>,
    /// What the first step that takes values settled on. The user's values go to that step alone.
    values: Option<Node>,
    generated: Option<Generated>,
    attached: Attached,
    warnings: Vec<Diagnostic>,
}

pub(super) fn run(job: &Job<'_>, recipe: &Recipe) -> Result<(Output, Attached), Diagnostic> {
    let (inputs, attached, warnings) = (job.inputs, Attached::default(), Vec::new());
    let mut pipe =
        Pipe { job, inputs, fetched: &recipe.fetched, piped: None, values: None, generated: None, attached, warnings };
    for (index, step) in recipe.steps.iter().enumerate() {
        let documents = match step {
            Step::Ytt(step) => pipe.ytt(step),
            Step::Kbld { paths } => pipe.kbld(paths),
            Step::Helm(step) => pipe.helm(step),
        };
        let documents =
            documents.and_then(|documents| crate::validate::Size::default().add(&documents).map(|()| documents));
        pipe.piped = Some(flatten_lists(documents.map_err(|error| error.context(format!("template[{index}]")))?));
    }
    let Pipe { piped, values, generated, attached, warnings, .. } = pipe;
    let documents = piped.ok_or_else(|| {
        Diagnostic::error("the App has no template step").hint("to deploy the files as they are, add `- ytt: {}`")
    })?;
    if values.is_none() && !inputs.values.is_empty() {
        return Err(Diagnostic::error("values were given, but the App has no ytt or helmTemplate step to take them"));
    }
    Ok((
        Output { documents, values: values.unwrap_or_else(Node::empty_map), generated, warnings, ..Output::default() },
        attached,
    ))
}

/// The files of the first step that takes values.
pub(super) fn first_input(recipe: &Recipe) -> Option<FileSet> {
    let paths = recipe.steps.iter().find_map(|step| match step {
        Step::Ytt(step) => Some(step.paths.as_slice()),
        Step::Helm(step) => Some(std::slice::from_ref(&step.path)),
        Step::Kbld { .. } => None,
    })?;
    let sets: Vec<FileSet> = paths.iter().filter_map(|path| select(&recipe.fetched, path).ok()).flatten().collect();
    (!sets.is_empty()).then(|| joined(&sets))
}

impl Pipe<'_> {
    /// What a step reads. Without paths, that is the output of the step before, or else all that was fetched.
    fn paths<'p>(&mut self, tool: &str, paths: &'p [String]) -> Result<Vec<&'p str>, Diagnostic> {
        if paths.is_empty() {
            return Ok(vec![if self.piped.is_some() { PIPE } else { "." }]);
        }
        match (paths.iter().any(|path| path == PIPE), self.piped.is_some()) {
            (true, false) => return Err(Diagnostic::error("`paths` lists `-`, but there is no step before this one")),
            (false, true) => {
                let warning = Diagnostic::warning(format!("the {tool} step drops the output of the step before it"));
                self.warnings.push(warning.hint("list `-` in its `paths`"));
            }
            _ => {}
        }
        Ok(paths.iter().map(String::as_str).collect())
    }

    fn layers(&mut self, entries: &[super::Values]) -> Result<Vec<Layer>, Diagnostic> {
        values::layers(entries, self.fetched, self.job.target, &mut self.warnings)
    }

    /// Each file's values, which are also kept to be hidden in diffs.
    fn read(&mut self, layers: &[Layer]) -> Result<Vec<Node>, Diagnostic> {
        let read = |layer: &Layer| merge_layers(self.job.sources, std::slice::from_ref(layer));
        let nodes = layers.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        self.attached.values.extend(nodes.iter().cloned());
        Ok(nodes)
    }

    fn ytt(&mut self, step: &Ytt) -> Result<Vec<Node>, Diagnostic> {
        let mut sets = Vec::new();
        for path in self.paths("ytt", &step.paths)? {
            if path == PIPE {
                // It may hold values from Secrets.
                let mut piped = FileSet::with_sensitivity("", Sensitivity::NoExcerpt);
                piped.insert("stdin.yml", yaml::emit_all(self.piped.iter().flatten()).into_bytes());
                sets.push(piped);
            } else {
                sets.extend(select(self.fetched, path)?);
            }
        }
        let layers = self.layers(&step.values)?;
        let values = self.read(&layers)?;
        let (job, is_first) = (self.job, self.values.is_none());
        let render = |without: Option<usize>| {
            let inline = step.inline.iter().enumerate().filter(|(index, _)| Some(*index) != without);
            let sets = [sets.clone(), in_order(inline.map(|(_, inline)| &inline.files))].concat();
            source::ytt::render_step(job, &sets, &values, is_first, step.ignore_unknown_comments)
        };
        self.warnings.extend(inline_file_warnings(&step.inline, &sets));
        let output = render(None)?;
        let mut documents = flatten_lists(output.documents);
        for (index, inline) in step.inline.iter().enumerate() {
            if let Some(name) = &inline.overlay {
                // Where the rest cannot be rendered without the Secret, there is no telling what it changes.
                // That is a render of its own, which is freed before the next.
                let without = pkg_document::Budget::new()
                    .enter(|| render(Some(index)))
                    .ok()
                    .map(|output| flatten_lists(output.documents));
                self.record_effect(name, without.as_deref(), &documents);
            }
        }
        keep_origins(&mut documents, self.piped.as_deref().unwrap_or_default());
        self.warnings.extend(output.warnings);
        self.values.get_or_insert(output.values);
        Ok(documents)
    }

    fn record_effect(&mut self, name: &str, without: Option<&[Node]>, with: &[Node]) {
        let mut schemas = Schemas::new();
        schemas.add_crds(&self.inputs.crds);
        schemas.add_crds(with);
        let mut changes = Vec::new();
        match without.map(|without| overlay::review(without, with, &schemas, &self.job.target.namespace)) {
            Some(Ok(found)) if found.is_empty() => {
                self.warnings.push(Diagnostic::warning(format!("the overlay Secret `{name}` changes nothing")));
            }
            Some(Ok(found)) => changes = found,
            Some(Err(doubled)) => {
                self.warnings.push(doubled.context(format!("overlay {name}")).with_severity(Severity::Warning));
            }
            None => {}
        }
        self.attached.effects.push(OverlayEffect { overlay: name.to_owned(), changes });
    }

    fn kbld(&mut self, paths: &[String]) -> Result<Vec<Node>, Diagnostic> {
        let mut documents = Vec::new();
        for path in self.paths("kbld", paths)? {
            if path == PIPE {
                documents.extend(self.piped.iter().flatten().cloned());
                continue;
            }
            for files in select(self.fetched, path)? {
                for path in files.paths().filter(|path| is_yaml(path) || path.ends_with(".json")) {
                    let parsed = yaml::parse(&files.source(self.job.sources, path)?)?;
                    self.warnings.extend(parsed.warnings);
                    documents.extend(parsed.documents);
                }
            }
        }
        kbld::run(documents, &mut self.warnings)
    }

    fn helm(&mut self, step: &Helm) -> Result<Vec<Node>, Diagnostic> {
        if self.piped.is_some() {
            self.warnings.push(Diagnostic::warning("the helmTemplate step drops the output of the step before it"));
        }
        let chart = Package::open(self.job.sources, joined(&select(self.fetched, &step.path)?))?;
        if chart.kind() != Kind::Helm {
            let error = Diagnostic::error("the helmTemplate step finds no chart");
            return Err(error.hint("set its `path` to the directory that holds Chart.yaml"));
        }
        let mut values = self.layers(&step.values)?;
        self.read(&values)?;
        let is_first = self.values.is_none();
        values.extend(self.inputs.values.iter().filter(|_| is_first).cloned());
        let own = self.job.target;
        // `helm template` renders a first install, whatever is in the cluster.
        let target = Target {
            name: step.name.clone().unwrap_or_else(|| own.name.clone()),
            namespace: step.namespace.clone().unwrap_or_else(|| own.namespace.clone()),
            kube_version: step.kube_version.clone().unwrap_or_else(|| own.kube_version.clone()),
            api_versions: step.api_versions.clone().unwrap_or_else(|| own.api_versions.clone()),
            revision: 1,
            ..Target::default()
        };
        let old_defaults = self.inputs.old_defaults.clone().filter(|_| is_first);
        let mut inputs =
            Inputs { target, values, old_defaults, overlays: Vec::new(), raw: true, ..self.inputs.clone() };
        inputs.chart.include_crds = true;
        let rendered = crate::render(self.job.sources, &chart, &inputs)?;
        self.warnings.extend(rendered.warnings);
        self.values.get_or_insert(rendered.values);
        if let Some(generated) = rendered.generated {
            self.generated.get_or_insert_default().extend(generated);
        }
        let mut documents = rendered.documents;
        self.warnings.extend(unhook(&mut documents));
        Ok(documents)
    }
}

/// kapp knows nothing of Helm's hooks, and deploys them as it does any object.
fn unhook(documents: &mut [Node]) -> Vec<Diagnostic> {
    let unhook_one = |document: &mut Node| {
        document.get_path_mut(&["metadata", "annotations"])?.remove("helm.sh/hook")?;
        let warning =
            Diagnostic::warning(format!("the hook {} is deployed as an ordinary object", ObjectId::of(document)));
        Some(warning.note("a helmTemplate step runs no hooks; `pkg install` of the chart does"))
    };
    documents.iter_mut().filter_map(unhook_one).collect()
}

/// Warns of the inline files that are replaced, ignored or reordered because they all share one directory.
fn inline_file_warnings(inline: &[Inline], others: &[FileSet]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let mut owners: HashMap<&str, &FileSet> = HashMap::new();
    let all = || others.iter().chain(inline.iter().map(|inline| &inline.files)).flat_map(FileSet::iter);
    for files in inline.iter().map(|inline| &inline.files) {
        for path in files.paths() {
            if let Some(lost) = owners.insert(path, files) {
                let message = format!("{} replaces {}, which is not applied", files.display(path), lost.display(path));
                warnings
                    .push(Diagnostic::warning(message).hint("all keys share one directory; give each its own name"));
            }
            let is_read = || {
                let calls = [format!("(\"{path}\""), format!("/{path}\"")];
                let mut texts = all().filter_map(|(_, content)| str::from_utf8(content).ok());
                texts.any(|text| calls.iter().any(|call| text.contains(call)))
            };
            if !is_yaml(path) && !path.ends_with(".star") && !is_read() {
                let warning = Diagnostic::warning(format!("{} is not applied", files.display(path)));
                warnings.push(warning.hint("ytt takes a key for an overlay only if its name ends in .yaml or .yml"));
            }
        }
    }
    let overlays = inline.iter().filter(|inline| inline.overlay.is_some()).map(|inline| &inline.files);
    let attached: Vec<(&str, &FileSet)> =
        overlays.flat_map(|files| files.paths().filter(|path| is_yaml(path)).map(move |path| (path, files))).collect();
    if let Some([(later, its), (sooner, other)]) = attached.windows(2).find(|pair| pair[0].0 > pair[1].0) {
        let message = format!("{} runs before {}", other.display(sooner), its.display(later));
        warnings
            .push(Diagnostic::warning(message).note("overlays run in the order of their keys, not of their Secrets"));
    }
    warnings
}

/// Gives what passed through a step unchanged the origins that it had, which tell its template and its secrecy.
fn keep_origins(documents: &mut [Node], before: &[Node]) {
    fn keep(new: &mut Node, old: &Node) {
        if *new == *old {
            *new = old.clone();
            return;
        }
        for (key, child) in new.as_map_mut().into_iter().flat_map(|map| map.iter_mut()) {
            old.get(key).into_iter().for_each(|old| keep(child, old));
        }
        for (index, child) in new.as_seq_mut().into_iter().flatten().enumerate() {
            let named = child.get("name").and_then(|name| old.items().iter().find(|old| old["name"] == *name));
            named.or(old.items().get(index)).into_iter().for_each(|old| keep(child, old));
        }
    }
    let before: HashMap<ObjectId, &Node> = before.iter().map(|old| (ObjectId::of(old), old)).collect();
    for document in documents {
        if let Some(old) = before.get(&ObjectId::of(document)) {
            keep(document, old);
            document.origin = old.origin;
        }
    }
}
