//! Makes the `Release` documents of a directory in Git fit for a cluster, where a path means nothing.
//!
//! A `package` that is a path becomes the Git reference of that directory, and an entry `{path: FILE}` gets the file's
//! text. Both are of the commit that the documents came from.

use std::collections::HashMap;

use memchr::memmem::find;
use pkg_bundle::GitSource;
use pkg_document::{Diagnostic, FileSet, Node, Source, Sources, yaml};
use pkg_render::Kind;

use crate::{Fetcher, Home};

const LISTS: [&str; 2] = ["valuesFiles", "overlays"];

fn is_release(document: &Node) -> bool {
    (document["apiVersion"].text(), document["kind"].text()) == ("packaging.pkg/v1", "Release")
}

fn has_paths(document: &Node) -> bool {
    let spec = &document["spec"];
    let mut entries = LISTS.iter().flat_map(|list| spec[*list].items());
    is_release(document) && (spec["package"].text().starts_with('.') || entries.any(|it| it.get("path").is_some()))
}

/// Where a document has a path, the files and packages that it names and the files of values beside it are left out of
/// the result, because they are not objects to apply.
pub(crate) async fn resolve_release_paths(
    fetcher: &Fetcher,
    sources: &Sources,
    mut files: FileSet,
    home: &Home,
) -> Result<FileSet, Diagnostic> {
    let is_yaml = |path: &str| path.ends_with(".yaml") || path.ends_with(".yml");
    let documents_of =
        |files: &FileSet, path: &str| Some(yaml::parse(&files.source(sources, path).ok()?).ok()?.documents);
    let candidates =
        files.iter().filter(|(path, content)| is_yaml(path) && find(content, b"packaging.pkg/v1").is_some());
    let parsed = candidates.filter_map(|(path, _)| Some((path.to_owned(), documents_of(&files, path)?)));
    let with_paths: Vec<_> = parsed.filter(|(_, documents)| documents.iter().any(has_paths)).collect();
    let (Home::Git(root), Kind::Ytt, false) = (home, Kind::of(&files), with_paths.is_empty()) else { return Ok(files) };

    let mut resolver = Resolver { fetcher, root, files: files.clone(), others: HashMap::new(), named: Vec::new() };
    let rewritten: Vec<String> = with_paths.iter().map(|(path, _)| path.clone()).collect();
    for (path, mut documents) in with_paths {
        let beside = home.join(&path)?.join("..")?;
        for document in documents.iter_mut().filter(|document| has_paths(document)) {
            resolver.resolve(document, &beside).await?;
        }
        files.insert(path, yaml::emit_all(&documents).into_bytes());
    }
    let all = files.clone();
    files.retain(|path| {
        let is_named = resolver.named.iter().any(|named| std::path::Path::new(path).starts_with(named));
        let is_values = |documents: Vec<Node>| {
            documents.iter().all(|it| it.get("kind").is_none() && it.get("apiVersion").is_none())
        };
        rewritten.iter().any(|own| own == path)
            || !(is_named || is_yaml(path) && documents_of(&all, path).is_some_and(is_values))
    });
    Ok(files)
}

struct Resolver<'a> {
    fetcher: &'a Fetcher,
    root: &'a GitSource,
    files: FileSet,
    /// The repository's other directories that a path has led to.
    others: HashMap<String, FileSet>,
    /// What the paths name below the root.
    named: Vec<String>,
}

impl Resolver<'_> {
    async fn resolve(&mut self, document: &mut Node, beside: &Home) -> Result<(), Diagnostic> {
        let package = document["spec"]["package"].clone();
        if package.text().starts_with('.') {
            let (place, _) = self.locate(beside, &package)?;
            document.set(&["spec", "package"], place.to_string());
        }
        for list in LISTS {
            let entries = document.get_path_mut(&["spec", list]).and_then(Node::as_seq_mut);
            for entry in entries.into_iter().flatten() {
                let Some(path) = entry.remove("path") else { continue };
                let text = self.read(beside, &path).await.map_err(|error| error.or_at(path.origin))?;
                entry.set(&["name"], path);
                entry.set(&["inline"], text);
            }
        }
        Ok(())
    }

    /// Where a path leads in the repository, and below the root if it stays there.
    fn locate(&mut self, beside: &Home, path: &Node) -> Result<(GitSource, Option<String>), Diagnostic> {
        let Home::Git(place) = beside.join(path.text()).map_err(|error| error.at(path.origin))? else {
            unreachable!("a path from a directory in Git stays in Git")
        };
        let below = std::path::Path::new(place.directory()).strip_prefix(self.root.directory()).ok();
        let below = below.map(|below| below.display().to_string()).filter(|below| !below.is_empty());
        self.named.extend(below.clone());
        Ok((place, below))
    }

    async fn read(&mut self, beside: &Home, path: &Node) -> Result<String, Diagnostic> {
        let (place, below) = self.locate(beside, path)?;
        let (directory, name) = place.directory().rsplit_once('/').unwrap_or(("", place.directory()));
        if below.is_none() && !self.others.contains_key(directory) {
            let checkout = self.fetcher.client.fetch_git_tree(&place.at(directory, place.reference())?).await?;
            self.others.insert(directory.to_owned(), checkout.files);
        }
        let content = below.map_or_else(|| self.others[directory].get(name), |below| self.files.get(&below));
        let missing = || Diagnostic::error(format!("the repository has no file `{}`", place.directory()));
        Ok(Source::decode(place.directory(), content.ok_or_else(missing)?)?.to_owned())
    }
}
