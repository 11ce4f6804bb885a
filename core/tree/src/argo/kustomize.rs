//! An Application's `kustomize` options, which Argo CD writes into the kustomization with `kustomize edit`.

use pkg_document::{Map, Node};

use crate::Result;
use crate::fields::{given, is_on, scalar_text};
use crate::files::Place;
use crate::job::Job;
use crate::kustomize::{append, build, read_kustomization};

pub(super) fn kustomize(job: &Job, directory: &Place, options: &Node) -> Result<Vec<Node>> {
    let own = read_kustomization(directory)?.unwrap_or_default();
    let mut edited = own.clone();
    for key in ["namePrefix", "nameSuffix", "namespace"] {
        given(&options[key]).into_iter().for_each(|value| edited.set(&[key], value));
    }
    let images: Vec<Node> = options["images"].items().iter().map(|it| image(it.text(), &own)).collect();
    append(&mut edited, "images", &images, true);
    let replicas = options["replicas"].items().iter().map(|entry| {
        let count = scalar_text(&entry["count"]).parse::<i64>().map_or(entry["count"].clone(), Node::from);
        Map::from_iter([("name", entry["name"].clone()), ("count", count)]).into()
    });
    append(&mut edited, "replicas", &replicas.collect::<Vec<_>>(), true);
    if is_on(&options["labelWithoutSelector"]) && options.get("commonLabels").is_some() {
        let entry = [
            ("pairs", options["commonLabels"].clone()),
            ("includeTemplates", is_on(&options["labelIncludeTemplates"]).into()),
        ];
        append(&mut edited, "labels", &[Map::from_iter(entry).into()], false);
    } else {
        options["commonLabels"].fields().for_each(|(key, value)| edited.set(&["commonLabels", key], value.clone()));
    }
    options["commonAnnotations"]
        .fields()
        .for_each(|(key, value)| edited.set(&["commonAnnotations", key], value.clone()));
    let mut components = options["components"].items().to_vec();
    components.retain(|it| !is_on(&options["ignoreMissingComponents"]) || directory.join(it.text()).is_directory());
    append(&mut edited, "components", &components, false);
    append(&mut edited, "patches", options["patches"].items(), false);
    build(job, directory, Some(&edited).filter(|it| **it != own))
}

/// Reads `[NAME=]IMAGE[:TAG][@DIGEST]`. A `*` keeps what the kustomization has.
fn image(text: &str, kustomization: &Node) -> Node {
    let (name, new) = text.split_once('=').map_or((None, text), |(name, new)| (Some(name), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let (new, tag) =
        new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or((new, None), |(new, tag)| (new, Some(tag)));
    let fields = [("name", name.or(Some(new))), ("newName", name.map(|_| new)), ("newTag", tag), ("digest", digest)];
    let old = kustomization["images"].items().iter().find(|old| old["name"].as_str() == fields[0].1);
    let field = |(key, value): (&'static str, Option<&str>)| match value? {
        "*" => Some((key, old?.get(key)?.clone())),
        value => Some((key, value.into())),
    };
    Map::from_iter(fields.into_iter().filter_map(field)).into()
}
