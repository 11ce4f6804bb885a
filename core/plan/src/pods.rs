//! Where workloads keep their Pods' specification.

use pkg_document::Node;

/// The keys that lead to an object's Pod spec. It goes by shape, so custom workloads are found too.
pub fn pod_spec_path(object: &Node) -> Option<&'static [&'static str]> {
    const PLACES: [&[&str]; 3] =
        [&["spec", "template", "spec"], &["spec", "jobTemplate", "spec", "template", "spec"], &["spec"]];
    PLACES.into_iter().find(|keys| keys.iter().fold(object, |node, key| &node[*key])["containers"].as_seq().is_some())
}
