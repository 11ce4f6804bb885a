//! Keeps private keys and saved plans out of what `build` and `push` publish.
//!
//! Only the author's own files are checked. What a package fetches from a registry, a chart repository or Git is
//! published already. Rendering and installing never come here, so a package that ships a key still works.

mod allowed;
mod secrets;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pkg_bundle::IGNORE_FILE;
use pkg_document::{Diagnostic, FileSet, Node, Sources, counted, yaml};
use pkg_fetch::{Part, is_archive_of};
use pkg_render::CARRIED;

use allowed::Allowed;

/// How many files an error names.
const MAX_NAMED: usize = 20;

/// Where the files of a package were read.
pub(crate) enum Provenance<'a> {
    /// A directory, and the parts that completing it added.
    Directory(&'a Path, &'a [Part]),
    Archive,
}

/// Refuses the files that hold a secret, unless the author has listed them with `!` in a `.pkgignore`.
///
/// If the author has, the package gets a `.pkgignore` that lists them, so that its archive can be pushed later.
pub(crate) fn check(files: &mut FileSet, provenance: &Provenance<'_>) -> Result<(), Diagnostic> {
    let (mut published, mut refused) = (Vec::new(), Vec::new());
    let in_package = Allowed::of_package(files)?;
    for (path, content) in files.iter() {
        let Some(secret) = secrets::find(path, content) else { continue };
        if in_package.lists(path) {
            continue;
        }
        let (name, is_allowed) = match provenance {
            _ if is_fetched_base(path) || is_downloaded_chart(files, path) => (path.to_owned(), true),
            Provenance::Archive => (files.display(path), false),
            Provenance::Directory(root, parts) => match place_on_disk(root, parts, path, content) {
                Some(file) => (file.display().to_string(), allowed::on_disk(root, &file)?),
                None => (path.to_owned(), true),
            },
        };
        if is_allowed { published.push(path.to_owned()) } else { refused.push((name, secret)) }
    }
    if !refused.is_empty() {
        return Err(refusal(&refused, provenance));
    }
    published.retain(|path| !is_fetched_base(path) && !is_downloaded_chart(files, path));
    allowed::record(files, &published);
    Ok(())
}

fn refusal(refused: &[(String, String)], provenance: &Provenance<'_>) -> Diagnostic {
    let (name, secret) = &refused[0];
    let mut error = Diagnostic::error(format!("{name} holds {secret}, which would be published with the package"));
    for (name, secret) in refused.iter().take(MAX_NAMED).skip(1) {
        error = error.note(format!("{name} holds {secret}, too"));
    }
    if refused.len() > MAX_NAMED {
        error =
            error.note(format!("the same goes for {}", counted(refused.len() - MAX_NAMED, "more file", "more files")));
    }
    let line = format!("!{}", name.rsplit('/').next().unwrap_or(name));
    match provenance {
        Provenance::Directory(root, _) => {
            let ignore_file = root.join(IGNORE_FILE).display().to_string();
            error
                .hint(format!("move the file out of the package, or list it in {ignore_file}"))
                .hint(format!("if everyone who gets the package may read it, add the line `{line}` to {ignore_file}"))
        }
        Provenance::Archive => error
            .hint("unpack the archive, take the file out, and publish the directory")
            .hint(format!("if everyone who gets the package may read it, add the line `{line}` to its {IGNORE_FILE}")),
    }
}

/// The file from which `path` was read, or `None` if it was fetched.
fn place_on_disk(root: &Path, parts: &[Part], path: &str, content: &Arc<[u8]>) -> Option<PathBuf> {
    // Completing a package moves files to other paths, but never copies their content.
    for part in parts {
        if let Some((inner, _)) = part.files.iter().find(|(_, other)| Arc::ptr_eq(content, other)) {
            return part.directory.as_ref().map(|directory| directory.join(inner));
        }
    }
    // A kustomization carries `../../base/a` as `.pkg-bases/up-2/base/a`.
    let carried = path.split_once(&format!("{CARRIED}/up-")).and_then(|(directory, rest)| {
        let (ups, rest) = rest.split_once('/')?;
        Some(root.join(format!("{directory}{}{rest}", "../".repeat(ups.parse().ok().filter(|ups| *ups < 256)?))))
    });
    let in_place = root.join(path);
    Some(carried.filter(|_| !in_place.exists()).unwrap_or(in_place))
}

/// Whether a kustomization fetched the file from Git, a URL or a chart repository.
fn is_fetched_base(path: &str) -> bool {
    path.contains(&format!("{CARRIED}/remote-"))
}

/// Whether the file is a dependency that `helm dependency update` downloaded into a chart's `charts/`.
fn is_downloaded_chart(files: &FileSet, path: &str) -> bool {
    let Some((chart, archive)) = path.rsplit_once("charts/").filter(|(_, name)| !name.contains('/')) else {
        return false;
    };
    let is_downloaded = |dependency: &Node| {
        let repository = dependency["repository"].text();
        !repository.is_empty()
            && !repository.starts_with("file://")
            && is_archive_of(dependency["name"].text(), archive)
    };
    ["Chart.yaml", "requirements.yaml"].iter().any(|list| {
        let parsed = files.source(&Sources::new(), &format!("{chart}{list}")).and_then(|source| yaml::parse(&source));
        parsed.is_ok_and(|it| it.documents.iter().flat_map(|it| it["dependencies"].items()).any(is_downloaded))
    })
}
