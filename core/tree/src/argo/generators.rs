//! The generators of an ApplicationSet that need no outside service. Each gives sets of parameters.

use std::collections::HashMap;

use glob::{MatchOptions, Pattern};
use pkg_document::{Budget, Diagnostic, Node, yaml};
use serde_json::json;

use super::git_source;
use super::template::{Templates, flatten};
use crate::fields::{given, is_on, merge, unsupported};
use crate::files::Place;
use crate::{Result, index};

/// How many sets of parameters one generator may give.
const MAX_SETS: usize = 10_000;
/// What a generator's run, and each set that it gives, counts towards the budget. Nested matrices can take any time
/// while they give no set at all.
const STEPS_PER_SET: usize = 64;

pub(super) fn generate(templates: Templates, generator: &Node) -> Result<Vec<Node>> {
    let Some((kind, options)) = generator.fields().find(|(key, _)| *key != "selector") else {
        return Err(Diagnostic::error("the generator is empty").at(generator.origin));
    };
    let mut sets = match kind {
        "list" => list(templates, options)?,
        "git" => with_values(templates, git(templates, options)?, options)?,
        "clusters" => with_values(templates, clusters(templates, options)?, options)?,
        "matrix" => matrix(templates, options)?,
        "merge" => merged(templates, options)?,
        _ => return Err(unsupported(format_args!("the generator `{kind}`, which asks a service,"), options)),
    };
    Budget::current().take_steps((1 + sets.len()) * STEPS_PER_SET).map_err(|error| error.at(options.origin))?;
    sets.retain(|set| is_selected(&generator["selector"], &flatten(set)));
    Ok(sets)
}

/// Whether labels match a label selector. Its absence matches all.
fn is_selected(selector: &Node, labels: &Node) -> bool {
    let holds = |term: &Node| {
        let value = labels.get(term["key"].text());
        match term["operator"].text() {
            "In" => value.is_some_and(|value| term["values"].items().contains(value)),
            "NotIn" => value.is_none_or(|value| !term["values"].items().contains(value)),
            operator => value.is_some() == (operator == "Exists"),
        }
    };
    selector["matchLabels"].fields().all(|(key, value)| labels[key] == *value)
        && selector["matchExpressions"].items().iter().all(holds)
}

fn list(templates: Templates, options: &Node) -> Result<Vec<Node>> {
    let source = templates.job.sources().add_unquoted("(elementsYaml)", options["elementsYaml"].text());
    let more = yaml::parse(&source)?.documents.into_iter().next().unwrap_or_default();
    Ok(options["elements"]
        .items()
        .iter()
        .map(|it| templates.shape(it.clone()))
        .chain(more.items().iter().cloned())
        .collect())
}

fn with_values(templates: Templates, mut sets: Vec<Node>, options: &Node) -> Result<Vec<Node>> {
    for set in sets.iter_mut().filter(|_| options["values"].as_map().is_some()) {
        let mut more = Node::empty_map();
        more.set(&["values"], templates.fill(&options["values"], set)?);
        merge(set, &templates.shape(more));
    }
    Ok(sets)
}

/// A name as it can stand in a host's.
fn normalized(name: &str) -> String {
    name.to_lowercase()
        .replace(|it: char| !it.is_ascii_alphanumeric() && !".-".contains(it), "-")
        .trim_matches(['-', '.'])
        .to_owned()
}

/// Argo CD's own cluster counts too, unless a Secret describes it or labels are asked for.
fn clusters(templates: Templates, options: &Node) -> Result<Vec<Node>> {
    const OWN: &str = "https://kubernetes.default.svc";
    if is_on(&options["flatList"]) {
        return Err(unsupported("`flatList`", &options["flatList"]));
    }
    let (job, selector) = (templates.job, &options["selector"]);
    let secrets = job.find_optional(index::clusters())?.unwrap_or_default();
    if secrets.is_null() {
        let warning = Diagnostic::warning("only Argo CD's own cluster is known").at(options.origin).without_excerpt();
        job.caveat(warning.hint("pass the Secrets of the others with --given FILE"));
    }
    let describe = |name: &str, server: &str| {
        Node::from(json!({"name": name, "nameNormalized": normalized(name), "server": server}))
    };
    let (mut sets, mut has_own) = (Vec::new(), false);
    for secret in secrets.items() {
        let field = |key: &str| {
            let decoded =
                base64::Engine::decode(&base64::engine::general_purpose::STANDARD, secret["data"][key].text());
            given(&secret["stringData"][key])
                .map_or_else(|| String::from_utf8_lossy(&decoded.unwrap_or_default()).into_owned(), str::to_owned)
        };
        let mut set = describe(&field("name"), &field("server"));
        has_own |= field("server") == OWN;
        set.set(&["project"], field("project"));
        for section in ["labels", "annotations"] {
            secret["metadata"].get(section).into_iter().for_each(|all| set.set(&["metadata", section], all.clone()));
        }
        sets.extend(is_selected(selector, &secret["metadata"]["labels"]).then_some(set));
    }
    let asks_for_labels =
        selector["matchLabels"].fields().next().is_some() || !selector["matchExpressions"].items().is_empty();
    sets.extend((!has_own && !asks_for_labels).then(|| describe("in-cluster", OWN)));
    Ok(sets.into_iter().map(|set| templates.shape(set)).collect())
}

fn git(templates: Templates, options: &Node) -> Result<Vec<Node>> {
    let (job, wants_directories) = (templates.job, !options["directories"].items().is_empty());
    let top = git_source(job, &options["repoURL"], &options["revision"])?;
    let mut rules = Vec::new();
    for rule in options[if wants_directories { "directories" } else { "files" }].items() {
        let pattern =
            Pattern::new(rule["path"].text()).map_err(|error| Diagnostic::error(error.msg).at(rule["path"].origin))?;
        rules.push((pattern, is_on(&rule["exclude"])));
    }
    // For files, Argo CD asks Git, whose `*` crosses directories.
    let how = MatchOptions { require_literal_separator: wants_directories, ..MatchOptions::new() };
    let mut sets = Vec::new();
    top.walk(|place, is_directory| {
        let path = top.path_to(place);
        let matching = || rules.iter().filter(|(pattern, _)| pattern.matches_with(path, how));
        let is_hidden = wants_directories && place.file_name().starts_with('.');
        if is_directory == wants_directories
            && !is_hidden
            && matching().next().is_some()
            && matching().all(|(_, excludes)| !excludes)
        {
            let content = if is_directory { None } else { job.parse(place)?.into_iter().find(|it| !it.is_null()) };
            let content = content.unwrap_or_else(Node::empty_map);
            for set in content.as_seq().unwrap_or(std::slice::from_ref(&content)) {
                let mut set = set.clone();
                let location = location(templates, &top, place, is_directory, given(&options["pathParamPrefix"]));
                location.fields().for_each(|(key, value)| set.set(&[key], value.clone()));
                sets.push(templates.shape(set));
            }
        }
        // Only a directory that a pattern could lead through is worth entering.
        let may_lead_on = |pattern: &Pattern| {
            let fixed = pattern.as_str().split(['*', '?', '[']).next().unwrap_or_default();
            path.starts_with(fixed) || fixed.starts_with(path)
        };
        Ok(!is_hidden && rules.iter().any(|(pattern, _)| may_lead_on(pattern)))
    })?;
    Ok(sets)
}

/// The parameters that say where a file or a directory is.
fn location(templates: Templates, top: &Place, place: &Place, is_directory: bool, prefix: Option<&str>) -> Node {
    let path = top.path_to(place);
    let directory = if is_directory { path } else { path.rsplit_once('/').map_or(".", |(directory, _)| directory) };
    let segments: Vec<&str> = directory.split('/').collect();
    let names = [("basename", segments.last().copied()), ("filename", (!is_directory).then(|| place.file_name()))];
    let mut all = Node::empty_map();
    let mut set = |key: &str, value: Node| {
        let flat = if key.starts_with("path") { key.to_owned() } else { format!("path.{key}") };
        let keys = if templates.is_go { vec!["path", key] } else { vec![flat.as_str()] };
        all.set(&prefix.into_iter().chain(keys).collect::<Vec<_>>(), value);
    };
    set("path", directory.into());
    for (key, name) in names.into_iter().filter_map(|(key, name)| Some((key, name?))) {
        set(key, name.into());
        set(&format!("{key}Normalized"), normalized(name).into());
    }
    match templates.is_go {
        true => set("segments", json!(segments).into()),
        false => segments.iter().enumerate().for_each(|(index, it)| set(&format!("path[{index}]"), (*it).into())),
    }
    all
}

/// Each set of the first generator with each of the second, which may use its parameters.
fn matrix(templates: Templates, options: &Node) -> Result<Vec<Node>> {
    let [first, second] = options["generators"].items() else {
        return Err(Diagnostic::error("a matrix has two generators").at(options.origin));
    };
    let mut sets = Vec::new();
    for outer in generate(templates, first)? {
        // The second generator's own `values` are filled in by that generator, which has more parameters.
        let (mut inner, kind) =
            (second.clone(), second.fields().map(|(key, _)| key).find(|key| *key != "selector").unwrap_or_default());
        let values = inner.get_mut(kind).and_then(|options| options.remove("values"));
        let mut inner = templates.fill(&inner, &outer)?;
        values.into_iter().for_each(|values| inner.set(&[kind, "values"], values));
        for mut set in generate(templates, &inner)? {
            merge(&mut set, &outer);
            sets.push(set);
        }
        if sets.len() > MAX_SETS {
            return Err(Diagnostic::error(format!("the matrix is past the limit of {MAX_SETS} Applications"))
                .at(options.origin));
        }
    }
    Ok(sets)
}

/// The sets of the first generator, each under those of the others that have the same keys.
fn merged(templates: Templates, options: &Node) -> Result<Vec<Node>> {
    let key_of = |set: &Node| {
        let flat = flatten(set);
        options["mergeKeys"].items().iter().map(|key| flat[key.text()].as_str().map(str::to_owned)).collect::<Vec<_>>()
    };
    let mut generators = options["generators"].items().iter();
    let mut sets = generators.next().map_or(Ok(Vec::new()), |first| generate(templates, first))?;
    let mut positions: HashMap<_, Vec<usize>> = HashMap::new();
    for (position, set) in sets.iter().enumerate() {
        positions.entry(key_of(set)).or_default().push(position);
    }
    for generator in generators {
        for higher in generate(templates, generator)? {
            for position in positions.get(&key_of(&higher)).into_iter().flatten() {
                merge(&mut sets[*position], &higher);
            }
        }
    }
    Ok(sets)
}
