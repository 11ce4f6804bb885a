//! The files that one of Flux's sources stands for.

use std::path::Path;

use pkg_document::{Diagnostic, FileSet, Node};
use pkg_render::Package;

use crate::fields::{given, unsupported};
use crate::files::{Place, Snapshot};
use crate::job::Job;
use crate::{Result, packages};

/// The source that a `sourceRef` or a `chartRef` names. It is null for the repository's own, which bootstrapping makes.
pub(super) fn find_source(job: &Job, reference: &Node, namespace: &str) -> Result<Node> {
    let mut reference = reference.clone();
    reference
        .set(&["optional"], reference["kind"].text() == "GitRepository" && reference["name"].text() == "flux-system");
    Ok(job.find(&reference, namespace)?.unwrap_or_default())
}

/// `name` is the one under which the source was found.
pub(super) fn files_of(job: &Job, source: &Node, name: &str) -> Result<Place> {
    let (spec, url) = (&source["spec"], source["spec"]["url"].text());
    match source["kind"].text() {
        "" => Ok(job.root.clone()),
        "GitRepository" if !spec["include"].items().is_empty() => {
            Err(unsupported("a GitRepository's `include`", &spec["include"]))
        }
        "GitRepository" => {
            let pinned = given(&spec["ref"]["commit"]).or(given(&spec["ref"]["name"]));
            let revision = pinned.or(given(&spec["ref"]["tag"])).or(given(&spec["ref"]["branch"])).unwrap_or("master");
            job.repository.git_source(
                &job.root,
                url,
                Some(revision),
                given(&spec["ref"]["semver"]).filter(|_| pinned.is_none()),
            )
        }
        "OCIRepository" => match job.repository.given_directory(&job.root, url) {
            Some(directory) => Ok(directory),
            None => Ok(Place::top_of(&Snapshot::in_memory(url, oci_artifact(job, source)?.files()))),
        },
        "ArtifactGenerator" => generated(job, source, name),
        kind => Err(unsupported(format_args!("a source of the kind {kind}"), &source["kind"])),
    }
}

pub(super) fn oci_artifact(job: &Job, source: &Node) -> Result<Package> {
    let reference = &source["spec"]["ref"];
    let tag = format!(":{}", given(&reference["tag"]).unwrap_or("latest"));
    let version = given(&reference["digest"]).or(given(&reference["semver"])).unwrap_or(&tag);
    packages::chart(job, source["spec"]["url"].text(), None, Some(version))
}

/// An artifact that is put together from parts of other sources.
fn generated(job: &Job, generator: &Node, name: &str) -> Result<Place> {
    let (spec, mut files) = (&generator["spec"], FileSet::new(""));
    let artifacts = spec["artifacts"].items().iter().filter(|artifact| artifact["name"].text() == name);
    for copy in artifacts.flat_map(|artifact| artifact["copy"].items()) {
        let (alias, from) = copy["from"].text().trim_start_matches('@').split_once('/').unwrap_or_default();
        let (to, directory) = (copy["to"].text().trim_start_matches("@artifact/"), from.strip_suffix("**"));
        if directory.unwrap_or(from).contains(['*', '?', '[']) || copy.fields().count() > 2 {
            return Err(unsupported("a copy with a pattern, `exclude` or `strategy`", copy));
        }
        let unknown = || Diagnostic::error(format!("no source has the alias `{alias}`")).at(copy["from"].origin);
        let reference = spec["sources"].items().iter().find(|it| it["alias"].text() == alias).ok_or_else(unknown)?;
        let source = find_source(job, reference, given(&generator["metadata"]["namespace"]).unwrap_or(job.namespace))?;
        if source["kind"].text() == "ArtifactGenerator" {
            return Err(unsupported("an artifact that is made of another", reference));
        }
        let from = files_of(job, &source, "")?.join(directory.unwrap_or(from));
        let is_into = directory.is_none() && (to.is_empty() || to.ends_with('/'));
        let to = Path::new(to).join(if is_into { from.file_name() } else { "" }).display().to_string();
        match from.is_directory() {
            // A file without a name would be a directory that holds itself.
            false if pkg_kustomize::join(&to, "").is_empty() => {
                return Err(Diagnostic::error("a file cannot take the place of the artifact").at(copy["to"].origin));
            }
            true => from
                .load()?
                .iter()
                .for_each(|(path, content)| files.insert(pkg_kustomize::join(&to, path), content.clone())),
            false => files.insert(pkg_kustomize::join(&to, ""), from.read()?),
        }
    }
    Ok(Place::top_of(&Snapshot::in_memory(&format!("@{name}"), &files)))
}
