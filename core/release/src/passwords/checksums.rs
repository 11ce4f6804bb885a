//! Keeps the checksums that Helm took of random text, which nothing can make again.
//!
//! A chart restarts its Pods by an annotation with the checksum of a Secret's template. Helm runs that template once
//! more for it, so the checksum is of other passwords than those in the Secret.

use pkg_document::{Diagnostic, Node};
use pkg_plan::Manifest;
use pkg_render::Generated;
use pkg_resource::{ObjectId, Path};

use super::{Draw, Pin, Render};

pub(super) const ANNOTATIONS: [&str; 4] = ["spec", "template", "metadata", "annotations"];

fn annotation<'a>(manifest: &'a Manifest, id: &ObjectId, key: &str) -> Option<&'a str> {
    let object = manifest.objects.iter().chain(&manifest.hooks).find(|object| object.id() == id)?;
    Path::of_keys(&ANNOTATIONS).get(object.node())?[key].as_str()
}

fn configuration(manifest: &Manifest) -> Vec<(&ObjectId, &Node)> {
    let objects =
        manifest.objects.iter().chain(&manifest.hooks).filter(|it| it.id().is_secret() || it.id().is("", "ConfigMap"));
    let mut data: Vec<_> = objects.map(|it| (it.id(), &it.node()["data"])).collect();
    data.sort_by_key(|(id, _)| *id);
    data
}

/// Pins for the Pods' annotations that differ from `helms` while no configuration does, if they are random. A chart that
/// `looks_up` its own Secret gives another checksum of it once that exists, so those are pinned too.
pub(crate) async fn pin_checksums(
    helms: &Manifest,
    draw: &Draw,
    looks_up: bool,
    render: Render<'_>,
) -> Result<Vec<Pin>, Diagnostic> {
    let mut pins = Vec::new();
    for object in draw.manifest.objects.iter().chain(&draw.manifest.hooks) {
        for (key, rendered) in Path::of_keys(&ANNOTATIONS).get(object.node()).into_iter().flat_map(Node::fields) {
            pins.extend(annotation(helms, object.id(), key).filter(|old| *old != rendered.text()).map(|old| Pin {
                object: object.id().clone(),
                key: key.to_owned(),
                calls: Vec::new(),
                rendered: rendered.text().to_owned(),
                value: old.to_owned(),
            }));
        }
    }
    if pins.is_empty() || configuration(helms) != configuration(&draw.manifest) {
        return Ok(Vec::new());
    }
    let again = render(Generated::default(), Vec::new()).await?.manifest;
    let names_secret = |key: &str| looks_up && key.contains("checksum") && key.contains("secret");
    pins.retain(|pin| names_secret(&pin.key) || annotation(&again, &pin.object, &pin.key) != Some(&pin.rendered));
    Ok(pins)
}
