//! From `source/name@range` to a reference that spells its source out.

use std::path::Path;

use pkg_bundle::Reference;
use pkg_document::{Diagnostic, Sources};
use pkg_spec::Repo;

use crate::Fetcher;
use crate::repos::store::read_repos;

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

/// Reads a reference. In the result, the name of an added source is replaced by what it stands for.
pub fn locate(fetcher: &Fetcher, text: &str) -> Result<Reference, Diagnostic> {
    let may_name_source = text.contains('/') && !text.starts_with(['.', '/']) && !text.contains("://");
    let repos = if may_name_source { added_sources(fetcher)? } else { Vec::new() };
    let is_source = |first: &str| fetcher.is_confined() || repos.iter().any(|repo| repo.name == first);
    if text.split_once('/').is_some_and(|(first, _)| !is_source(first)) && Path::new(text).is_file() {
        return Reference::parse(&path_of_package(text));
    }
    let reference = Reference::locate(text, is_source)?;
    spell_out(fetcher, reference).map_err(|error| error.context(format!("`{text}` is not a directory")))
}

/// Replaces the name of an added source by what it stands for.
pub(crate) fn spell_out(fetcher: &Fetcher, reference: Reference) -> Result<Reference, Diagnostic> {
    match reference {
        Reference::Source { source, name, selector } if !source.contains("://") => {
            let repos = added_sources(fetcher)?;
            let repo = repos.iter().find(|repo| repo.name == source).ok_or_else(|| unknown(&source, &repos))?;
            Reference::parse(&format!("{}/{name}{selector}", repo.prefix()))
        }
        reference => Ok(reference),
    }
}

pub(crate) fn added_sources(fetcher: &Fetcher) -> Result<Vec<Repo>, Diagnostic> {
    let sources = Sources::new();
    // These positions would mean nothing to the caller, so the file is named in words.
    read_repos(&fetcher.settings, &sources).map_err(|error| {
        let place = sources.locate(error.origin()).map(|place| format!("{place}: ")).unwrap_or_default();
        Diagnostic::error(format!("{place}{}", error.message()))
    })
}

/// The reference in a record that stores no package. A package from disk is always stored, so a path here is
/// someone's edit, and what it names must not pass for the user's own, whose KCL runs unasked.
pub fn recorded_reference(fetcher: &Fetcher, text: &str) -> Result<Reference, Diagnostic> {
    let reference = locate(fetcher, text)?;
    if matches!(reference, Reference::Path(_)) {
        let error = Diagnostic::error(format!("the release's record names the path `{text}`, and has no copy of it"));
        return Err(error.hint("to use a package on this machine, name it yourself"));
    }
    Ok(reference)
}

pub(crate) fn unknown(name: &str, repos: &[Repo]) -> Diagnostic {
    Diagnostic::error(format!("there is no source called `{name}`"))
        .suggest(name, repos.iter().map(|repo| &repo.name))
        .hint(format!("add it with `pkg repo add {name} URL`"))
}
