//! Makes one failure name all of the user's inputs that no longer fit, so that they can be mended in one go.

use std::collections::HashSet;

use pkg_document::{Diagnostic, ErrorKind, Node, Sensitivity, Sources, yaml};

use crate::overlay::Overlayer;
use crate::pipeline::run;
use crate::values::child_path;
use crate::{Inputs, Layer, Overlay, Package, describe_values, merge_layers};

/// Applies each overlay that can be applied, and fails with all that cannot.
pub(crate) fn apply_all(overlayer: &mut Overlayer<'_>, overlays: &[Overlay]) -> Result<(), Diagnostic> {
    let mut failure: Option<Diagnostic> = None;
    for overlay in overlays {
        if let Err(error) = overlayer.apply(overlay) {
            failure = Some(match failure {
                Some(first) => first.and(error),
                None => error,
            });
        }
    }
    failure.map_or(Ok(()), Err)
}

/// A schema that refuses a value stops the render before the overlays. This tries them without such values.
pub(crate) fn with_overlays(error: Diagnostic, sources: &Sources, package: &Package, inputs: &Inputs) -> Diagnostic {
    if inputs.overlays.is_empty() || error.kind() != ErrorKind::UnknownValue {
        return error;
    }
    let (Ok(known), Ok(mut values)) = (describe_values(sources, package), merge_layers(sources, &inputs.values)) else {
        return error;
    };
    let leaves: HashSet<&str> = known.iter().map(|info| info.path.as_str()).collect();
    let groups = leaves.iter().flat_map(|&path| path.match_indices('.').map(move |(at, _)| &path[..at])).collect();
    keep_known("", &mut values, &leaves, &groups);
    let layer =
        Layer::File { name: "the other values".into(), text: yaml::emit(&values), sensitivity: Sensitivity::NoExcerpt };
    match run(sources, package, &Inputs { values: vec![layer], ..inputs.clone() }) {
        Err(more) if more.kind() == ErrorKind::Overlay => error.and(more),
        _ => error,
    }
}

fn keep_known(parent: &str, values: &mut Node, leaves: &HashSet<&str>, groups: &HashSet<&str>) {
    let Some(map) = values.as_map_mut() else { return };
    map.retain(|key, child| {
        let path = child_path(parent, key);
        let is_group = groups.contains(path.as_str());
        if is_group {
            keep_known(&path, child, leaves, groups);
        }
        is_group || leaves.contains(path.as_str())
    });
}
