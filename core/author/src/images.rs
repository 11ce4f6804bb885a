//! Writes and reads a package's lock of images, in imgpkg's format. Rendering applies it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pkg_bundle::{Digest, Repository, Selector};
use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use pkg_fetch::{Fetcher, image_reference};
use pkg_pipeline::{RenderOptions, render};
use pkg_render::carvel::LOCK;
use pkg_render::{Package, SettingKind};
use pkg_report::{Located, Result};
use pkg_spec::Inputs;
use serde_json::json;

/// In these, a key `image` is data.
const WITHOUT_IMAGES: [&str; 3] = ["ConfigMap", "Secret", "CustomResourceDefinition"];

fn entries(sources: &Sources, files: &FileSet) -> Result<Vec<Node>, Diagnostic> {
    if !files.contains(LOCK) {
        return Ok(Vec::new());
    }
    Ok(yaml::parse_one(&files.source(sources, LOCK)?)?["images"].items().to_vec())
}

/// The images that a package locks, where they first came from.
pub(crate) fn locked_images(sources: &Sources, files: &FileSet) -> Result<Vec<(Repository, Digest)>, Diagnostic> {
    let locked = |entry: &Node| match image_reference(entry["image"].text()) {
        Ok((repository, Selector::Digest(digest))) => Ok((repository, digest)),
        Ok(_) => Err(Diagnostic::error("a locked image must be named by its digest").at(entry.origin)),
        Err(error) => Err(error.at(entry.origin)),
    };
    entries(sources, files)?.iter().map(locked).collect()
}

/// As kbld does, takes the text under any key `image`.
fn collect(node: &Node, images: &mut BTreeSet<String>) {
    if node["apiVersion"].as_str().is_some() && WITHOUT_IMAGES.contains(&node["kind"].text()) {
        return;
    }
    images.extend(node["image"].as_str().filter(|image| !image.is_empty()).map(str::to_owned));
    node.items().iter().chain(node.fields().map(|(_, child)| child)).for_each(|child| collect(child, images));
}

/// Adds a lock of all images that the package renders, alone and with each profile, and with the sources that are
/// switched off. The entries of a lock that it has are kept.
pub(crate) async fn lock_images(
    fetcher: &Fetcher,
    sources: &Sources,
    path: &Path,
    mut files: FileSet,
    values: &[PathBuf],
) -> Result<FileSet> {
    let package = Package::open(sources, files.clone()).located(sources)?;
    let profiles = package.profiles();
    let mut entries = entries(sources, &files).located(sources)?;
    let mut images = BTreeSet::new();
    let reference = Path::new(".").join(path).display().to_string();
    let (mut options, mut inputs) = (RenderOptions::default(), Inputs::default());
    (options.raw, inputs.values_files) = (true, values.to_vec());
    for profile in [None].into_iter().chain(profiles.into_iter().map(Some)) {
        inputs.profile = profile;
        let rendered = render(fetcher, &reference, &inputs, &options).await;
        let note = "it is rendered to find its images; -f gives it values for that";
        rendered.map_err(|error| error.note(note.into()))?.0.iter().for_each(|it| collect(it, &mut images));
    }
    inputs.profile = None;
    let conditions = package.conditions();
    // Sources may exclude each other, so if they cannot all be on at once, each is tried alone.
    if !conditions.is_empty() {
        let switched_on = async |paths: &[String]| {
            let mut inputs = inputs.clone();
            inputs.set = paths.iter().map(|path| (SettingKind::Auto, format!("{path}=true"))).collect();
            render(fetcher, &reference, &inputs, &options).await.map(|rendered| rendered.0).ok()
        };
        match switched_on(&conditions).await {
            Some(objects) => objects.iter().for_each(|it| collect(it, &mut images)),
            None => {
                for condition in &conditions {
                    match switched_on(std::slice::from_ref(condition)).await {
                        Some(objects) => objects.iter().for_each(|it| collect(it, &mut images)),
                        None => fetcher.warn(&[unlocked(condition)], sources),
                    }
                }
            }
        }
    }
    for entry in &entries {
        images.remove(entry["image"].text());
        images.remove(entry["annotations"]["kbld.carvel.dev/id"].text());
    }
    for image in images {
        let pinned =
            pin(fetcher, &image).await.map_err(|error| error.context(format!("cannot lock the image {image}")))?;
        entries.push(lock_entry(&image, &pinned));
    }
    write_lock(&mut files, entries);
    Ok(files)
}

fn unlocked(condition: &str) -> Diagnostic {
    Diagnostic::warning(format!("the package does not render with `{condition}=true`, so those images are not locked"))
        .hint(format!("`pkg render --set {condition}=true` says why; -f gives the values that the source needs"))
}

/// Adds the images that nested packages lock to the package's own lock, which is the one that a copy follows.
pub(crate) fn add_nested_images(sources: &Sources, package: &Package, files: &mut FileSet) -> Result<(), Diagnostic> {
    let mut nested = BTreeSet::new();
    for member in package.members().iter().skip(1) {
        nested.extend(entries(sources, member.package.files())?.iter().map(|entry| entry["image"].text().to_owned()));
    }
    if nested.is_empty() {
        return Ok(());
    }
    let mut entries = entries(sources, files)?;
    nested.retain(|image| !entries.iter().any(|entry| entry["annotations"]["kbld.carvel.dev/id"].text() == image));
    if !nested.is_empty() {
        entries.extend(nested.iter().map(|image| lock_entry(image, image)));
        write_lock(files, entries);
    }
    Ok(())
}

fn lock_entry(image: &str, pinned: &str) -> Node {
    Node::from(json!({"image": pinned, "annotations": {"kbld.carvel.dev/id": image}}))
}

fn write_lock(files: &mut FileSet, entries: Vec<Node>) {
    let mut lock = Node::from(json!({"apiVersion": "imgpkg.carvel.dev/v1alpha1", "kind": "ImagesLock"}));
    lock.set(&["images"], entries);
    files.insert(LOCK, yaml::emit(&lock).into_bytes());
}

/// A tag that names an index is pinned to the index, so every platform is kept.
async fn pin(fetcher: &Fetcher, image: &str) -> Result<String, Diagnostic> {
    let (repository, selector) = image_reference(image)?;
    let digest = match selector {
        Selector::Digest(_) => return Ok(image.to_owned()),
        Selector::Tag(_) => fetcher.client.resolve(&repository, &selector).await?.digest,
        Selector::Stable | Selector::Range(_) => return Err(Diagnostic::error("what follows `@` is not a digest")),
    };
    Ok(format!("{}@{digest}", repository.to_string().trim_start_matches("oci://")))
}
