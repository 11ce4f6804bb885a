//! What a Flux `Kustomization` applies.

use ignore::gitignore::GitignoreBuilder;
use pkg_document::{Diagnostic, Node};

use super::add_common_metadata;
use super::source::{files_of, find_source};
use super::substitute::{substitute_all, variables};
use crate::Result;
use crate::fields::{given, is_on};
use crate::files::Place;
use crate::job::{Job, Output};
use crate::kustomize::{append, build, list_resources, note_unread, read_kustomization};

/// What Flux leaves out of a source that has no `ignore` of its own, as far as it can be YAML.
const IGNORED: &str = ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\ncloudbuild.yaml\n\
    codeship-services.yml\ncodeship-steps.yml\n.goreleaser.yml\n.sops.yaml\n.flux.yaml";

pub(crate) fn kustomization(job: &Job, object: &Node) -> Result<Output> {
    let spec = &object["spec"];
    let source = find_source(job, &spec["sourceRef"], job.namespace)?;
    let top = files_of(job, &source, spec["sourceRef"]["name"].text())?;
    let directory = top.join(spec["path"].text());
    apply(job, spec, &source, top, &directory).inspect_err(|_| {
        spec["components"].items().iter().for_each(|component| note_unread(directory.join(component.text())));
        note_unread(directory.clone());
    })
}

fn apply(job: &Job, spec: &Node, source: &Node, top: Place, directory: &Place) -> Result<Output> {
    let variables = variables(job, &spec["postBuild"])?;
    if !directory.is_directory() {
        return Err(
            Diagnostic::error(format!("its source has no directory `{}`", spec["path"].text())).at(spec["path"].origin)
        );
    }
    let own = read_kustomization(directory)?;
    let mut edited = own.clone().map_or_else(|| list_unignored(&top, directory, source), Ok)?;
    // Flux adds this so that Kustomize does not refuse the file as empty, and so it annotates what the file generates.
    if edited["resources"].items().is_empty() {
        edited.set(&["buildMetadata"], vec![Node::from("originAnnotations")]);
    }
    for (field, key) in [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")] {
        given(&spec[field]).into_iter().for_each(|value| edited.set(&[key], value));
    }
    let mut components = spec["components"].items().to_vec();
    components.retain(|it| !is_on(&spec["ignoreMissingComponents"]) || directory.join(it.text()).is_directory());
    append(&mut edited, "components", &components, false);
    append(&mut edited, "patches", spec["patches"].items(), false);
    append(&mut edited, "images", spec["images"].items(), true);

    let mut objects = build(job, directory, Some(&edited).filter(|it| Some(*it) != own.as_ref()))?;
    substitute_all(job, &mut objects, &variables)?;
    add_common_metadata(&mut objects, spec);
    Ok(Output { objects, namespace: given(&spec["targetNamespace"]).unwrap_or_default().to_owned(), home: Some(top) })
}

fn list_unignored(top: &Place, directory: &Place, source: &Node) -> Result<Node> {
    let file = top.join(".sourceignore");
    let listed = file.kind().map(|_| file.read()).transpose()?.unwrap_or_default();
    let (listed, own) = (String::from_utf8_lossy(&listed), source["spec"]["ignore"].as_str());
    let mut rules = GitignoreBuilder::new("");
    for line in [own.map_or(IGNORED, |_| ""), &listed, own.unwrap_or_default()].into_iter().flat_map(str::lines) {
        _ = rules.add_line(None, line);
    }
    let rules =
        rules.build().map_err(|error| Diagnostic::error(format!("the source's rules to ignore files: {error}")))?;
    list_resources(directory, |place, is_directory| Ok(!rules.matched(top.path_to(place), is_directory).is_ignore()))
}
