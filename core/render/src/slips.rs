//! Finds files that are in the wrong place: those that would run twice, and those that would never run.

use pkg_document::{Diagnostic, FileSet};

use crate::{Kind, Overlay, Package};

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

fn ytt_parts(package: &Package) -> Vec<FileSet> {
    package.parts().into_iter().filter(|files| Kind::of(files) == Kind::Ytt).collect()
}

fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}
