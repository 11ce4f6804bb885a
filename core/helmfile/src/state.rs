//! Reads one helmfile: its parts, each rendered with the values of those before it, and its bases.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pkg_document::{Diagnostic, Node, Source};

use crate::environment::Environment;
use crate::merge::{self, Lists};
use crate::reader::{Reader, local_path};
use crate::template::Renderer;
use crate::text::{self, Output};
use crate::{Result, paths, schema};

/// How many parts one file may have. Each takes a copy of the values.
const MAX_PARTS: usize = 1000;

/// A helmfile with its parts and bases merged.
pub(crate) struct State {
    pub(crate) path: PathBuf,
    /// Where its relative paths start, and those of its bases.
    pub(crate) directory: PathBuf,
    pub(crate) spec: Node,
    pub(crate) environment: Environment,
}

pub(crate) enum Loaded {
    State(Box<State>),
    /// It does not have the chosen environment, so it is passed over. These are the names of those that it has.
    OtherEnvironments(Vec<String>),
}

/// `inherited` lies under the file's own values, and `overrides` over them.
pub(crate) fn load(
    reader: &Reader,
    path: &Path,
    inherited: Option<&Environment>,
    overrides: Option<&Environment>,
) -> Result<Loaded> {
    let file = File { reader, directory: &paths::parent(path), is_base: false };
    let start = inherited.cloned().unwrap_or_else(|| Environment::empty(reader));
    let (spec, environment) = file.read(path, start, overrides)?;
    // A file without environments takes any name if it is given values from outside.
    let is_given_values = inherited.is_some() || overrides.is_some();
    let has_none = merge::is_empty(&spec["environments"]);
    if lacks_environment(reader, &spec) && !(has_none && is_given_values) {
        return Ok(Loaded::OtherEnvironments(spec["environments"].fields().map(|(name, _)| name.into()).collect()));
    }
    Ok(Loaded::State(Box::new(State { path: path.to_owned(), directory: paths::parent(path), spec, environment })))
}

fn lacks_environment(reader: &Reader, spec: &Node) -> bool {
    reader.environment_name() != "default" && spec["environments"].get(reader.environment_name()).is_none()
}

#[derive(Clone, Copy)]
struct File<'a> {
    reader: &'a Reader<'a>,
    directory: &'a Path,
    is_base: bool,
}

impl File<'_> {
    fn read(
        &self,
        path: &Path,
        mut environment: Environment,
        overrides: Option<&Environment>,
    ) -> Result<(Node, Environment)> {
        let reader = self.reader;
        reader.count_helmfile()?;
        let source = reader.source(path)?;
        check_layout(&source)?;
        let (parts, mut spec) = (parts(&source)?, Node::empty_map());
        for (index, range) in parts.iter().enumerate() {
            environment = environment.overridden(overrides);
            let part = self.part(path, &source, range.clone(), &environment)?;
            let part = self.with_bases(part, &environment)?;
            // The file that lists a base reads the base's values itself.
            if !self.is_base || index + 1 < parts.len() {
                environment = environment.extended(reader, self.directory, &part)?;
            }
            self.warn_of_lost_releases(&spec, &part);
            merge::fields(&mut spec, &part, Lists::Replace);
            if !self.is_base && !merge::is_empty(&spec["environments"]) && lacks_environment(reader, &spec) {
                break;
            }
        }
        Ok((spec, environment))
    }

    fn part(&self, path: &Path, source: &Source, range: Range<usize>, environment: &Environment) -> Result<Node> {
        let Self { reader, directory, .. } = *self;
        let check = |document: &mut Node| schema::check(reader.sources, document, schema::HELMFILE, "the helmfile");
        let has_actions = source.text()[range.clone()].contains("{{");
        let documents = if has_actions && paths::is_template(path) {
            let namespace = reader.options.namespace.as_deref().unwrap_or_default();
            let data = environment.template_data(namespace, &environment.merged());
            let buffer = Renderer { reader, directory }.part(source, range.clone(), &data)?;
            Output { sources: reader.sources, buffer: &buffer, origin: source.at(range.start) }.parse(check)?
        } else {
            let mut documents = text::parse(source, range).map_err(|error| match has_actions {
                true => error.hint("helmfile 1 runs a file as a template only if its name ends in `.gotmpl`"),
                false => error,
            })?;
            documents.iter_mut().try_for_each(check)?;
            documents
        };
        let mut part = Node::empty_map();
        documents.iter().for_each(|document| merge::fields(&mut part, document, Lists::Append));
        Ok(part)
    }

    /// The part over its bases, whose lists it adds to.
    fn with_bases(&self, part: Node, environment: &Environment) -> Result<Node> {
        let mut merged = Node::empty_map();
        for entry in part["bases"].items() {
            if self.is_base {
                let error = Diagnostic::error("a base cannot have bases").at(entry.origin);
                return Err(error.hint("list them all in the helmfile"));
            }
            let path = paths::join(self.directory, local_path(entry, "base")?);
            let base = File { is_base: true, ..*self }.read(&path, environment.clone(), None);
            let (base, _) = base.map_err(|error| match error.origin().is_none() {
                true => error.at(entry.origin),
                false => error.label(entry.origin, "the base is listed here"),
            })?;
            add_layer(&mut merged, base);
        }
        add_layer(&mut merged, part);
        Ok(merged)
    }

    fn warn_of_lost_releases(&self, earlier: &Node, part: &Node) {
        for key in ["releases", "helmfiles"] {
            let (lost, kept) = (earlier[key].items(), part[key].items());
            // Two parts may list the same base.
            if let Some(first) = lost.first().filter(|first| !kept.is_empty() && !kept.contains(first)) {
                let warning =
                    Diagnostic::warning(format!("these `{key}` are replaced by those of a later part, as in helmfile"));
                self.reader.warn(warning.at(first.origin).hint("list them all between the same two `---` lines"));
            }
        }
    }
}

/// Lays a base, or the part that lists it, over the bases before it.
fn add_layer(merged: &mut Node, mut layer: Node) {
    let environments = layer.remove("environments").unwrap_or_default();
    merge::fields(merged, &layer, Lists::Append);
    for (name, upper) in environments.fields() {
        let lower = &merged["environments"][name];
        let mut both = if lower.is_null() { Node::empty_map() } else { lower.clone() };
        merge::fields(&mut both, upper, Lists::Append);
        if both["mergeStrategy"].text() == "fallback" {
            both.set(&["values"], merge::concat(&upper["values"], &lower["values"]));
        }
        merged.set(&["environments", name], both);
    }
}

/// helmfile cuts the text at each `---` line before it runs any template. The line break before it belongs to no part.
fn parts(source: &Source) -> Result<Vec<Range<usize>>> {
    const SEPARATOR: &str = "\n---\n";
    let (mut parts, mut start) = (Vec::new(), 0);
    for (end, _) in source.text().match_indices(SEPARATOR) {
        parts.push(start..end);
        start = end + SEPARATOR.len();
        if parts.len() >= MAX_PARTS {
            return Err(
                Diagnostic::error(format!("the file is past the limit of {MAX_PARTS} parts")).at(source.at(start))
            );
        }
    }
    parts.push(start..source.text().len());
    Ok(parts)
}

/// helmfile 1 insists that what gives values comes before the releases, and environments in an earlier part.
fn check_layout(source: &Source) -> Result<()> {
    let (mut offset, mut has_releases) = (0, false);
    // Whether the first `environments` has been seen, and whether it is in the current part.
    let mut environments_in_part = None;
    for line in source.text().split_inclusive('\n') {
        let error = |message: String| Diagnostic::error(message).at(source.at(offset));
        match line.split_once(':').map_or(line.trim_end(), |(key, _)| key) {
            key @ ("bases" | "environments") if has_releases => {
                return Err(error(format!("`{key}` must come before `releases`")));
            }
            "environments" => _ = environments_in_part.get_or_insert(true),
            "releases" if environments_in_part == Some(true) => {
                let error = error("`environments` and `releases` cannot be in the same part".into());
                return Err(error.hint("put a `---` line between them"));
            }
            "releases" => has_releases = true,
            "---" => environments_in_part = environments_in_part.map(|_| false),
            _ => {}
        }
        offset += line.len();
    }
    Ok(())
}
