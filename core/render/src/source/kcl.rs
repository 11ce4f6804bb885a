//! Prepares a KCL module for its makers' evaluator, and reads what that gives back. Running it is the caller's part.

use std::cmp::Reverse;

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Diagnostic, FileSet, Node, Origin, Sources};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Job, Output};

/// KCL's own file of settings. Options go there, because anyone on the machine can read a command line.
const SETTINGS: &str = "kcl.yaml";
/// The option that describes the release.
const RELEASE: &str = "pkg.release";
/// Shorter values occur in a message by chance.
const SHORTEST_HIDDEN: usize = 6;
/// How many further messages of the evaluator's a diagnostic carries.
const LINES_SHOWN: usize = 20;

/// Evaluates KCL.
pub trait Kcl: Send + Sync {
    /// Runs the module with `settings` as its `kcl.yaml`. An error means that it could not be run to its end.
    fn evaluate(&self, module: &FileSet, settings: &str) -> Result<Evaluation, Diagnostic>;
}

#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    /// The result as YAML, unless the module failed.
    pub yaml: Option<String>,
    /// What the evaluator printed, with paths relative to the module.
    pub log: String,
}

pub(super) fn render(job: &Job<'_>, files: &FileSet) -> Result<Output, Diagnostic> {
    let place = if files.label().is_empty() { "." } else { files.label() };
    let Some(kcl) = &job.inputs.kcl else {
        return Err(Diagnostic::error(format!("{place} is a KCL module, and there is no evaluator for it here")));
    };
    if job.values.is_computed() {
        return Err(Diagnostic::error(format!("{place} is a KCL module, which cannot take a `#@data/values` file"))
            .hint("write the values as plain YAML"));
    }
    let Evaluation { yaml: result, log } = kcl.evaluate(files, &yaml::emit(&settings(job, files)?))?;
    let log = hide_values(without_colours(&log), &job.values.user);
    let Some(result) = result else { return Err(failure(job.sources, files, &log)) };

    note_reads(job, files);
    // The evaluator does not say which line made a field.
    let origin = job.sources.add(format!("{place}/"), "").at(0);
    let mut output = Output { values: job.values.merged.clone(), ..Output::default() };
    for document in yaml::parse_with(&result, Dialect::Kubernetes, |_| origin)?.documents {
        unwrap(document, &mut output)?;
    }
    if !log.trim().is_empty() {
        output.warnings.push(with_lines(Diagnostic::warning(format!("the KCL module {place} printed:")), &log));
    }
    Ok(output)
}

/// The module's own settings, with each top-level value as an option above its own.
fn settings(job: &Job<'_>, files: &FileSet) -> Result<Node, Diagnostic> {
    let own = files.contains(SETTINGS).then(|| yaml::parse_one(&files.source(job.sources, SETTINGS)?)).transpose()?;
    let own = own.unwrap_or_default();
    let target = job.target;
    let release = json!({"name": target.name, "namespace": target.namespace, "kubeVersion": target.kube_version});
    let release = Node::from(release);
    let given = &job.values.merged;
    let kept = own["kcl_options"].items().iter().map(|option| (option["key"].text(), &option["value"]));
    let options = kept.filter(|(key, _)| given.get(key).is_none()).chain(given.fields()).chain([(RELEASE, &release)]);
    let option = |(key, value): (&str, &Node)| {
        let mut option = Node::empty_map();
        option.set(&["key"], key);
        option.set(&["value"], value.clone());
        option
    };
    // Null withdraws an option, so that the module's own default applies.
    let options: Vec<Node> = options.filter(|(_, value)| !value.is_null()).map(option).collect();

    let mut settings = Node::empty_map();
    for (key, value) in own["kcl_cli_configs"].fields().filter(|(key, _)| !matches!(*key, "output" | "format")) {
        settings.set(&["kcl_cli_configs", key], value.clone());
    }
    settings.set(&["kcl_options"], options);
    Ok(settings)
}

/// An option counts as read, with all that it holds, if the module has its name in quotes.
fn note_reads(job: &Job<'_>, files: &FileSet) {
    let code = files.iter().filter(|(path, _)| path.ends_with(".k"));
    let code: Vec<&str> = code.filter_map(|(_, bytes)| str::from_utf8(bytes).ok()).collect();
    let is_named = |key: &str| code.iter().any(|text| text.split(['"', '\'']).any(|piece| piece == key));
    let mut pending: Vec<&Node> = job.values.merged.fields().filter(|(key, _)| is_named(key)).map(|it| it.1).collect();
    while let Some(node) = pending.pop() {
        job.sources.note_read(node.origin);
        pending.extend(node.items().iter().chain(node.fields().map(|(_, child)| child)));
    }
}

/// A document is one object, a list of them, or variables of which `items` is such a list.
fn unwrap(document: Node, output: &mut Output) -> Result<(), Diagnostic> {
    let is_object = |node: &Node| node.get("apiVersion").is_some() && node.get("kind").is_some();
    if is_object(&document) {
        output.documents.push(document);
    } else if let Some(items) = document.as_seq().or(document["items"].as_seq()) {
        output.documents.extend(items.iter().cloned());
        for (name, _) in document.fields().filter(|(_, node)| is_object(node) && !items.contains(node)) {
            let warning =
                Diagnostic::warning(format!("the KCL variable `{name}` is left out, as it is not in `items`"));
            output.warnings.push(warning.at(document.origin));
        }
    } else if document.fields().next().is_some() || document.as_map().is_none() {
        let names: Vec<&str> = document.fields().map(|(name, _)| name).collect();
        let found = if names.is_empty() { format!("a {}", document.type_name()) } else { names.join(", ") };
        return Err(Diagnostic::error("the KCL module's result is not a Kubernetes object")
            .at(document.origin)
            .note(format!("it holds {found}"))
            .hint("list the objects in a variable `items`, or pass them to `manifests.yaml_stream`"));
    }
    Ok(())
}

/// The evaluator draws each error as a heading, `--> file:line:column`, the line, and under that the cause.
fn failure(sources: &Sources, files: &FileSet, log: &str) -> Diagnostic {
    let (mut causes, mut place): (Vec<(&str, &str)>, _) = (Vec::new(), None);
    for line in log.lines().map(str::trim) {
        let cause = line.strip_prefix('|').map(|rest| rest.trim_start_matches([' ', '^'])).filter(|it| !it.is_empty());
        match (line.strip_prefix("--> "), place.zip(cause)) {
            (Some(found), _) => place = Some(found),
            (None, Some(found)) if causes.len() <= LINES_SHOWN && !causes.contains(&found) => causes.push(found),
            _ => {}
        }
    }
    let Some(((place, cause), rest)) = causes.split_first() else {
        return with_lines(Diagnostic::error("the KCL evaluator failed"), log);
    };
    let error = Diagnostic::error(format!("KCL: {cause}"));
    let error = match position(sources, files, place) {
        Some(origin) => error.at(origin),
        None => error.note(format!("at {place}")),
    };
    rest.iter().fold(error, |error, (place, cause)| match position(sources, files, place) {
        Some(origin) => error.label(origin, *cause),
        None => error.note(format!("{place}: {cause}")),
    })
}

/// `file:line` or `file:line:column`, if that is in the module.
fn position(sources: &Sources, files: &FileSet, place: &str) -> Option<Origin> {
    let mut parts = place.split(':');
    let source = files.source(sources, parts.next()?.trim_start_matches("./")).ok()?;
    let mut index = || parts.next()?.parse::<usize>().ok()?.checked_sub(1);
    let (line, column) = (index()?, index().unwrap_or(0));
    let start: usize = source.text().split_inclusive('\n').take(line).map(str::len).sum();
    let within = source.text()[start..].chars().take_while(|it| *it != '\n').take(column);
    Some(source.at(start + within.map(char::len_utf8).sum::<usize>()))
}

fn with_lines(diagnostic: Diagnostic, log: &str) -> Diagnostic {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(LINES_SHOWN)..].iter().fold(diagnostic, |diagnostic, line| diagnostic.note(*line))
}

fn without_colours(log: &str) -> String {
    let mut pieces = log.split('\u{1b}');
    let first = pieces.next();
    first.into_iter().chain(pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, rest)| rest))).collect()
}

/// The evaluator quotes the options that it trips over, and any that the user gave may be a password.
fn hide_values(log: String, values: &Node) -> String {
    let (mut pending, mut strings) = (vec![values], Vec::new());
    while let Some(node) = pending.pop() {
        strings.extend(node.text().lines().filter(|line| line.len() >= SHORTEST_HIDDEN));
        pending.extend(node.items().iter().chain(node.fields().map(|(_, child)| child)));
    }
    strings.sort_by_key(|text| Reverse(text.len()));
    strings.into_iter().fold(log, |log, text| log.replace(text, "(hidden)"))
}
