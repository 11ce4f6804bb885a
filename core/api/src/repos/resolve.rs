//! From `source/name@range` to a reference that spells its source out, and from that to the package.

use std::path::Path;

use pkg_bundle::{Reference, Selector};
use pkg_document::{Diagnostic, Sources};
use pkg_version::Version;

use super::{Repo, unknown};
use crate::Pkg;
use crate::fetch::{Fetched, remembered};

/// What a source that is spelled out begins with, as in `chart+https://host/charts/web@1`.
pub(crate) const CHART: &str = "chart+";
pub(crate) const CARVEL: &str = "carvel+";

/// A file's path, spelled so that it can only be a path. The file that heads a package stands for its directory.
fn path_of_package(file: &str) -> String {
    let (directory, name) = file.rsplit_once('/').unwrap_or((".", file));
    let is_head = match name {
        "Chart.yaml" | "kustomization.yaml" | "kustomization.yml" | "Kustomization" | "kcl.mod" => true,
        // Other tools keep objects in files of this name.
        "package.yaml" | "package.yml" => std::fs::read_to_string(file).is_ok_and(|it| it.contains("packaging.pkg/")),
        _ => false,
    };
    match is_head {
        true => format!("{directory}/"),
        false if file.starts_with(['.', '/']) => file.to_owned(),
        false => format!("./{file}"),
    }
}

impl Pkg {
    /// Reads a reference. In the result, the name of an added source is replaced by what it stands for.
    pub(crate) fn locate(&self, text: &str) -> Result<Reference, Diagnostic> {
        let may_name_source = text.contains('/') && !text.starts_with(['.', '/']) && !text.contains("://");
        let repos = if may_name_source { self.added_sources()? } else { Vec::new() };
        let is_source = |first: &str| self.is_confined() || repos.iter().any(|repo| repo.name == first);
        if text.split_once('/').is_some_and(|(first, _)| !is_source(first)) && Path::new(text).is_file() {
            return Reference::parse(&path_of_package(text));
        }
        let reference = Reference::locate(text, is_source)?;
        self.spell_out(reference).map_err(|error| error.context(format!("`{text}` is not a directory")))
    }

    /// Replaces the name of an added source by what it stands for.
    pub(crate) fn spell_out(&self, reference: Reference) -> Result<Reference, Diagnostic> {
        match reference {
            Reference::Source { source, name, selector } if !source.contains("://") => {
                let repos = self.added_sources()?;
                let repo = repos.iter().find(|repo| repo.name == source).ok_or_else(|| unknown(&source, &repos))?;
                Reference::parse(&format!("{}/{name}{selector}", repo.prefix()))
            }
            reference => Ok(reference),
        }
    }

    pub(super) fn added_sources(&self) -> Result<Vec<Repo>, Diagnostic> {
        let sources = Sources::new();
        // These positions would mean nothing to the caller, so the file is named in words.
        self.config.repos(&sources).map_err(|error| {
            let place = sources.locate(error.origin()).map(|place| format!("{place}: ")).unwrap_or_default();
            Diagnostic::error(format!("{place}{}", error.message()))
        })
    }

    /// `source` is spelled out.
    pub(crate) async fn fetch_listed(
        &self,
        sources: &Sources,
        source: &str,
        name: &str,
        selector: &Selector,
    ) -> Result<Fetched, Diagnostic> {
        let reference = |version: &str| {
            let selector = remembered(selector, version)?;
            Ok::<_, Diagnostic>(Reference::Source { source: source.to_owned(), name: name.to_owned(), selector })
        };
        if let Some(url) = source.strip_prefix(CHART) {
            let chart = self.client.pull_chart(&self.chart_repository(url)?, name, selector).await?;
            let reference = reference(&chart.metadata.version)?;
            return Fetched::of_artifact(sources, chart, name, &reference);
        }
        let mut fetched = self.fetch_carvel_package(sources, source.trim_start_matches(CARVEL), name, selector).await?;
        fetched.reference = reference(&fetched.info.version)?.to_string();
        Ok(fetched)
    }

    /// All versions of what a reference names, the highest first.
    pub(crate) async fn all_versions(
        &self,
        sources: &Sources,
        reference: &Reference,
    ) -> Result<Vec<Version>, Diagnostic> {
        let Reference::Source { source, name, .. } = reference else {
            return self.client.versions(&self.repository(reference)?).await;
        };
        if let Some(url) = source.strip_prefix(CHART) {
            let entries = self.client.chart_index(&self.chart_repository(url)?).await?.versions(name)?;
            return Ok(entries.iter().filter_map(|entry| Version::parse(&entry.version).ok()).collect());
        }
        let listing = self.carvel_repository(sources, source.trim_start_matches(CARVEL)).await?;
        Ok(listing.versions(name)?.into_iter().rev().map(|(version, _)| version).collect())
    }
}
