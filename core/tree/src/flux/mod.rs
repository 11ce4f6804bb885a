//! What Flux's controllers would apply.

mod helm_release;
mod kustomization;
mod source;
mod substitute;

use pkg_document::Node;

pub(crate) use helm_release::helm_release;
pub(crate) use kustomization::kustomization;

fn add_common_metadata(objects: &mut [Node], spec: &Node) {
    for section in ["labels", "annotations"] {
        for (key, value) in spec["commonMetadata"][section].fields() {
            objects.iter_mut().for_each(|object| object.set(&["metadata", section, key], value.clone()));
        }
    }
}
