//! What happens once, after all kustomizations have run: hashes, references, variables, order and clean-up.

use pkg_document::{Diagnostic, Node, Value};

use crate::accumulate::Gathered;
use crate::config::Table;
use crate::context::Context;
use crate::resource::{Resource, or};
use crate::shape::choice;
use crate::{Result, defaults, generate, provenance, references, spelling};

/// Marks an object that only serves the build.
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

/// Annotations that Kustomize takes for its own, and removes.
const BUILD_ANNOTATIONS: [&str; 8] = [
    "config.kubernetes.io/path",
    "config.kubernetes.io/index",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/path",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/seqindent",
    "internal.config.kubernetes.io/needsHashSuffix",
];

pub(crate) fn finish(cx: &Context, gathered: Gathered, kustomization: &Node) -> Result<Vec<Node>> {
    let Gathered { mut set, config, vars } = gathered;
    let config = config.get();
    generate::add_hashes(cx, &mut set)?;
    references::follow(cx, &mut set, &config.references)?;
    vars.substitute(cx, &mut set, &config[Table::VarReference])?;
    set.iter().try_for_each(|(at, _)| set.check_unique(at))?;

    let is_local = |resource: &Resource| {
        resource.node["metadata"]["annotations"]
            .get(LOCAL_CONFIG)
            .is_some_and(|value| spelling::plain(value) != "false")
    };
    let mut resources: Vec<Resource> = set.into_resources().filter(|resource| !is_local(resource)).collect();
    sort(&mut resources, &kustomization["sortOptions"])?;
    resources.into_iter().map(|resource| clean(cx, resource, &kustomization["buildMetadata"])).collect()
}

fn sort(resources: &mut [Resource], options: &Node) -> Result<()> {
    let custom = options.get("legacySortOptions");
    if choice(&options["order"], "sortOptions.order", &["legacy", "fifo"])? == "fifo" {
        return match custom {
            Some(custom) => Err(Diagnostic::error("`legacySortOptions` needs `order: legacy`").at(custom.origin)),
            None => Ok(()),
        };
    }
    let kinds = |key: &str, default: &'static str| -> Vec<&str> {
        match custom {
            Some(custom) => custom[key].items().iter().map(Node::text).collect(),
            None => default.split_whitespace().collect(),
        }
    };
    let (first, last) = (kinds("orderFirst", defaults::ORDER_FIRST), kinds("orderLast", defaults::ORDER_LAST));
    resources.sort_by_cached_key(|resource| {
        let gvk = &resource.id.gvk;
        let position = |kinds: &[&str]| kinds.iter().position(|kind| gvk.kind == *kind);
        let rank = (position(&last).map_or(0, |at| at + 1), position(&first).unwrap_or(usize::MAX));
        // The real Namespace comes before other kinds of that name, although the core group otherwise comes last.
        let is_core_namespace = gvk.kind == "Namespace" && gvk.group.is_empty();
        let place = format!("{}|{}", or(&resource.namespace(), "~X"), resource.id.name);
        (rank, if is_core_namespace { String::new() } else { gvk.sort_text() }, place)
    });
    Ok(())
}

fn clean(cx: &Context, mut resource: Resource, build_metadata: &Node) -> Result<Node> {
    if resource.id.gvk.kind.is_empty() || (resource.id.name.is_empty() && !resource.id.gvk.kind.ends_with("List")) {
        return Err(Diagnostic::error("this object has lost its kind or name").at(resource.origin()).without_excerpt());
    }
    provenance::annotate(cx, &mut resource, build_metadata);
    let mut node = resource.node;
    if let Some(metadata) = node.get_mut("metadata") {
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Node::as_map_mut) {
            annotations.retain(|key, _| !BUILD_ANNOTATIONS.contains(&key));
        }
        spelling::stringify(cx, metadata, "annotations");
    }
    round_trip_numbers(&mut node);
    Ok(node)
}

/// Kustomize's output passes through JSON, where `1.0` becomes `1`.
fn round_trip_numbers(node: &mut Node) {
    if let Value::Float(number) = node.value
        && number.fract() == 0.0
        && number.abs() < i64::MAX as f64
    {
        node.value = Value::Int(number as i64);
    }
    node.as_seq_mut().into_iter().flatten().for_each(round_trip_numbers);
    if let Some(map) = node.as_map_mut() {
        map.iter_mut().for_each(|(_, value)| round_trip_numbers(value));
    }
}
