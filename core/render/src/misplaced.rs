//! Finds files that are in the wrong place: those that would run twice, and those that would never run.

use std::collections::BTreeSet;

use pkg_document::{Diagnostic, FileSet, nearest};

use crate::package::{is_incidental, is_yaml};
use crate::{Kind, Overlay, Package};

/// The names that mean something beside a package.yaml, besides its sources.
const NAMES: [&str; 5] = ["overlays", "profiles", "values.yaml", "values.yml", "values.schema.json"];

/// Refuses a given overlay that is also one of the package's templates or overlays.
pub(crate) fn check_overlays(package: &Package, overlays: &[Overlay]) -> Result<(), Diagnostic> {
    let mut places = ytt_parts(package);
    places.extend((package.kind() == Kind::Package).then(|| package.files().subdirectory("overlays")));
    // A Secret may well hold a copy of one of the package's libraries.
    for overlay in overlays.iter().filter(|overlay| !overlay.files.is_secret()) {
        let is_given = |bytes: &[u8]| !bytes.is_empty() && overlay.files.iter().any(|(_, given)| given[..] == *bytes);
        for files in &places {
            if let Some((path, _)) = files.iter().find(|(path, bytes)| is_yaml(path) && is_given(&bytes[..])) {
                let message = format!("the overlay {} would run twice", overlay.name);
                return Err(Diagnostic::error(message)
                    .note(format!("the package has it too, as {}", files.display(path)))
                    .hint("move it out of the package's directory, or list it in .pkgignore")
                    .hint(format!("if the release remembers it, pass `--detach {}`", overlay.name)));
            }
        }
    }
    Ok(())
}

/// A warning for each file that seems meant to take part in a render, and does not.
pub(crate) fn ignored(package: &Package) -> Vec<Diagnostic> {
    ytt_parts(package).iter().flat_map(unrendered).chain(misnamed(package)).collect()
}

/// Explains a failed render that has plain values among its templates, where ytt takes them for output.
pub(crate) fn with_misplaced_values(error: Diagnostic, package: &Package) -> Diagnostic {
    let is_plain = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        !text.trim().is_empty() && !text.contains("#@") && !text.contains("apiVersion")
    };
    let find = |files: &FileSet| {
        let mut names = ["values.yaml", "values.yml"].into_iter();
        names.find(|name| files.get(name).is_some_and(|bytes| is_plain(&bytes[..]))).map(|name| files.display(name))
    };
    let Some(file) = ytt_parts(package).iter().find_map(find) else { return error };
    let error = error.note(format!("{file} lies among the templates, so it is rendered as one and gives no values"));
    match package.kind() {
        Kind::Package => error.hint("move it beside package.yaml"),
        _ => error
            .hint("begin it with the lines `#@data/values` and `---`, or move it out and pass it with -f")
            .hint("or add a package.yaml beside it and move the templates to templates/, as `pkg init` has them"),
    }
}

/// ytt takes `service.json` or `web.yaml.tpl` for data, whatever it holds.
fn unrendered(files: &FileSet) -> Vec<Diagnostic> {
    let text = |path: &str| files.get(path).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default();
    let is_code = |path: &str| is_yaml(path) || path.ends_with(".star") || path.ends_with(".txt");
    let is_object = |path: &str| ["apiVersion", "kind", "metadata"].iter().all(|word| text(path).contains(*word));
    let strays: Vec<&str> =
        files.paths().filter(|path| !is_code(path) && !is_incidental(path) && is_object(path)).collect();
    let reads_data = |path: &str| is_code(path) && text(path).contains("data.read");
    if strays.is_empty() || files.paths().any(reads_data) {
        return Vec::new();
    }
    let warning = |path: &str| {
        Diagnostic::warning(format!("{} seems to hold an object, but is not rendered", files.display(path)))
            .hint("a template's name ends in .yaml or .yml, even if it holds JSON")
    };
    strays.into_iter().map(warning).collect()
}

/// Such as `overlay/` where there is no `overlays/`.
fn misnamed(package: &Package) -> Vec<Diagnostic> {
    let Some(manifest) = package.manifest() else { return Vec::new() };
    let present: BTreeSet<&str> = package.files().paths().map(first_step).collect();
    let is_present = |name: &str| present.contains(name);
    let has_values = is_present("values.yaml") || is_present("values.yml");
    let absent: Vec<&str> =
        NAMES.into_iter().filter(|name| !(is_present(name) || has_values && is_yaml(name))).collect();
    let mut warnings = Vec::new();
    for name in present.iter().copied() {
        let is_known =
            NAMES.contains(&name) || manifest.sources.iter().any(|source| first_step(&source.listed.directory) == name);
        if !is_known && let Some(meant) = nearest(name, &absent) {
            let warning = Diagnostic::warning(format!("{} is ignored", package.files().display(name)));
            warnings.push(warning.hint(format!("did you mean `{meant}`?")));
        }
    }
    warnings
}

fn first_step(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

fn ytt_parts(package: &Package) -> Vec<FileSet> {
    package.own_parts().into_iter().filter(|files| Kind::of(files) == Kind::Ytt).collect()
}
