//! Holds a signed package to the name and version that were asked for.
//!
//! A signature covers content, and not the tag or the index entry that led to it. Without this check, anyone who can
//! write those could pass an old signed version off as the newest, or one signed package as another.

use pkg_document::{Diagnostic, Sources, yaml};
use pkg_versions::Version;

use crate::{Artifact, Package, Result};

/// `version` is absent for a tag that is none, such as `latest`. Returns whether the package states a version at all.
pub(crate) fn check_identity(package: &Package, name: &str, version: Option<&Version>) -> Result<bool> {
    let (signed_name, signed_version) = match package.artifact {
        Artifact::Bundle | Artifact::Chart => (package.metadata.name.as_str(), Some(package.metadata.version.clone())),
        // The metadata of these comes from the reference, and their repository need not have their name.
        Artifact::Imgpkg | Artifact::Image | Artifact::Archive => (name, version_in_files(package)),
    };
    // Equal versions may still be different builds.
    let is_same = |signed: Version, asked: &Version| signed == *asked && signed.metadata() == asked.metadata();
    let agrees =
        |signed: &String| version.is_none_or(|asked| Version::parse(signed).is_ok_and(|it| is_same(it, asked)));
    if signed_name == name && signed_version.iter().all(agrees) {
        return Ok(signed_version.is_some());
    }
    let signed = format!("{signed_name} {}", signed_version.unwrap_or_default());
    let asked = format!("{name} {}", version.map(Version::original).unwrap_or_default());
    let error = Diagnostic::error(format!("its signature is for {}, not for {}", signed.trim(), asked.trim()));
    Err(error
        .note("signed content was published again under another name or version")
        .hint("tell its publisher, and ask for a version that is signed as what it is"))
}

fn version_in_files(package: &Package) -> Option<String> {
    let sources = Sources::new();
    ["package.yaml", "package.yml", "Chart.yaml"].iter().find_map(|name| {
        let manifest = yaml::parse_one(&package.files.source(&sources, name).ok()?).ok()?;
        manifest["version"].as_str().map(str::to_owned)
    })
}
